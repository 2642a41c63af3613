"""Quotes and escapes in delimited text."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from caseness.errors import UserError
from caseness.sources.containers.opening import Opening

BLOCK_BYTES = 2**20
OTHER_BYTES = bytes(set(range(256)) - set(b'"\r\n'))


def unescape_lines(lines: Iterable[str], escape: str, quote: str) -> Iterator[str]:
    r"""Rewrite MySQL's escapes as standard CSV: `\"` is a quote, `\N` is NULL, and an escaped line break is a space."""
    replacements = {quote: 2 * quote, "N": ""} | dict.fromkeys("\n\tnrt", " ")
    pattern = re.compile(f"{re.escape(escape)}(.)", re.DOTALL)
    return (pattern.sub(lambda match: replacements.get(match[1], match[1]), line) for line in lines)


def validate_quotes(opening: Opening, separator: str, width: int) -> None:
    """Refuse a quoted cell that spans lines if each of those lines is also a complete row.

    A file that is written without quoting has this form when one note starts with a quote and a later one ends with it.
    """
    if not _has_unpaired_quote(opening.path):
        return
    record_lines: list[str] = []

    def read_lines(lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            record_lines.append(line)
            yield line

    # In prose, a comma or a semicolon is followed by a space.
    separator_pattern = re.compile(re.escape(separator) + ("(?! )" if separator in ",;" else ""))
    with opening.text() as text:
        reader = csv.reader(read_lines(text), delimiter=separator)
        for _ in reader:
            if len(record_lines) > 1 and width > 1:
                counts = [len(separator_pattern.findall(line)) for line in record_lines if line.strip()]
                if len(counts) > 1 and set(counts) == {width - 1}:
                    raise UserError(
                        f"{opening.file}, lines {reader.line_num - len(record_lines) + 1} to {reader.line_num}: a "
                        "quote joins these lines into one row, but each is also a complete row. If quotes are ordinary "
                        "text in this file, set the source's `quote: none`. If they enclose cells, set `quote: '\"'`."
                    )
            record_lines.clear()


def has_irregular_quotes(line: str, separator: str, quote: str) -> bool:
    """Return whether `line` has a quote other than the pair around a whole cell."""
    return bool(quote) and any(
        quote in cell for cell in re.split(rf"(?<![^{separator}]){quote}[^{quote}]*{quote}(?=[{separator}]|$)", line)
    )


def _has_unpaired_quote(path: Path) -> bool:
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES):
            if b'"' in block and b'"' in block.translate(None, OTHER_BYTES).replace(b'""', b""):
                return True
    return False
