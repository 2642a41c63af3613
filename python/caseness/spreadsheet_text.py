"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from typing import Any, TextIO

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(file: TextIO, rows: Iterable[Iterable[Any]]) -> None:
    def as_text(cell: Any) -> Any:
        """A leading apostrophe keeps a spreadsheet from running a user's text as a formula."""
        if isinstance(cell, bool):
            return str(cell).lower()
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell

    csv.writer(file, lineterminator="\n").writerows(map(as_text, row) for row in rows)
