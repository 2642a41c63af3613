"""Fields that claims, enrolment and county files share."""

from collections.abc import Sequence
from dataclasses import replace

from caseness.sources.fields import UNLINKED, Field, id_field
from caseness.workspace.datasets import Source

UNKNOWN_SEXES = ("u", "unk", "unknown", "o", "other", "x", "nr", "not reported", "na", "n/a", "null", "0")


def person_field(source: Source) -> Field:
    field = id_field("person_id", required_if="TRUE")
    if source.format != "cms_lds":
        return field
    is_zeros = "person_id < '1' AND regexp_full_match(person_id, '0+')"
    return replace(
        field,
        value=f"CASE WHEN {is_zeros} THEN NULL ELSE {field.value} END",
        problem=f"CASE WHEN {is_zeros} THEN '{UNLINKED}' ELSE {field.problem} END",
    )


def sex_field(missing: Sequence[str]) -> Field:
    return Field(
        "sex",
        "text",
        missing,
        value="""CASE WHEN sex = 'female' OR sex = 'male' THEN sex
            WHEN lower(sex) IN ('m', 'male', 'man', '1', '1.0') THEN 'male'
            WHEN lower(sex) IN ('f', 'female', 'woman', '2', '2.0') THEN 'female' END""",
        excused=f"lower(sex) IN {UNKNOWN_SEXES}",
        problem="'not male or female'",
        hint="Recode it under `columns` with `{sql: ...}`, or list codes for unknown under `missing`.",
    )


def county_field(name: str, missing: Sequence[str], required_if: str = "FALSE") -> Field:
    """Five digits, with the leading zero that a spreadsheet drops. County 999 of any state is unknown."""
    is_unknown = f"(suffix({name}, '999') OR {name} = '00000' OR {name} = '0')"
    return Field(
        name,
        "id",
        [*missing, "na", "n/a", "null", "."],
        value=f"""CASE WHEN {is_unknown} THEN NULL WHEN regexp_full_match({name}, '\\d{{5}}') THEN {name}
            WHEN regexp_full_match({name}, '\\d{{4}}') THEN '0' || {name} END""",
        excused=is_unknown,
        problem="'not a five-digit county code'",
        required_if=required_if,
        hint="A county code is the state's two digits and then the county's three.",
    )
