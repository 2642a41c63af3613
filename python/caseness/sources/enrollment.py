"""Reads cover, as spans. CMS's files have a row per person and year instead, which is turned into spans."""

from dataclasses import replace

from caseness.errors import UserError
from caseness.quoting import literal
from caseness.sources.conversion import Converted, convert
from caseness.sources.demographics import county_field, person_field, sex_field
from caseness.sources.fields import LAST_YEAR, Field, date_field, end_date_field
from caseness.sources.mapping import Vocabulary
from caseness.sources.tables import Reader, TextTable
from caseness.workspace.datasets import Source
from caseness.workspace.instruments import Instrument

TYPES = {
    "start_date": "DATE",
    "end_date": "DATE",
    "recorded_date": "DATE",
    "birth_date": "DATE",
    "sex": "TEXT",
    "race": "TEXT",
    "county_fips": "TEXT",
    "county_ssa": "TEXT",
    "death_date": "DATE",
}
PERSON = ["person_id", "birth_date", "age", "sex", "race", "county_fips", "county_ssa", "death_date"]
SPANS = Vocabulary("enrollment", [*PERSON, "start_date", "end_date"], [("person_id",), ("start_date",), ("end_date",)])
# `months` has a bit for each observable month, with January lowest.
YEARS = Vocabulary("enrollment", [*PERSON, "year", "months"], [("person_id",), ("year",), ("months",)])
# Each unbroken run of months in each of the 4,096 patterns: its bits are set, and the bit on each side is not.
RUNS = """(
    SELECT CAST(months AS SMALLINT) AS months, first_month, last_month
    FROM range(4096) AS patterns(months), range(1, 13) AS a(first_month), range(1, 13) AS b(last_month)
    WHERE first_month <= last_month
        AND (months << 1) & ((1 << (last_month + 2)) - (1 << (first_month - 1)))
            = (1 << (last_month + 1)) - (1 << first_month)
)"""


def read(reader: Reader, sources: list[Source], instruments: dict[str, Instrument]) -> list[str]:
    queries, deaths = [], []
    for source in sources:
        is_yearly = source.format is not None and source.query is None
        fields = [*_person_fields(source, is_yearly), *(_year_fields() if is_yearly else _span_fields(source))]
        tables = reader.tables(source, YEARS if is_yearly else SPANS)
        converted = convert(reader, source, tables, fields)
        if not source.format and "0" not in source.missing:
            _refuse_sex_as_a_flag(reader, tables, converted)
        queries += [
            f"""SELECT file, row, person_id, start_date, end_date, recorded_date, sex, race, county_fips, county_ssa,
                    coalesce(birth_date, recorded_date - to_years(CAST(floor(age) AS INTEGER))) AS birth_date,
                    death_date
                FROM ({_from_years(converted) if is_yearly else _from_spans(converted)})
                WHERE person_id IS NOT NULL AND recorded_date IS NOT NULL""",
            converted.issues,
        ]
        deaths.append(f"SELECT file, row, person_id, death_date::DATE AS death_date FROM {converted.table}")
    return [*queries, _select_death_conflicts(" UNION ALL ".join(deaths))] if deaths else []


def _select_death_conflicts(deaths: str) -> str:
    """Return an issue for each row of a person who has several dates of death. `core.people` chooses among them."""
    return f"""SELECT file, row, person_id, 'death_date' AS column_name, death_date::TEXT AS value,
            'one of several dates of death' AS problem
        FROM ({deaths}) WHERE person_id IS NOT NULL AND death_date IS NOT NULL
        QUALIFY min(death_date) OVER (PARTITION BY person_id) <> max(death_date) OVER (PARTITION BY person_id)"""


def _refuse_sex_as_a_flag(reader: Reader, tables: list[TextTable], converted: Converted) -> None:
    """Beside 1 and 2, a 0 is unknown. With no 2, it is one of the sexes, and nothing says which."""
    for table in [table for table in tables if "sex" in table.values]:
        woman = f"SELECT 1 FROM {converted.table} WHERE sex = 'female' AND file = {literal(table.file)} LIMIT 1"
        if reader.connection.execute(woman).fetchone():
            continue
        code = f"TRY_CAST({table.values['sex']} AS DOUBLE)"
        is_flag = f"SELECT bool_or({code} = 0) AND bool_or({code} = 1) FROM {table.relation}"
        if reader.connection.execute(is_flag).fetchall()[0][0]:
            raise UserError(
                f"{table.file}: `{table.labels['sex']}` has 0 and 1, where 1 for male and 2 for female are expected. "
                "Recode it under `columns` with `{sql: ...}`, or if 0 means unknown, list it under `missing`."
            )


def _from_spans(converted: Converted) -> str:
    """A span whose end cannot be read must not pass for one that is still open."""
    return f"""SELECT *, start_date AS recorded_date FROM {converted.table}
        WHERE issues IS NULL OR NOT list_contains(list_transform(issues, lambda issue: issue.field), 'end_date')"""


def _from_years(converted: Converted) -> str:
    return f"""SELECT *, make_date(year, 1, 1) AS recorded_date, make_date(year, first_month, 1) AS start_date,
            make_date(year + last_month // 12, last_month % 12 + 1, 1) - 1 AS end_date
        FROM {converted.table} LEFT JOIN {RUNS} USING (months)"""


def _person_fields(source: Source, is_yearly: bool) -> list[Field]:
    # A year written as 41 is parsed as 2041, and no one is covered before they are born.
    is_unborn = "year(birth_date) > " + ("2000 + year % 100" if is_yearly else "year(start_date)")
    birth_date = f"""CASE WHEN {is_unborn} AND NOT regexp_matches(text_birth_date, '\\d{{4}}')
        THEN birth_date - INTERVAL 100 YEAR WHEN year(birth_date) BETWEEN 1870 AND {LAST_YEAR} THEN birth_date END"""
    return [
        person_field(source),
        replace(date_field("birth_date", source.missing), value=birth_date),
        Field("age", "number", source.missing, "CASE WHEN age BETWEEN 0 AND 130 THEN age END", "'not an age'"),
        sex_field(source.missing),
        Field("race", "text", source.missing),
        county_field("county_fips", source.missing),
        county_field("county_ssa", source.missing),
        date_field("death_date", [*source.missing, "0", "00000000"]),
    ]


def _span_fields(source: Source) -> list[Field]:
    # Insurers write cover that has not ended as a date far ahead, such as 9999-12-31.
    return [
        date_field("start_date", source.missing, required_if="TRUE"),
        replace(end_date_field(source.missing), excused=f"year(end_date) > {LAST_YEAR}", is_open_ended=True),
    ]


def _year_fields() -> list[Field]:
    return [
        Field(
            "year",
            "number",
            # Older files give two digits. Medicare began in 1966.
            value=f"""CAST(CASE WHEN year BETWEEN 1966 AND {LAST_YEAR} THEN year
                WHEN year BETWEEN 66 AND 99 THEN year + 1900
                WHEN year BETWEEN 0 AND 65 THEN year + 2000 END AS SMALLINT)""",
            problem="'not a year'",
            required_if="TRUE",
        ),
        Field("months", "text", value="TRY_CAST(months AS SMALLINT)"),
    ]
