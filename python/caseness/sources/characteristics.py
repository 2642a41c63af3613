"""The columns of an episodes file that have no fixed meaning: which are read, as what type, and their values."""

import json
import uuid
from collections import Counter
from dataclasses import dataclass, replace

from caseness.errors import UserError, format_cell
from caseness.quoting import literal
from caseness.sources.conversion import Converted, find_decimal_commas
from caseness.sources.fields import Field, clean_id, without_missing
from caseness.sources.identifiers import classify_identifier
from caseness.sources.limits import MAX_CATEGORY_LEVELS, format_level_limit
from caseness.sources.numbers import NEEDS_CARE, number, plain_number
from caseness.sources.profiles import profile_columns
from caseness.sources.raw import trimmed
from caseness.sources.sentinels import SENTINEL_PROBLEM, find_sentinels
from caseness.sources.tables import Reader, TextTable
from caseness.sources.units import find_units, strip_unit
from caseness.workspace.datasets import Source

NOT_A_NUMBER = "not a number"
NUMBER_HINT = (
    "If these mean no answer, list them under the source's `missing`. If the column holds codes, map it "
    "under `columns` as `{column: NAME, type: category}`."
)
SourceTables = list[tuple[Source, list[TextTable]]]


@dataclass(frozen=True)
class Characteristics:
    types: dict[str, str]  # `number` or `category`, by name
    identifiers: dict[str, str]  # the kind of identifier, by the name of each column that is left out
    sources: SourceTables  # without those columns, and without units


def infer_characteristics(reader: Reader, sources: SourceTables, known: list[str]) -> Characteristics:
    """A column is a number if at least half of its values are; the rest are then bad values."""
    identifiers: dict[str, str] = {}
    balance: Counter[str] = Counter()
    declared = {name: kind for _, tables in sources for table in tables for name, kind in table.types.items()}
    units: dict[str, dict[str, str]] = {}  # by column name, a file that has each unit
    profiled = [
        (table, profile_columns(reader, table, [name for name in table.values if name not in known], source.missing))
        for source, tables in sources
        for table in tables
    ]
    for table, profiles in profiled:
        for name, profile in profiles.items():
            sample = profile.sample
            if not sample.is_numeric and declared.get(name) != "category":
                examples = list({*sample.examples, *profile.unit_examples})
                if column_units := find_units(examples, profile.value_count):
                    units.setdefault(name, {}).update(dict.fromkeys(column_units, table.file))
                    sample = replace(sample, is_numeric=True)
            known_kind = "personal details" if table.labels[name] in table.identifiers else None
            if name not in table.named and (kind := classify_identifier(table.labels[name], sample) or known_kind):
                identifiers.setdefault(name, kind)
    for table, profiles in profiled:
        for name, profile in profiles.items():
            if name in identifiers and name not in table.named:
                del table.values[name], table.labels[name]
            elif name in units:
                _validate_units(name, units[name])
                table.values[name] = strip_unit(trimmed(table.values[name]))
                balance[name] += 1
            else:
                balance[name] += 2 * profile.number_count - profile.value_count
    types = {name: declared.get(name, "number" if lead >= 0 else "category") for name, lead in balance.items()}
    return Characteristics(types, identifiers, sources)


def _validate_units(name: str, files_by_unit: dict[str, str]) -> None:
    if len(files_by_unit) > 1:
        files = ", ".join(sorted(set(files_by_unit.values()))[:3])
        units = ", ".join(map(format_cell, list(files_by_unit)[:5]))
        raise UserError(
            f"{files}: `{name}` has numbers in {len(files_by_unit)} units ({units}). Convert them to one under "
            "`columns` with `{sql: ...}`, or map it as `{column: NAME, type: category}`."
        )


def store_values(
    reader: Reader, source: Source, tables: list[TextTable], converted: Converted, cells: str, types: dict[str, str]
) -> str:
    """Return a relation with a row per non-empty characteristic, in which a bad value has a `problem`.

    `cells` names the column of `converted.table` that lists each row's text in the order of `types`.
    """
    names, stored = list(types), f"{reader.schema}.stored_{uuid.uuid4().hex}"
    query = f"SELECT 1 FROM {converted.table} WHERE contains(array_to_string({cells}, ''), ',') LIMIT 1"
    has_commas = reader.connection.execute(query).fetchone() is not None
    columns = []
    for part, table in enumerate(tables):
        numbers = table.number_columns if has_commas or table.separator != "," else []
        decimal_commas = find_decimal_commas(reader, table, source, numbers)
        columns += [
            {"part": part, "position": position, "name": name, "column_name": table.labels[name]}
            | {"is_number": types[name] == "number", "has_decimal_comma": name in decimal_commas}
            for position, name in enumerate(names)
            if name in table.values
        ]
    structure = """[{"part": "INT", "position": "BIGINT", "name": "TEXT", "column_name": "TEXT",
        "is_number": "BOOLEAN", "has_decimal_comma": "BOOLEAN"}]"""
    metadata = f"SELECT unnest(from_json({literal(json.dumps(columns))}, '{structure}'), recursive := true)"
    number_text, category_text = (
        without_missing("cell", Field("cell", kind, source.missing)) for kind in ("number", "category")
    )
    reader.stored.append(stored)
    reader.connection.execute(
        f"""CREATE TABLE {stored} AS
            WITH cells AS (
                SELECT * REPLACE ({trimmed("cell")} AS cell) FROM (
                    SELECT file, part, row, person_id, episode_id, has_episode_id,
                        unnest(range({len(names)})) AS position, unnest({cells}) AS cell
                    FROM {converted.table}
                )
            ), texts AS (
                SELECT *, CASE WHEN is_number THEN {number_text} ELSE {category_text} END AS text
                FROM cells JOIN ({metadata}) USING (part, position)
            )
            SELECT file, row, person_id, episode_id, has_episode_id, name, column_name, is_number,
                CASE WHEN is_number THEN text ELSE {clean_id("text")} END AS text,
                CASE WHEN NOT is_number THEN NULL WHEN has_decimal_comma THEN {number("text", has_decimal_comma=True)}
                    WHEN regexp_matches(text, '{NEEDS_CARE}') THEN {number("text")} ELSE {plain_number("text")}
                END AS number
            FROM texts WHERE text IS NOT NULL"""
    )
    if sum(converted.row_counts.values()) > MAX_CATEGORY_LEVELS:
        _validate_level_counts(reader, stored)
    sentinels = find_sentinels(reader.connection, f"SELECT name, number FROM {stored}", source.not_missing)
    pairs = ", ".join(f"({literal(name)}, {code}::DOUBLE)" for name, codes in sentinels.items() for code in codes)
    return f"""(SELECT stored.*, CASE WHEN code IS NOT NULL THEN '{SENTINEL_PROBLEM}'
            WHEN is_number AND number IS NULL THEN '{NOT_A_NUMBER}' END AS problem
        FROM {stored} AS stored LEFT JOIN (VALUES {pairs or "('', NULL::DOUBLE)"}) AS sentinels(name, code)
            ON sentinels.name = stored.name AND code = number)"""


def _validate_level_counts(reader: Reader, stored: str) -> None:
    query = f"""SELECT min(file), min(column_name), count(DISTINCT text) AS level_count FROM {stored}
        WHERE NOT is_number GROUP BY name HAVING level_count > {MAX_CATEGORY_LEVELS} ORDER BY ALL LIMIT 1"""
    if row := reader.connection.execute(query).fetchone():
        raise UserError(format_level_limit(*row))
