"""The first rows of each data file in a folder."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from caseness.errors import UserError
from caseness.quoting import identifier
from caseness.sources.blame import blamed_on
from caseness.sources.containers import OPENERS
from caseness.sources.containers.delimited import checked_lines
from caseness.sources.containers.opening import Opening
from caseness.sources.dates import timestamp
from caseness.sources.fields import Field, without_missing
from caseness.sources.identifiers import CONTACT_PATTERN, SAMPLE_SIZE, ValueSample
from caseness.sources.names import squashed
from caseness.sources.numbers import number
from caseness.sources.raw import RawTable
from caseness.sources.units import find_units

TEXT_TYPES = (".csv", ".tsv", ".txt", ".tab", ".gz")
JSON_TYPES = (".json", ".ndjson")
MAX_FILES, MAX_DEPTH = 2_000, 3
MAX_SAMPLED_FILES, MAX_ROWS, MAX_CELLS = 24, 20_000, 500_000


@dataclass
class Sample:
    """Stands for every file that has the same header."""

    files: list[str]
    text: dict[str, list[str | None]] = field(default_factory=dict)  # by column
    numbers: dict[str, list[float]] = field(default_factory=dict)  # for the columns that are mostly numbers
    dates: list[str] = field(default_factory=list)  # the columns that are mostly dates

    def find(self, pattern: str, among: list[str] | None = None) -> str | None:
        """The column whose name matches the earliest alternative, ignoring case and spacing."""
        names = {name: squashed(name) for name in (self.text if among is None else among)}
        return next((n for option in pattern.split() for n in names if re.fullmatch(option, names[n])), None)

    def keys(self, columns: list[str]) -> list[object]:
        """Each row's values in these columns, or with no columns, its position."""
        size = len(next(iter(self.text.values()), []))
        return list(zip(*(self.text[column] for column in columns), strict=True) if columns else range(size))

    def rows_by(self, keys: list[str]) -> list[list[int]]:
        groups = defaultdict(list)
        for row, key in enumerate(self.keys(keys)):
            groups[key].append(row)
        return list(groups.values())

    def has_repeats(self, column: str) -> bool:
        values = [value for value in self.text[column] if value]
        return len(set(values)) < 0.8 * len(values)

    def summarize_values(self, column: str, keys: list[str]) -> ValueSample:
        """`keys` are the columns that say whose row it is."""
        owners = defaultdict(set)
        for value, key in zip(self.text[column], self.keys(keys), strict=True):
            if value:
                owners[value].add(key)
        unshared_count = sum(len(people) == 1 for people in owners.values())
        contacts = [value for value in owners if re.search(CONTACT_PATTERN, value[:300])][:1]
        examples = [*(value[:300] for value in itertools.islice(owners, SAMPLE_SIZE)), *contacts]
        is_numeric = column in self.numbers or bool(find_units(examples, len(examples)))
        return ValueSample(
            examples, is_numeric, unshared_count, unshared_count / max(1, sum(map(len, owners.values())))
        )

    def unvarying(self, keys: list[str]) -> list[str]:
        groups = self.rows_by(keys)
        return [
            name
            for name, values in self.text.items()
            if any(values) and all(len({values[row] for row in rows} - {None}) < 2 for rows in groups)
        ]


def is_text(file: str) -> bool:
    return file.lower().endswith(TEXT_TYPES)


def data_files(root: Path) -> list[str]:
    def below(folder: Path, depth: int) -> Iterator[Path]:
        for path in sorted(folder.iterdir()):
            if path.name.startswith((".", "~$")):  # hidden, or a workbook's lock
                continue
            if path.is_dir() and depth < MAX_DEPTH:
                yield from below(path, depth + 1)
            elif re.match("(?i)licen[cs]e|read_?me|requirements|constraints", path.name):
                continue
            elif path.is_file() and path.suffix.lower() in (*TEXT_TYPES, *JSON_TYPES, *OPENERS):
                yield path

    files = [path.relative_to(root).as_posix() for path in itertools.islice(below(root, 0), MAX_FILES + 1)]
    if len(files) > MAX_FILES:
        raise UserError(f"{root} has over {MAX_FILES:,} data files. Run this in a folder with one export.")
    return files


def shortened(opening: Opening) -> Opening:
    """A text file's first lines, so that gigabytes of claims take no longer than a small file."""
    if not is_text(opening.file):
        return opening
    with opening.text() as text, opening.scratch_file() as copy:
        quotes = 0
        for count, line in enumerate(itertools.islice(checked_lines(opening, text), 2 * MAX_ROWS)):
            copy.write(line if line.strip() else "\n")
            quotes += line.count('"')
            if count > MAX_ROWS and quotes % 2 == 0:  # not inside a cell
                break
    return replace(opening, path=Path(copy.name), encoding="utf-8")


def sampled(opening: Opening, tables: list[RawTable], files: list[str]) -> Sample:
    """From tables with one header. They share the allowance of rows."""
    names = list(dict.fromkeys(tables[0].header))
    if not names:
        return Sample(files)
    text = without_missing("cell", Field("cell", "number"))
    is_date = " OR ".join(f"{timestamp('text', day_first, None)} IS NOT NULL" for day_first in (True, False))
    limit = min(MAX_ROWS, MAX_CELLS // len(names)) // len(tables)
    rows = []
    for file, raw in zip(files, tables, strict=False):
        with blamed_on(file):
            query = f"SELECT {', '.join(map(identifier, names))} FROM ({raw.rows(is_numbered=False)}) LIMIT {limit}"
            rows += opening.connection.execute(query).fetchall()
    sample = Sample(files, {name: [row[n] for row in rows] for n, name in enumerate(names)})
    distinct = list({cell for row in rows for cell in row if cell})
    readings = opening.connection.execute(
        f"""SELECT cell, coalesce({number("text")}, {number("text", has_decimal_comma=True)}),
                CASE WHEN strlen(text) BETWEEN 5 AND 40 THEN {is_date} END
            FROM (SELECT cell, {text} AS text FROM unnest(string_split(?, chr(0))) AS cells(cell))
            WHERE text IS NOT NULL""",
        ["\0".join(distinct)],
    ).fetchall()
    read_as = {cell: (value, is_a_date) for cell, value, is_a_date in readings}
    for name, cells in sample.text.items():
        given = [read_as[cell] for cell in cells if cell and cell in read_as]
        numbers = [value for value, _ in given if value is not None]
        if 2 * len(numbers) >= len(given) > 0:
            sample.numbers[name] = numbers
        # A number may be a spreadsheet's date, but only a name can say so.
        if 2 * sum(bool(is_a_date) for _, is_a_date in given) > len(given) and (
            name not in sample.numbers or re.search(r"date|dt$|dob", squashed(name))
        ):
            sample.dates.append(name)
    return sample
