"""Reads claims, with each row's diagnosis codes as one list."""

import re
from dataclasses import replace

from caseness.errors import UserError
from caseness.quoting import literal
from caseness.sources.conversion import convert
from caseness.sources.demographics import county_field, person_field, sex_field
from caseness.sources.fields import Field, date_field
from caseness.sources.formats.medicare import AGE_BANDS
from caseness.sources.mapping import Vocabulary
from caseness.sources.names import squashed
from caseness.sources.numbers import NO_ANSWER
from caseness.sources.tables import Reader, TextTable
from caseness.workspace.datasets import Source
from caseness.workspace.instruments import Instrument

TYPES = {
    "date": "DATE",
    "claim_id": "TEXT",
    "icd_version": "INT",
    "diagnoses": "TEXT",
    "setting": "TEXT",
    "utilization_days": "DOUBLE",
    "age_band": "TEXT",
    "sex": "TEXT",
    "race": "TEXT",
    "county_ssa": "TEXT",
}
DIAGNOSES = ("diagnosis", *(f"diagnosis_{position}" for position in range(1, 101)))
PLAIN = ["person_id", "date", "claim_id", "icd_version", "setting", "utilization_days", *DIAGNOSES]
LIKE_A_DIAGNOSIS = r"(principal|primary|main|secondary|other)(diagnosis|dx)(code)?\d*|diagnosis(code)?\d+"
# Lists as databases and programs print them, and a spreadsheet's ="0311".
WRAPPING = r"""[][{}()"'=]"""
FROM_LDS = ["age_band", "sex", "race", "county_ssa"]


def read(reader: Reader, sources: list[Source], instruments: dict[str, Instrument]) -> list[str]:
    queries = []
    for source in sources:
        is_lds = source.format == "cms_lds"
        vocabulary = Vocabulary("claims", PLAIN + FROM_LDS * is_lds, [("person_id",), ("date",), DIAGNOSES])
        tables = [_with_diagnoses(table) for table in reader.tables(source, vocabulary)]
        fields = _fields(source) + (_demographics(source) if is_lds and not reader.has_enrollment else [])
        converted = convert(reader, source, tables, fields)
        queries += [
            f"""SELECT file, row, {", ".join(field.name for field in fields)} FROM {converted.table}
                WHERE person_id IS NOT NULL AND date IS NOT NULL""",
            converted.issues,
        ]
    return queries


def _with_diagnoses(table: TextTable) -> TextTable:
    if past := [name for name in table.unread if re.fullmatch(LIKE_A_DIAGNOSIS, squashed(name))]:
        raise UserError(
            f"{table.file}: `{past[0]}` would not be read. Number the columns `{DIAGNOSES[1]}` to "
            f"`{DIAGNOSES[-1]}`, or say which to use under the source's `columns`."
        )
    codes = [table.values[name] for name in DIAGNOSES if name in table.values]
    joined = f"concat_ws(' ', {', '.join(codes)})" if len(codes) > 1 else codes[0]
    return replace(table, values={**table.values, "diagnoses": joined})


def _fields(source: Source) -> list[Field]:
    no_codes = (re.sub(WRAPPING, "", code).upper().replace(".", "") for code in [*NO_ANSWER, *source.missing])
    no_code = ", ".join(map(literal, no_codes))
    # A slash parts codes only after a digit, so that N/A stays whole.
    bare = f"regexp_replace(diagnoses, {literal(WRAPPING)}, ' ', 'g')"
    parted = rf"regexp_replace({bare}, '(\d[A-Za-z]{{0,3}})[/^~+&:]', '\1 ', 'g')"
    each = rf"regexp_split_to_array(upper(replace({parted}, '.', '')), '[\s\p{{Z}},;|]+')"
    is_tidy = (
        "FALSE" if source.missing else r"regexp_full_match(diagnoses, '[A-Z0-9]\d[A-Z0-9]+( [A-Z0-9]\d[A-Z0-9]+)*')"
    )
    # No code has under three digits before its dot, or over three.
    was_a_number = r"regexp_matches(diagnoses, '(^| )(\d\d?\.\d+|[1-9]\d?|\d{4,5}\.0)( |$)')"
    version = r"regexp_extract(icd_version, '(?i)^(?:icd)?\W?(0?9|10|0)(?:\W?cm|\.0)?$', 1)"
    return [
        person_field(source),
        date_field("date", source.missing, required_if="TRUE"),
        Field("claim_id", "id", is_varied=True),
        Field(
            "icd_version",
            "text",
            [*source.missing, *NO_ANSWER],
            # CMS writes ICD-10 as 0.
            value=f"""CASE icd_version WHEN '9' THEN 9 WHEN '10' THEN 10 WHEN '0' THEN 10
                ELSE CASE {version} WHEN '9' THEN 9 WHEN '09' THEN 9 WHEN '10' THEN 10 WHEN '0' THEN 10 END END""",
            problem="'not 9 or 10'",
        ),
        Field(
            "diagnoses",
            "text",
            value=f"""CASE WHEN {is_tidy} THEN diagnoses WHEN {was_a_number} THEN NULL
                ELSE nullif(array_to_string(list_filter({each}, lambda code: code NOT IN ({no_code})), ' '), '') END""",
            excused=f"NOT {was_a_number}",
            problem="'a code that was saved as a number'",
            hint="Such codes have lost their zeros: 0311 and 311 are different. Export them again as text.",
            is_varied=True,
        ),
        Field("setting", "text", source.missing),
        Field(
            "utilization_days",
            "number",
            source.missing,
            value="CASE WHEN utilization_days BETWEEN 0 AND 36500 THEN utilization_days END",
            problem="'not a number of days'",
            min_sentinel=777,
        ),
    ]


def _demographics(source: Source) -> list[Field]:
    bands = tuple(band for band in AGE_BANDS.values() if band)
    return [
        Field(
            "age_band", "text", value=f"CASE WHEN age_band IN {bands} THEN age_band END", problem="'not an age band'"
        ),
        sex_field(source.missing),
        Field("race", "text"),
        county_field("county_ssa", source.missing),
    ]
