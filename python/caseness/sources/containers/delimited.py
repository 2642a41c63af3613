"""CSV and its kin, which DuckDB reads. Other file types are written out as CSV, and read the same way."""

import csv
import datetime
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from caseness.errors import UserError
from caseness.quoting import literal
from caseness.sources.blame import NOT_TEXT
from caseness.sources.containers.opening import Opening, path_literal
from caseness.sources.containers.quotes import has_irregular_quotes, unescape_lines, validate_quotes
from caseness.sources.limits import CELL_TOO_LONG, LINE_TOO_LONG, MAX_FILE_COLUMNS, MAX_LINE_BYTES
from caseness.sources.names import squashed
from caseness.sources.raw import Lines, RawTable

SEPARATORS = ",;\t|"
HEADER_SEARCH_LINES = 50
BUFFER_BYTES = 4 * MAX_LINE_BYTES  # a quarter of DuckDB's own, so that the cores finish a file together


@dataclass(frozen=True)
class Line:
    """One of a file's first rows, as one separator would split it."""

    position: int
    separator: str
    cells: list[str]
    matches: int  # how many of the expected names it holds

    @property
    def is_numbered(self) -> bool:
        """A row of data starts with an id, where a title padded to the same width does not."""
        return self.cells[0].strip()[:1].isdigit()


def open_delimited(opening: Opening) -> RawTable:
    separators = opening.delimiter or SEPARATORS
    is_plain = opening.path.suffix.lower() != ".gz" and opening.encoding in ("utf-8", "utf-8-sig")
    is_original = is_plain and opening.errors == "strict" and not (opening.tidies_lines or opening.escape)
    if not is_original:
        with opening.text() as original, opening.scratch_file() as copy:
            lines = checked_lines(opening, original)
            if opening.escape:
                lines = unescape_lines(lines, opening.escape, opening.quote_character)
            copy.writelines(line if line.strip() else "\n" for line in lines)
        opening = _of_copy(opening, copy)
    raw = _open(opening, separators, is_original)
    if opening.quote is None and not opening.headers_by_width:  # CMS's large files have no free text
        validate_quotes(opening, raw.separator, len(raw.names))
    return raw


def open_rows(opening: Opening, rows: Iterable[Iterable[object]]) -> RawTable:
    """Rows of values from another kind of file, header included."""
    with opening.scratch_file() as copy:
        writer = csv.writer(copy, lineterminator="\n")
        for row in rows:
            if writer.writerow(map(spelled, row)) > MAX_LINE_BYTES:
                raise UserError(f"{opening.file}: {CELL_TOO_LONG}")
    return _open(replace(_of_copy(opening, copy), quote=None), ",")


def spelled(value: object) -> str:
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        # A spreadsheet keeps 15 digits, and this spelling makes such an id a bad value.
        return str(int(value)) if value.is_integer() and abs(value) < 1e15 else f"{value:.15g}"
    if isinstance(value, datetime.date):
        return value.isoformat()
    return "" if value is None else str(value).replace("\r", "")


def _of_copy(opening: Opening, copy: IO[str]) -> Opening:
    return replace(opening, path=Path(copy.name), encoding="utf-8")


def checked_lines(opening: Opening, text: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_BYTES + 1), ""), 1):
        if len(line) > MAX_LINE_BYTES:
            raise UserError(f"{opening.file}, line {number}: {LINE_TOO_LONG}")
        if "\0" in line:
            raise UserError(f"{opening.file} {NOT_TEXT.format(opening.encoding)}")
        yield line


def _first_lines(opening: Opening, head: list[str], separators: str) -> list[Line]:
    csv.field_size_limit(HEADER_SEARCH_LINES * MAX_LINE_BYTES)
    wanted = {squashed(name) for name in opening.expected} - {""}
    lines = []
    for separator in separators:
        for position, cells in enumerate(
            csv.reader(head, delimiter=separator, quotechar=opening.quote_character or None)
        ):
            if len(cells) > MAX_FILE_COLUMNS:
                raise UserError(
                    f"{opening.file} has {len(cells):,} columns, and the limit is {MAX_FILE_COLUMNS:,}. "
                    "Export only the columns that you need."
                )
            if any(cell.strip(SEPARATORS + " ") for cell in cells):
                lines.append(Line(position, separator, cells, len(wanted & {squashed(cell) for cell in set(cells)})))
    if not lines:
        raise UserError(f"{opening.file} is empty. It needs at least a header row.")
    return lines


def _open(opening: Opening, separators: str, is_original: bool = False) -> RawTable:
    with opening.text() as text:
        head = list(itertools.islice(checked_lines(opening, text), HEADER_SEARCH_LINES))
    lines = _first_lines(opening, head, separators)
    start = max(lines, key=lambda line: (line.matches, -line.position, len(line.cells)))
    names, has_header = start.cells, True
    if opening.headers_by_width:
        # Files joined end to end may have a header only further down.
        known = [line for line in lines if len(line.cells) in opening.headers_by_width and line.is_numbered]
        if not start.matches and not known:
            raise UserError(
                f"{opening.file} has no header and {max(len(line.cells) for line in lines)} columns, but this "
                f"format's layouts have {', '.join(map(str, sorted(opening.headers_by_width)))}. Check that the "
                "file is under the right input, or add its column names as a first line."
            )
        if known and (not start.matches or known[0].position < start.position):
            start, has_header = known[0], False
            names = opening.headers_by_width[len(start.cells)]
    title_rows = start.position
    reader = csv.reader(head, delimiter=start.separator, quotechar=opening.quote_character or None)
    list(itertools.islice(reader, title_rows + has_header))
    if any(has_irregular_quotes(line, start.separator, opening.quote_character) for line in head[: reader.line_num]):
        # DuckDB would skip the rows of data too, and raise no error.
        with opening.text() as original, opening.scratch_file() as copy:
            copy.writelines(itertools.islice(original, reader.line_num, None))
        opening, title_rows, has_header, is_original = _of_copy(opening, copy), 0, False, False
    cells = [f"cell_{position}" for position in range(len(names))]
    columns = ", ".join(f"{cell}: 'VARCHAR'" for cell in cells)
    quote = literal(opening.quote_character)
    relation = (
        f"read_csv({path_literal(opening.path)}, columns = {{{columns}}}, auto_detect = false, "
        f"header = {has_header}, skip = {title_rows}, delim = {literal(start.separator)}, quote = {quote}, "
        f"escape = {quote}, max_line_size = {MAX_LINE_BYTES}, buffer_size = {BUFFER_BYTES}, "
        "compression = 'none', hive_partitioning = false)"
    )
    shape = Lines(len(names), has_header) if is_original and not start.position and opening.quote != "'" else None
    return RawTable(relation, names, cells, start.separator, lines=shape)
