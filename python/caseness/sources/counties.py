"""Reads county reference files as their publishers give them. Each is recognised by its columns."""

import re
from dataclasses import replace

from caseness.quoting import identifier
from caseness.sources.containers import open_file
from caseness.sources.containers.opening import Opening
from caseness.sources.conversion import convert
from caseness.sources.demographics import county_field
from caseness.sources.fields import Field
from caseness.sources.formats.base import Layout, as_named, columns, expressions
from caseness.sources.formats.medicare import decoded
from caseness.sources.mapping import Vocabulary
from caseness.sources.names import squashed
from caseness.sources.raw import RawTable
from caseness.sources.tables import Reader
from caseness.workspace.datasets import Source
from caseness.workspace.instruments import Instrument

TYPES = {
    "county_fips": "TEXT",
    "county_ssa": "TEXT",
    "rucc": "INT",
    "shortage_kind": "TEXT",
    "shortage": "TEXT",
    "year": "INT",
}
FIPS_NAMES = ("fipsstcnty", "f00002", "fipscounty", "countyfips", "fipscode", "fips")
SSA_NAMES = ("ssacounty", "ssacode", "ssacd", "countyssa")
RUCC_NAMES = tuple(f"rucc{year}" for year in range(2003, 2100, 10))
# The Area Health Resources File's names, new and old. Two digits of the year follow.
SHORTAGE_KINDS = {
    "primary_care": "hpsaprimcare|f09787",
    "dental": "hpsadent|f09792",
    "mental_health": "hpsamentlhlth|f12492",
}
SHORTAGES: dict[str, str | None] = {"0": "none", "1": "whole", "2": "part"}


def layout(opening: Opening, input_name: str) -> Layout:
    # Only codes are read. The 2023 rural-urban file's place names are not UTF-8.
    raw = open_file(
        replace(opening, expected=opening.expected | {*FIPS_NAMES, *SSA_NAMES, *RUCC_NAMES}, errors="replace")
    )
    names = {squashed(name): name for name in raw.header}
    keys = {
        ours: next((names[name] for name in theirs if name in names), "")
        for ours, theirs in (("county_fips", FIPS_NAMES), ("county_ssa", SSA_NAMES))
    }
    rules = columns(**{ours: theirs for ours, theirs in keys.items() if theirs})
    if {"attribute", "value"} <= names.keys():
        attribute = identifier(names["attribute"])
        rules |= columns(rucc=names["value"]) | expressions(year=rf"regexp_extract({attribute}, '\d{{4}}')")
        return Layout(raw, rules, where=f"{attribute} ILIKE 'RUCC%'")
    facts = [
        _fact(name, rucc=identifier(name), year=found[1])
        for key, name in names.items()
        if (found := re.fullmatch(r"rucc(\d{4})", key))
    ] + [
        _fact(name, shortage=decoded(identifier(name), SHORTAGES), shortage_kind=f"'{kind}'", year=f"20{found[1]}")
        for key, name in names.items()
        for kind, pattern in SHORTAGE_KINDS.items()
        if (found := re.fullmatch(rf"(?:{pattern})(\d\d)", key))
    ]
    if not facts or not keys["county_fips"]:
        return Layout(raw, rules, by_name=raw.header)
    return as_named(_unpivoted(raw, keys, facts))


def _fact(column: str, **values: str) -> tuple[str, str]:
    cells = (f"{name}: CAST({values.get(name, 'NULL')} AS VARCHAR)" for name in list(TYPES)[2:])
    return column, f"{{{', '.join(cells)}}}"


def _unpivoted(raw: RawTable, keys: dict[str, str], facts: list[tuple[str, str]]) -> RawTable:
    """A row per county and fact, under the number of the county's row."""
    needed = raw.keeping({*keys.values(), *(column for column, _ in facts)} - {""})
    counties = ", ".join(
        f"{identifier(theirs) if theirs else 'NULL::VARCHAR'} AS {ours}" for ours, theirs in keys.items()
    )
    relation = f"""(SELECT row_number, {counties}, unnest([{", ".join(fact for _, fact in facts)}], recursive := true)
        FROM ({needed.rows(is_numbered=True)}))"""
    return RawTable(relation, list(TYPES), list(TYPES), row_number="row_number")


VOCABULARY = Vocabulary(
    "counties", list(TYPES), required=[("county_fips",), ("rucc", "shortage", "county_ssa")], layout=layout
)


def read(reader: Reader, sources: list[Source], instruments: dict[str, Instrument]) -> list[str]:
    queries = []
    for source in sources:
        converted = convert(reader, source, reader.tables(source, VOCABULARY), _fields(source.missing))
        known = f"FROM {converted.table} WHERE county_fips IS NOT NULL"
        queries += [
            f"SELECT min(row) AS row, file, county_fips, county_ssa {known} AND county_ssa IS NOT NULL GROUP BY ALL",
            f"SELECT file, row, county_fips, rucc, year {known} AND rucc IS NOT NULL",
            f"SELECT file, row, county_fips, shortage_kind, shortage, year {known} AND shortage IS NOT NULL",
            converted.issues,
        ]
    return queries


def _fields(missing: list[str]) -> list[Field]:
    def one_of(name: str, options: tuple[str, ...], required_if: str = "FALSE") -> Field:
        value = f"CASE WHEN lower({name}) IN {options} THEN lower({name}) END"
        return Field(name, "text", [*missing, ".", "NA"], value, f"'not {' or '.join(options)}'", required_if)

    return [
        Field("person_id", "text"),
        county_field("county_fips", missing),
        county_field("county_ssa", missing),
        Field(
            "rucc",
            "number",
            missing,
            "CASE WHEN rucc BETWEEN 1 AND 9 AND rucc = round(rucc) THEN rucc END",
            "'not a code from 1 to 9'",
        ),
        one_of("shortage_kind", tuple(SHORTAGE_KINDS), required_if="shortage IS NOT NULL"),
        one_of("shortage", ("none", "part", "whole")),
        Field("year", "number", missing, "CASE WHEN year BETWEEN 1901 AND 2098 THEN year END", "'not a year'"),
    ]
