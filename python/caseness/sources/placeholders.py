"""Sets aside the values that only the rest of their source shows to be placeholders: far dates and sentinel codes."""

import duckdb

from caseness.quoting import identifier, literal
from caseness.sources.fields import FIRST_SHIFTED_DATE, Field
from caseness.sources.sentinels import SENTINEL_PROBLEM, find_sentinels
from caseness.workspace.datasets import Source

MIN_SHIFTED_SHARE = 0.1


def exclude_placeholders(
    connection: duckdb.DuckDBPyConnection, relation: str, fields: list[Field], source: Source
) -> str:
    """Return `relation`, in which each placeholder is NULL and is listed in `issues`."""
    dates = [field for field in fields if field.kind == "date"]
    rules = []
    if dates and _has_placeholder_dates(connection, relation, dates):
        rules += [(field, f"{field.name} >= {FIRST_SHIFTED_DATE}", "not a date", "DATE") for field in dates]
    for field in fields:
        if field.min_sentinel is not None and (codes := _find_codes(connection, relation, field, source)):
            rules.append((field, f"{field.name} IN ({', '.join(map(str, codes))})", SENTINEL_PROBLEM, "BIGINT"))
    if not rules:
        return relation
    values = [f"CASE WHEN {test} THEN NULL ELSE {field.name} END AS {field.name}" for field, test, _, _ in rules]
    issues = [
        f"""CASE WHEN {test} THEN [{{field: '{field.name}', value: {field.name}::{sql_type}::TEXT,
            column_name: '{field.name}', problem: {literal(problem)}}}] END"""
        for field, test, problem, sql_type in rules
        if not field.is_open_ended
    ]
    if issues:
        values.append(f"nullif(list_concat(issues, {', '.join(issues)}), []) AS issues")
    return f"(SELECT * REPLACE ({', '.join(values)}) FROM {relation})"


def _has_placeholder_dates(connection: duckdb.DuckDBPyConnection, relation: str, fields: list[Field]) -> bool:
    """Dates from 2099 on are placeholders or typos, unless the source's dates were shifted to de-identify it."""
    is_late = " OR ".join(f"{field.name} >= {FIRST_SHIFTED_DATE}" for field in fields)
    if not connection.execute(f"SELECT 1 FROM {relation} WHERE {is_late} LIMIT 1").fetchone():
        return False
    # The first or last day of a round year, such as 2099-12-31 or 2100-01-01, is no evidence of a shift.
    query = f"""SELECT count_if(date >= {FIRST_SHIFTED_DATE}), count(date)
        FROM (SELECT unnest([{", ".join(field.name for field in fields)}]) AS date FROM {relation})
        WHERE date < {FIRST_SHIFTED_DATE} OR year(date) % 50 NOT IN (0, 49) OR dayofyear(date) BETWEEN 2 AND 363"""
    [(late_count, date_count)] = connection.execute(query).fetchall()
    return (late_count or 0) < max(1, MIN_SHIFTED_SHARE * date_count)


def _find_codes(connection: duckdb.DuckDBPyConnection, relation: str, field: Field, source: Source) -> list[float]:
    column = identifier(field.name)
    is_large = f"{column} >= {field.min_sentinel} OR {column} <= -{field.min_sentinel}"
    if not connection.execute(f"SELECT 1 FROM {relation} WHERE {is_large} LIMIT 1").fetchone():
        return []
    numbers = f"SELECT '{field.name}' AS name, {column} AS number FROM {relation}"
    return find_sentinels(connection, numbers, source.not_missing, field.min_sentinel or 0).get(field.name, [])
