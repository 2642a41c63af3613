"""Summarises the values of many columns in one query."""

from dataclasses import dataclass
from typing import Any

from caseness.quoting import literal
from caseness.sources.blame import blamed_on
from caseness.sources.fields import Field, is_number, without_missing
from caseness.sources.identifiers import CONTACT_PATTERN, SAMPLE_SIZE, ValueSample
from caseness.sources.raw import trimmed
from caseness.sources.tables import Reader, TextTable
from caseness.sources.units import QUANTITY_PATTERN


@dataclass(frozen=True)
class ColumnProfile:
    """Cells that are empty or mean no answer are not counted."""

    value_count: int
    number_count: int
    sample: ValueSample
    unit_examples: list[str]  # a value for each spelling of a unit


def select_cells(table: TextTable, names: list[str]) -> str:
    """Return a query with a row per cell. An expression per column would take minutes to plan on a wide file."""
    cells = f"""SELECT unnest(range({len(names)})) AS position, unnest([{", ".join(map(table.value, names))}]) AS cell,
        {table.value("person_id")} AS person_id FROM {table.relation}"""
    return f"SELECT position, person_id, {trimmed('cell')} AS text FROM ({cells})"


def aggregate_columns(
    reader: Reader, table: TextTable, names: list[str], aggregates: list[str]
) -> dict[str, list[Any]]:
    """Return the `aggregates` of each column's `text`, by column name."""
    if not names:
        return {}
    query = f"SELECT position, {', '.join(aggregates)} FROM ({select_cells(table, names)}) GROUP BY position"
    with blamed_on(table.file):
        results = {position: values for position, *values in reader.connection.execute(query).fetchall()}
    return {name: results.get(position, [None] * len(aggregates)) for position, name in enumerate(names)}


def profile_columns(reader: Reader, table: TextTable, names: list[str], missing: list[str]) -> dict[str, ColumnProfile]:
    profiles = dict.fromkeys(names, ColumnProfile(0, 0, ValueSample([], True, 0, 0), []))
    if not names:
        return profiles
    # Fractions are grouped as one value: they are nearly all distinct, and none is an identifier.
    is_fraction = "contains(text, '.') AND NOT suffix(text, '.0') AND isfinite(TRY_CAST(text AS DOUBLE))"
    text = without_missing("text", Field("text", "number", missing))
    query = f"""
        WITH answers AS (SELECT position, person_id, {text} AS text FROM ({select_cells(table, names)})),
        grouped AS (
            SELECT position, CASE WHEN {is_fraction} THEN '0.5' ELSE text END AS value, count(*) AS cell_count,
                min(hash(person_id)) = max(hash(person_id)) AS is_unshared
            FROM answers WHERE text IS NOT NULL GROUP BY position, value
        ), typed AS (
            SELECT *, CASE WHEN TRY_CAST(value AS UBIGINT)::TEXT = value THEN TRUE
                ELSE {is_number("value")} END AS is_number
            FROM grouped
        ), by_unit AS (
            SELECT position, min(value) AS example FROM typed
            WHERE NOT is_number AND regexp_matches(value, {literal(QUANTITY_PATTERN)})
            GROUP BY position, regexp_replace(value, '[-+0-9., ]', '', 'g')
        )
        SELECT position, sum(cell_count), coalesce(sum(cell_count) FILTER (is_number), 0),
            count_if(is_unshared), coalesce(sum(cell_count) FILTER (is_unshared), 0),
            arg_min(left(value, 300), hash(value), {SAMPLE_SIZE}),
            min(CASE WHEN NOT is_number AND regexp_matches(value, {literal(CONTACT_PATTERN)}) THEN value END),
            any_value(unit_examples)
        FROM typed
        LEFT JOIN (SELECT position, min(example, {SAMPLE_SIZE}) AS unit_examples FROM by_unit GROUP BY position)
            USING (position)
        GROUP BY position"""
    with blamed_on(table.file):
        rows = reader.connection.execute(query).fetchall()
    for position, count, number_count, unshared_count, unshared_cells, examples, contact, unit_examples in rows:
        examples = [value.removesuffix(".0") for value in {*examples, contact} if value]
        sample = ValueSample(examples, 2 * number_count >= count, unshared_count, unshared_cells / count)
        profiles[names[position]] = ColumnProfile(count, number_count, sample, unit_examples or [])
    return profiles
