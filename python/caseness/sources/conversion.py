"""Converts a source's text into a typed table, sets bad values aside, and stops when there are too many."""

import itertools
import uuid
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

import duckdb

from caseness.errors import UserError, format_cell
from caseness.quoting import identifier, literal
from caseness.sources import dates
from caseness.sources.blame import blamed_on
from caseness.sources.fields import Field, clean_id, without_missing
from caseness.sources.identifiers import EMAIL_PATTERN
from caseness.sources.issues import select_issues, validate_issue_count
from caseness.sources.limits import MAX_CATEGORY_LEVELS, format_level_limit
from caseness.sources.numbers import NEEDS_CARE, decimal_evidence, number, plain_number
from caseness.sources.placeholders import exclude_placeholders
from caseness.sources.profiles import aggregate_columns
from caseness.sources.tables import Reader, TextTable
from caseness.workspace.datasets import Source

UNSETTLED = "caseness: this value depends on the rest of its column"


@dataclass(frozen=True)
class Converted:
    """A relation with `file`, `part` (the file's index), `row`, a column per field, and `issues`."""

    table: str
    row_counts: Mapping[str, int] = MappingProxyType({})  # by file

    @property
    def bad_values(self) -> str:
        return f"""SELECT file, row, person_id, issue.field, issue.column_name, issue.value, issue.problem
            FROM (SELECT file, row, person_id, unnest(issues) AS issue FROM {self.table} WHERE issues IS NOT NULL)"""

    @property
    def issues(self) -> str:
        return select_issues(self.bad_values)


@dataclass(frozen=True)
class Conventions:
    """What no single value can settle."""

    decimal_commas: set[str]
    day_first: dict[str, bool]


def convert(
    reader: Reader,
    source: Source,
    tables: list[TextTable],
    fields: list[Field],
    check_coding: Callable[[Converted], None] = lambda converted: None,
) -> Converted:
    """A file is read once, unless it turns out to have a value such as 1,200 or 03/04/2024."""
    stored = f"{reader.schema}.stored_{uuid.uuid4().hex}"
    reader.stored.append(stored)
    counts: dict[int, int] = {}  # by position among the tables, in the order stored

    def store(position: int, conventions: Conventions | None) -> None:
        query = _conversion(tables[position], position, fields, source, conventions)
        with blamed_on(tables[position].file):
            try:
                # DuckDB would turn a long IN list into a join, and after a join it keeps no order.
                reader.connection.execute("SET disabled_optimizers = 'in_clause'; SET preserve_insertion_order = true")
                if not counts:
                    _create(reader, stored, query, fields)
                [(counts[position],)] = reader.connection.execute(f"INSERT INTO {stored} {query}").fetchall()
            except duckdb.InvalidInputException as error:
                if UNSETTLED not in str(error):
                    raise
            finally:
                reader.connection.execute("RESET disabled_optimizers")

    for position in range(len(tables)):
        store(position, None)
    surveys = {p: _survey(reader, table, fields, source) for p, table in enumerate(tables) if p not in counts}
    for position, (decimal_commas, orders) in surveys.items():
        table = tables[position]
        day_first = {}
        for name, own in orders.items():
            evidence = [own, *(other[name] for _, other in surveys.values() if name in other)]
            if name == "birth_date":
                evidence = [examples.redact() for examples in evidence]
            day_first[name] = dates.is_day_first(table.file, table.labels[name], evidence[0], evidence[1:])
        store(position, Conventions(decimal_commas, day_first))
    given = [field for field in fields if any(field.name in table.values for table in tables)]
    relation = exclude_placeholders(reader.connection, _with_places(reader, stored, tables, counts), given, source)
    row_counts: Counter[str] = Counter()
    for position, count in counts.items():
        row_counts[tables[position].file] += count  # two files have one name once an erased id is redacted from both
    converted = Converted(relation, row_counts)
    if sum(counts.values()) > MAX_CATEGORY_LEVELS:
        _refuse_too_many_levels(reader, converted, tables, fields)
    _validate_person_ids(reader, converted, tables)
    check_coding(converted)
    hints = {field.name: field.hint for field in fields}
    validate_issue_count(reader.connection, converted.bad_values, converted.row_counts, hints.__getitem__)
    return converted


def _create(reader: Reader, table: str, query: str, fields: list[Field]) -> None:
    varied = {field.name for field in fields if field.is_varied}
    columns = [
        f"{identifier(name)} {kind}" + " USING COMPRESSION uncompressed" * (name in varied)
        for name, kind, *_ in reader.connection.execute(f"DESCRIBE {query}").fetchall()
    ]
    reader.connection.execute(f"CREATE OR REPLACE TABLE {table} ({', '.join(columns)})")


def _with_places(reader: Reader, stored: str, tables: list[TextTable], counts: dict[int, int]) -> str:
    """Rows were stored in order, on every core, so a row's place in its file follows from its `rowid`."""
    starts = dict(zip(counts, itertools.accumulate(counts.values(), initial=0), strict=False))
    files = ", ".join(literal(table.file) for table in tables)
    offsets = [starts[position] - 1 for position in range(len(tables))]
    place = "[part + 1]" if len(tables) > 1 else "[1]"
    reader.connection.execute(
        f"""CREATE VIEW {stored}_placed AS
            SELECT [{files}]{place} AS file, coalesce(row, rowid - {offsets}{place}) AS row, * EXCLUDE (row)
            FROM {stored}"""
    )
    return f"{stored}_placed"


def _open_questions(table: TextTable, fields: list[Field], source: Source) -> tuple[list[str], list[str]]:
    """The columns of numbers, and those of dates whose order is not given."""
    given = [field for field in fields if field.name in table.values]
    is_ordered = source.date_format or table.is_month_first
    return [f.name for f in given if f.kind == "number"], [f.name for f in given if f.kind == "date" and not is_ordered]


def _survey(
    reader: Reader, table: TextTable, fields: list[Field], source: Source
) -> tuple[set[str], dict[str, dates.OrderEvidence]]:
    """Which columns have decimal commas, and how dates are ordered."""
    numbers, dated = _open_questions(table, fields, source)
    orders = aggregate_columns(reader, table, dated, dates.order_evidence("text"))
    decimal_commas = find_decimal_commas(reader, table, source, list(dict.fromkeys([*numbers, *table.number_columns])))
    return decimal_commas, {name: dates.OrderEvidence(*examples) for name, examples in orders.items()}


def find_decimal_commas(reader: Reader, table: TextTable, source: Source, numbers: Sequence[str]) -> set[str]:
    """Return those of the columns in `numbers` whose decimal mark is a comma."""
    marks = aggregate_columns(reader, table, list(numbers), decimal_evidence("text", table.separator))
    # A column of 1.200 and 3.500 follows the rest of its file, unless SQL may have written it.
    as_written = [name for name in numbers if not source.query and table.value(name).startswith('"')]
    has_commas, has_points = (any(seen[side] for seen in marks.values()) for side in (0, 1))
    unclear = next((name for name in as_written if marks[name][2]), None)
    if unclear and table.separator == ";" and not (has_commas or has_points):
        raise UserError(
            f"{table.file}: between semicolons, {format_cell(marks[unclear][2])} in `{table.labels[unclear]}` may be "
            "a decimal or thousands. Map it under `columns`, as `{sql: NAME::DOUBLE}` for a decimal or "
            "`{sql: \"replace(NAME, '.', '')\"}` for thousands."
        )
    follows_file = as_written if has_commas and table.separator != "," else []
    return {name for name, (comma, point, _) in marks.items() if (comma or name in follows_file) and not point}


def _parsed(field: Field, table: TextTable, source: Source, conventions: Conventions | None) -> str:
    """Without conventions, a value that needs them stops the query."""
    text, stop = identifier(f"text_{field.name}"), f"error('{UNSETTLED}')"
    if field.name not in table.values:
        return f"NULL::{ {'number': 'DOUBLE', 'date': 'TIMESTAMP'}.get(field.kind, 'VARCHAR') }"
    if field.kind == "number":
        if conventions:
            return number(text, field.name in conventions.decimal_commas)
        plain = f"coalesce({plain_number(text)}, CASE WHEN regexp_matches({text}, '{NEEDS_CARE}') THEN {stop} END)"
        return f"CASE WHEN contains({text}, '.') THEN {stop} ELSE {plain} END" if table.separator == ";" else plain
    if field.kind == "date":
        if conventions or source.date_format or table.is_month_first:
            day_first = bool(conventions and conventions.day_first.get(field.name))
            return dates.timestamp(text, day_first, source.date_format)
        return dates.plain_timestamp(text, otherwise=stop)
    return clean_id(text) if field.kind in ("id", "category") else text


def _conversion(
    table: TextTable, position: int, fields: list[Field], source: Source, conventions: Conventions | None
) -> str:
    texts, parses, values, kept, is_bad, issues = [], [], [], [], [], []
    for field in fields:
        name, text, value = (identifier(f"{prefix}{field.name}") for prefix in ("", "text_", "value_"))
        if field.kind == "list":
            texts.append(f"{name} AS {text}")
            kept.append(f"{text} AS {name}")
            continue
        texts.append(f"{without_missing(name, field)} AS {text}")
        parses.append(f"{_parsed(field, table, source, conventions)} AS {name}")
        values.append(f"{field.value or name} AS {value}")
        kept.append(f"{value} AS {name}")
        is_bad.append(f"({value} IS NULL AND ({text} IS NOT NULL OR {field.required_if}))")
        if field.excused != "FALSE":
            is_bad[-1] = f"CASE WHEN {is_bad[-1]} THEN ({field.excused}) IS NOT TRUE ELSE FALSE END"
        issues.append(
            f"CASE WHEN {is_bad[-1]} THEN {{field: {literal(field.name)}, value: {text}, "
            f"column_name: {literal(table.labels.get(field.name, field.name))}, "
            f"problem: CASE WHEN {text} IS NULL THEN 'required, but empty' ELSE {field.problem} END}} END"
        )
        if field.name == "episode_id":
            kept.append("text_episode_id IS NOT NULL AS has_episode_id")
    cells = ", ".join(f"{table.value(field.name)} AS {identifier(field.name)}" for field in fields)
    rows = f"SELECT {'row_number' if table.is_numbered else 'NULL::BIGINT'} AS row, {cells} FROM {table.relation}"
    return f"""
        SELECT {position} AS part, row, {", ".join(kept)},
            CASE WHEN {" OR ".join(is_bad)}
                THEN list_filter([{", ".join(issues)}], lambda issue: issue IS NOT NULL) END AS issues
        FROM (
            SELECT *, {", ".join(values)} FROM (
                SELECT *, {", ".join(parses)} FROM (SELECT row, {", ".join(texts)} FROM ({rows}))
            )
        )"""


def _validate_person_ids(reader: Reader, converted: Converted, tables: list[TextTable]) -> None:
    """An id is published in every table, so it may be an email address only if the settings name its column."""
    for table in [table for table in tables if "person_id" in table.values and "person_id" not in table.named][:1]:
        query = f"""SELECT file FROM {converted.table}
            WHERE contains(person_id, '@') AND regexp_matches(person_id, {literal(EMAIL_PATTERN)}) LIMIT 1"""
        if row := reader.connection.execute(query).fetchone():
            raise UserError(
                f"{row[0]}: `{table.labels['person_id']}` holds email addresses, which would be published as ids. "
                "Export a pseudonym instead, or to accept that, name the column under the source's `columns`."
            )


def _refuse_too_many_levels(reader: Reader, converted: Converted, tables: list[TextTable], fields: list[Field]) -> None:
    for name in [field.name for field in fields if field.kind == "category"]:
        if table := next((table for table in tables if name in table.values), None):
            query = f"SELECT count(*) FROM (SELECT {identifier(name)} FROM {converted.table} GROUP BY 1)"
            [(levels,)] = reader.connection.execute(query).fetchall()
            if levels > MAX_CATEGORY_LEVELS:
                raise UserError(format_level_limit(table.file, table.labels[name], levels))
