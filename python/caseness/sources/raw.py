"""A file's cells as text, under the file's own column names."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import duckdb

from caseness.quoting import identifier, literal
from caseness.sources.limits import CELL_TOO_LONG, MAX_LINE_BYTES
from caseness.sources.names import same_names, squashed

REORDERED = "the header comes again with its columns in another order. Give the extracts as separate files."
RENAMED = "a second header has other column names than the first. Give the extracts as separate files."
MAX_COMPARED_NAMES = 100
NAME_SPACING = r"[\t -/:?_\x{a0}\x{feff}]*"


def trimmed(text: str) -> str:
    """NULL if nothing is left. `trim` decodes every character, so it is kept for the cells that need it.

    `="0017"`, which keeps a spreadsheet from dropping the zeros, is `0017`.
    """
    is_padded = " OR ".join(f"suffix({text}, chr({code}))" for code in (32, 160, 9, 10, 34))
    tidy = f"trim(trim(trim({text}), chr(9) || chr(10) || chr(13) || chr(65279)))"
    tidy = rf"""regexp_replace({tidy}, '^="\s*([^"]*?)\s*"$', '\1')"""
    is_bare = f"{text} >= '!' AND {text} < '~' AND NOT ({is_padded})"
    return f"CASE WHEN {is_bare} THEN {text} WHEN {text} IS NOT NULL THEN nullif({tidy}, '') END"


@dataclass(frozen=True)
class Lines:
    """The shape of a text file that is read where it lies, from its first line."""

    width: int
    has_header: bool


@dataclass(frozen=True)
class RawTable:
    relation: str
    names: list[str]
    cells: list[str]  # SQL on the relation for each name, untrimmed
    separator: str = ","
    is_data: str = "TRUE"  # false for the further header rows that some formats have
    derived: dict[str, str] = field(default_factory=dict)  # columns that a format works out from the cells
    is_month_first: bool = False  # where the format says so
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)  # by column, then code
    row_number: str | None = None  # SQL for it, where the relation's rows are not the file's
    lines: Lines | None = None

    @cached_property
    def header(self) -> list[str]:
        return [name.strip() for name in self.names if name.strip().lower() not in ("", "row_number")]

    @cached_property
    def _columns_by_key(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for name in self.header:
            columns.setdefault(squashed(name), []).append(name)
        return columns

    def find_columns(self, name: str) -> list[str]:
        """Return each column that `name` matches, in order. SQL cannot tell `Q1` from `q1`, so both match."""
        candidates = self._columns_by_key.get(squashed(name), [])
        matches = {match.lower() for match in same_names(name, candidates)}
        return [candidate for candidate in candidates if candidate.lower() in matches]

    def cell(self, name: str) -> str:
        return self.cells[[own.strip() for own in self.names].index(name)]

    def keeping(self, names: Collection[str]) -> RawTable:
        """The other columns are then never read."""
        kept = [(name, cell) for name, cell in zip(self.names, self.cells, strict=True) if name.strip() in names]
        return replace(self, names=[name for name, _ in kept], cells=[cell for _, cell in kept])

    def rows(self, is_numbered: bool, only: Collection[str] | None = None, untrimmed: Collection[str] = ()) -> str:
        """The data rows, without blank ones and repeats of the header. Numbering them takes a single core.

        `only` holds the quoted names that are needed, which saves seconds of planning on a wide file.
        `untrimmed` holds those that the caller trims.
        """
        pairs = list(zip(self.names, self.cells, strict=True))
        first_of_each = {name.strip().lower(): (name.strip(), cell) for name, cell in reversed(pairs)}
        columns = [
            f"{cell if identifier(name) in untrimmed else trimmed(cell)} AS {identifier(name)}"
            for key, (name, cell) in reversed(first_of_each.items())
            if key not in ("", "row_number") and (only is None or identifier(name) in only)
        ]
        columns += [f"{sql} AS {identifier(name)}" for name, sql in self.derived.items()]
        columns += [f"{self.row_number or 'row_number() OVER ()'} AS row_number"] if is_numbered else []
        return f"SELECT {', '.join(columns) or 'NULL'} FROM {self.relation} WHERE {self._format_row_filter()}"

    def _format_row_filter(self) -> str:
        """Return a condition that is false for a blank row, and for the header in any case and spacing."""
        first, keys = self.cells[0], [squashed(name) for name in self.names]
        spellings = (NAME_SPACING.join(["", *key, ""]) for key in keys[:MAX_COMPARED_NAMES] if 0 < len(key) <= 60)
        is_name = f"regexp_full_match({first}, {literal('(?i)' + '|'.join(spellings))})"
        is_name += f" OR {first} = {literal(self.names[0])}" if self.names[0] else f" OR {first} IS NULL"
        # Nearly every row is settled by its first cell. The whole row is compared only for the rest.
        starts_with_digit = "FALSE" if keys[0][:1].isdigit() else f"{first} >= '0' AND {first} < ':'"
        header = f"string_split({literal(','.join(keys))}, ',')"
        cells = ", ".join(self.cells)
        squash = r"regexp_replace(lower(coalesce(cell, '')), '[^\pL\pN]', '', 'g')"
        row_keys = f"list_transform([{cells}], lambda cell: {squash})"
        classify = f"""CASE WHEN keys = {header} THEN FALSE
            WHEN list_sort(keys) = list_sort({header}) THEN error({literal(REORDERED)})
            WHEN keys[1] <> '' AND 2 * len(list_intersect(keys, list_filter({header}, lambda key: key <> '')))
                > greatest(len(keys), 2) THEN error({literal(RENAMED)}) ELSE TRUE END"""
        # A list of one element binds a name to an expression, which is then evaluated once.
        is_not_header = f"list_transform([{row_keys}], lambda keys: {classify})[1]"
        return f"""CASE WHEN ({self.is_data}) IS NOT TRUE THEN FALSE WHEN {starts_with_digit} THEN TRUE
            WHEN CASE WHEN {is_name} THEN NOT {is_not_header} END THEN FALSE
            WHEN {first} >= '!' AND {first} < '~' THEN TRUE
            ELSE trim(concat({cells}), ' ' || chr(9) || chr(160) || chr(65279)) <> '' END"""


def from_typed(connection: duckdb.DuckDBPyConnection, relation: str, separator: str = ",") -> RawTable:
    """Spells each column of a typed relation as a CSV file would."""
    described = connection.execute(f"DESCRIBE SELECT * FROM {relation}").fetchall()
    cells = []
    for name, column_type, *_ in described:
        text = f"CAST({identifier(name)} AS VARCHAR)"
        is_fractional = column_type.startswith(("DOUBLE", "FLOAT", "DECIMAL"))
        cells.append(rf"nullif(regexp_replace({text}, '\.0+$', ''), 'nan')" if is_fractional else text)
    lengths = [
        f"strlen({cell})"
        for cell, (_, column_type, *_) in zip(cells, described, strict=True)
        if re.match(r"VARCHAR|BLOB|JSON|STRUCT|MAP|.*\]$", column_type)
    ]
    if lengths:
        is_too_long = f"greatest({', '.join(lengths)}) > {MAX_LINE_BYTES}"
        relation = f"(FROM {relation} WHERE CASE WHEN {is_too_long} THEN error({literal(CELL_TOO_LONG)}) ELSE TRUE END)"
    return RawTable(relation, [name for name, *_ in described], cells, separator)
