"""What each column must hold, as SQL that converts its text and spots a value that cannot be right."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from caseness.quoting import literal
from caseness.sources.numbers import NO_ANSWER, number

# A problem that a format leads us to expect, so that it is no sign of a file coded differently.
UNLINKED = "an id of all zeros, which links to no one"
# De-identified data such as MIMIC has its dates shifted into these years. In other data they are placeholders.
FIRST_SHIFTED_DATE, LAST_YEAR = "DATE '2099-01-01'", 2249


@dataclass(frozen=True)
class Field:
    """In the SQL below, `text_<name>` is a column's text, and `<name>` what `kind` parses it to."""

    name: str
    kind: Literal["id", "category", "text", "number", "date", "list"]  # a list of text is stored as it is
    missing: Sequence[str] = ()
    value: str = ""  # the value to keep, or NULL where it cannot be right; by default, the parsed one
    problem: str = "'cannot be read'"  # why text gave no value
    required_if: str = "FALSE"
    excused: str = "FALSE"  # where text gives no value, and yet is no fault
    hint: str = "If these mean no answer, list them under the source's `missing`."
    is_varied: bool = False  # if so, compressing it would cost more than reading it did
    min_sentinel: float | None = (
        None  # if set, a code such as 999 from this magnitude on is checked for being a sentinel
    )
    is_open_ended: bool = False  # if so, a placeholder date means "no end", and is not a bad value


def without_missing(text: str, field: Field) -> str:
    codes = [code.strip().lower() for code in field.missing]
    if field.kind in ("number", "date"):
        codes += NO_ANSWER
    if not codes:
        return text
    codes += [f"{code}.0" for code in codes if code.lstrip("-").isdigit()]
    # Most cells start with a digit, and are spared `lower`.
    numeric = "".join(f" AND {text} <> {literal(code)}" for code in codes if code[:1].isdigit())
    is_quick = "FALSE" if any(c[:1].isdigit() and c != c.upper() for c in codes) else f"{text} >= '0' AND {text} < ':'"
    return f"""CASE WHEN {is_quick}{numeric} THEN {text}
        WHEN {text} IS NOT NULL AND lower({text}) NOT IN ({", ".join(map(literal, codes))}) THEN {text} END"""


def clean_id(text: str) -> str:
    """Undo what spreadsheets and web pages do to an id: `1017.0`, a leading apostrophe, and no-break spaces."""
    return rf"""CASE WHEN suffix({text}, '.0') THEN regexp_replace({text}, '^(\d+)\.0$', '\1')
        WHEN prefix({text}, chr(39)) THEN regexp_replace({text}, '^.(\d+)$', '\1')
        WHEN contains({text}, chr(160)) THEN replace({text}, chr(160), ' ') ELSE {text} END"""


def is_number(text: str) -> str:
    return f"({number(text)} IS NOT NULL OR {number(text, has_decimal_comma=True)} IS NOT NULL)"


def id_field(name: str, required_if: str = "FALSE") -> Field:
    # A spreadsheet rounds a long id to 1.23457E+11, which would merge different people.
    rounded = rf"contains({name}, '+') AND regexp_full_match({name}, '\d([.,]\d+)?[eE]\+\d+')"
    is_total = f"{name} IN ('Total', 'TOTAL', 'total', 'Totals', 'Grand Total', 'Grand total')"
    return Field(
        name,
        "id",
        value=f"CASE WHEN NOT ({rounded} OR {is_total}) THEN {name} END",
        problem=f"CASE WHEN {is_total} THEN 'a row of totals' ELSE 'an id that a spreadsheet has rounded' END",
        required_if=required_if,
        hint="Export the file again, with the ids as text on every row.",
    )


def date_field(name: str, missing: Sequence[str], required_if: str = "FALSE") -> Field:
    # A count of days this low is more likely R's or Stata's, from 1970 or 1960, than a spreadsheet's from 1900.
    is_low_count = f"TRY_CAST(text_{name} AS DOUBLE) < 30000"
    return Field(
        name,
        "date",
        missing,
        value=f"""CASE WHEN {name} >= DATE '1983-01-01' AND {name} < DATE '{LAST_YEAR + 1}-01-01' THEN {name}
            WHEN year({name}) BETWEEN 1901 AND 1982 AND ({is_low_count}) IS NOT TRUE THEN {name} END""",
        problem="'not a date'",
        required_if=required_if,
        hint="Set the source's `date_format`, or list codes that mean no date under `missing`.",
    )


def end_date_field(missing: Sequence[str]) -> Field:
    field = date_field("end_date", missing)
    return replace(
        field,
        value=f"CASE WHEN end_date::DATE < start_date::DATE THEN NULL ELSE {field.value} END",
        problem="CASE WHEN end_date < start_date THEN 'before start_date' ELSE 'not a date' END",
    )


def record_fields(missing: Sequence[str], is_record: str, columns: set[str]) -> list[Field]:
    """Who and when, for assessments and interactions."""
    # Codes such as 7 and 9 are meant for answers; as days they are real.
    not_days = [code for code in missing if not code.isdigit()]
    undated = f"{is_record} AND text_date IS NULL AND text_day IS NULL"
    return [
        id_field("person_id", is_record),
        id_field("episode_id"),
        date_field("date", missing, undated if "date" in columns else "FALSE"),
        Field(
            "day",
            "number",
            not_days,
            value="CASE WHEN abs(day) <= 36500 THEN day END",
            problem="'not a number of days'",
            min_sentinel=777,
            required_if="FALSE" if "date" in columns else undated,
        ),
    ]


IS_PLACEABLE = (
    "person_id IS NOT NULL AND (episode_id IS NOT NULL OR NOT has_episode_id) AND (date IS NOT NULL OR day IS NOT NULL)"
)
# Midnight exactly is how a date without a time is stored, so it counts as no time.
RECORD_COLUMNS = """file, row, person_id, episode_id, CAST(date AS DATE) AS date, floor(day) AS day,
    nullif(coalesce(epoch(CAST(date AS TIME)) / 86400, day - floor(day)), 0) AS time_of_day"""
RECORD_TYPES = {"episode_id": "TEXT", "date": "DATE", "day": "INT", "time_of_day": "DOUBLE"}
