"""Reads courses of treatment, as one row per value, since the columns differ from dataset to dataset."""

import re
from dataclasses import replace

from caseness.errors import UserError, format_cell
from caseness.quoting import identifier, literal
from caseness.sources.answers import mask_free_text
from caseness.sources.characteristics import (
    NUMBER_HINT,
    Characteristics,
    SourceTables,
    infer_characteristics,
    store_values,
)
from caseness.sources.conversion import convert
from caseness.sources.fields import Field, date_field, end_date_field, id_field
from caseness.sources.issues import select_issues, validate_issue_count
from caseness.sources.limits import MAX_CHARACTERISTICS
from caseness.sources.mapping import Vocabulary
from caseness.sources.names import squashed
from caseness.sources.tables import Reader, TextTable
from caseness.workspace.datasets import Source
from caseness.workspace.instruments import Instrument

TYPES = {"episode_id": "TEXT", "name": "TEXT", "text": "TEXT", "number": "DOUBLE", "date": "DATE", "caution": "TEXT"}
KNOWN = [
    "person_id",
    "episode_id",
    "start_date",
    "end_date",
    "treatment",
    "site",
    "sampling_weight",
    "treatment_contacts",
]
VOCABULARY = Vocabulary("episodes", KNOWN, required=[("person_id",)], keeps_other_columns=True)
# The name of the field that lists a row's characteristics. No characteristic's name starts with an underscore.
CELLS = "_cells"


def describe_columns(reader: Reader, sources: list[Source], instruments: dict[str, Instrument]) -> Characteristics:
    """Return the characteristics' types, and the columns that are left out as identifiers."""
    return reader.attempt(lambda reader: infer_characteristics(reader, _opened(reader, sources, instruments), KNOWN))


def _opened(reader: Reader, sources: list[Source], instruments: dict[str, Instrument]) -> SourceTables:
    """An export in a known format has the questionnaires beside the characteristics, and they are left out."""
    scores = re.compile(rf"({'|'.join(map(squashed, instruments))})(\d+|total|sum|score)?")
    opened = []
    for source in sources:
        tables = reader.tables(source, VOCABULARY)
        for table in tables:
            for name in [name for name in table.values if source.format and name not in (source.columns or {})]:
                if scores.fullmatch(squashed(name)):
                    del table.values[name], table.labels[name]
            if len(table.values) > MAX_CHARACTERISTICS:
                raise UserError(
                    f"{table.file} would give {len(table.values):,} columns of episodes, and the limit is "
                    f"{MAX_CHARACTERISTICS:,}. Name those that you need under the source's `columns`."
                )
            for name in table.values:
                _check_name_is_free(table, name, instruments)
        opened.append((source, tables))
    return opened


def _check_name_is_free(table: TextTable, name: str, instruments: dict[str, Instrument]) -> None:
    if name == "dataset" or name.replace("_", "") in instruments or name in instruments:
        use = "" if name == "dataset" else " To use it as a baseline score, read it under `assessments` with `day: 0`."
        raise UserError(
            f"{table.file}: `{table.labels[name]}` cannot be a characteristic, because `baselines` has a column "
            f"of that name. Rename it or leave it out with the source's `columns`.{use}"
        )


def _fields(missing: list[str]) -> list[Field]:
    return [
        id_field("person_id", required_if="TRUE"),
        id_field("episode_id"),
        date_field("start_date", missing),
        end_date_field(missing),
        Field("treatment", "category", missing),
        Field("site", "category", missing),
        Field(
            "sampling_weight",
            "number",
            missing,
            value="CASE WHEN sampling_weight > 0 THEN sampling_weight END",
            problem="'not a weight above zero'",
            min_sentinel=777,
        ),
        Field(
            "treatment_contacts",
            "number",
            missing,
            value="CASE WHEN treatment_contacts >= 0 THEN treatment_contacts END",
            problem="'not a count'",
            min_sentinel=777,
        ),
    ]


def read(reader: Reader, sources: list[Source], instruments: dict[str, Instrument]) -> list[str]:
    columns = infer_characteristics(reader, _opened(reader, sources, instruments), KNOWN)
    values, issues = [], []
    for source, tables in columns.sources:
        source_values, bad_values = _read_source(reader, source, tables, columns.types)
        values.append(source_values)
        issues.append(select_issues(bad_values))
    if values:
        _refuse_conflicts(reader, " UNION ALL ".join(values))
    names = ", ".join(map(literal, columns.identifiers))
    return [*values, *issues, f"SELECT 'identifier_column' AS caution, unnest([{names}]::TEXT[]) AS value"]


def _read_source(reader: Reader, source: Source, tables: list[TextTable], types: dict[str, str]) -> tuple[str, str]:
    """Return a query for the source's values, and one for its bad values."""
    fields = _fields(source.missing)
    numbers = [field.name for field in fields if field.kind == "number"]
    numbers += [name for name, kind in types.items() if kind == "number"]
    tables = [
        replace(
            table,
            values=table.values | {CELLS: f"[{', '.join(map(table.value, types))}]::TEXT[]"},
            number_columns=[name for name in numbers if name in table.values],
        )
        for table in tables
    ]
    converted = convert(reader, source, tables, [*fields, Field(CELLS, "list")])
    stored = store_values(reader, source, tables, converted, CELLS, types)
    shown = mask_free_text("text", source.missing) if source.format else "text"
    bad_values = f"""{converted.bad_values} UNION ALL
        SELECT file, row, person_id, name, column_name, {shown}, problem FROM {stored} WHERE problem IS NOT NULL"""
    hints = dict.fromkeys(types, NUMBER_HINT) | {field.name: field.hint for field in fields}
    validate_issue_count(reader.connection, bad_values, converted.row_counts, hints.__getitem__)
    key, has_key = (
        "file, row, person_id, episode_id",
        "person_id IS NOT NULL AND has_episode_id = (episode_id IS NOT NULL)",
    )
    cells = ", ".join(_cell(field) for field in fields if field.name != "episode_id")
    values = f"""
        SELECT * FROM (SELECT {key}, unnest([{cells}], recursive := true) FROM {converted.table} WHERE {has_key})
        WHERE text IS NOT NULL OR date IS NOT NULL OR number IS NOT NULL
        UNION ALL
        SELECT {key}, name, coalesce({_format_number("number")}, text), number, NULL
        FROM {stored} WHERE problem IS NULL AND {has_key}"""
    return values, bad_values


def _format_number(column: str) -> str:
    return rf"regexp_replace(CAST({column} AS VARCHAR), '\.0$', '')"


def _cell(field: Field) -> str:
    column = identifier(field.name)
    text = {"date": "NULL::VARCHAR", "number": _format_number(column)}.get(field.kind, column)
    return (
        f"{{name: {literal(field.name)}, text: {text}, "
        f"number: {column if field.kind == 'number' else 'NULL'}::DOUBLE, "
        f"date: {column if field.kind == 'date' else 'NULL'}::DATE}}"
    )


def _refuse_conflicts(reader: Reader, values: str) -> None:
    conflict = reader.connection.execute(
        f"""SELECT file, name, arg_min(row, cell) AS one, arg_max(row, cell) AS other, min(cell), max(cell)
            FROM (SELECT *, coalesce(text, CAST(date AS VARCHAR)) AS cell FROM ({values}))
            GROUP BY file, person_id, episode_id, name HAVING min(cell) <> max(cell)
            ORDER BY file, least(one, other), name LIMIT 1"""
    ).fetchone()
    if conflict:
        file, name, one_row, other_row, one, other = conflict
        raise UserError(
            f"{file}: rows {one_row} and {other_row} are the same episode but differ in `{name}` "
            f"({format_cell(one)} and {format_cell(other)}). Correct one, or, if they are two referrals, give each its "
            "own `episode_id`."
        )
