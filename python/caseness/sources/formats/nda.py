"""The NIMH Data Archive's structures, as submitted or as downloaded."""

from dataclasses import replace

from caseness.errors import UserError
from caseness.quoting import identifier
from caseness.sources.containers import open_file
from caseness.sources.containers.opening import Opening
from caseness.sources.formats.base import Layout, columns, expressions
from caseness.sources.formats.surveys import find_baseline_columns, per_person
from caseness.sources.names import same_names

COMMON = ("subjectkey", "src_subject_id", "interview_date", "interview_age")


def layout(opening: Opening, input_name: str) -> Layout:
    raw = open_file(replace(opening, expected=opening.expected | set(COMMON)))
    own = {name: found[0] for name in COMMON if (found := same_names(name, raw.header))}
    if "subjectkey" not in own:
        raise UserError(f"{opening.file} has no `subjectkey`, so it is not an NDA structure.")
    person = own["subjectkey"]
    # A download describes each column in a second header row, which has words for an id and for a date.
    is_data = f"NOT contains(trim({raw.cell(person)}), ' ')"
    if date := own.get("interview_date"):
        is_data += f" OR regexp_matches({raw.cell(date)}, '^\\s*\\d')"
    raw = replace(
        raw,
        cells=[f"CASE WHEN trim({cell}) NOT IN ('-9', '-9.0') THEN {cell} END" for cell in raw.cells],
        is_data=f"coalesce({is_data}, TRUE)",
        is_month_first=True,
    )
    others = [name for name in raw.header if name not in own.values()]
    if input_name == "assessments":
        return Layout(raw, columns(person_id=person, date="interview_date"), by_name=others)
    rules = columns(person_id=person)
    if months := own.get("interview_age"):
        raw = per_person(raw, person, {months: f"min(TRY_CAST({identifier(months)} AS DOUBLE))"})
        rules |= expressions(age=f"round(CAST({identifier(months)} AS DOUBLE) / 12, 2)")
    details = [name for name in others if not name.lower().endswith("_id")]  # the archive's own keys
    visit = f"try_strptime({identifier(date)}, ['%m/%d/%Y', '%Y-%m-%d'])" if date else "NULL"
    return Layout(raw, rules, by_name=find_baseline_columns(opening, raw, person, details, visit))
