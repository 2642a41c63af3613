"""What it takes to open one file."""

import glob
import gzip
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import duckdb

from caseness.quoting import literal


@dataclass(frozen=True)
class Opening:
    connection: duckdb.DuckDBPyConnection
    file: str  # as the user wrote it
    path: Path
    scratch: Path
    expected: frozenset[str] = frozenset()  # names that the header should have, which tell it from a title
    encoding: str = "utf-8"
    errors: str = "strict"
    sheet: str | None = None
    delimiter: str | None = None
    quote: str | None = None  # as the source gives it
    escape: str | None = None
    tidies_lines: bool = False
    cuts_lines: bool = False
    headers_by_width: Mapping[int, list[str]] = field(default_factory=dict)  # for files that may have no header

    @property
    def quote_character(self) -> str:
        return "" if self.quote == "none" else self.quote or '"'

    def text(self) -> IO[str]:
        """Any line ending reads as \\n."""
        opener = gzip.open if self.path.suffix.lower() == ".gz" else open
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return opener(self.path, "rt", encoding=encoding, errors=self.errors)

    def scratch_file(self) -> IO[str]:
        return tempfile.NamedTemporaryFile("w", encoding="utf-8", newline="", dir=self.scratch, delete=False)


def path_literal(path: Path | str) -> str:
    return literal(glob.escape(str(path)))
