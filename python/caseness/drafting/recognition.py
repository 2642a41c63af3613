"""Decides what each file is: a known layout, a reference file, or a table to be judged by its columns."""

import re
from dataclasses import replace
from typing import Any

from caseness.drafting.draft import DraftSource, Finding, Line, guess
from caseness.drafting.samples import JSON_TYPES, MAX_SAMPLED_FILES, is_text, sampled
from caseness.drafting.tables import Table, draft_table
from caseness.errors import UserError
from caseness.quoting import identifier
from caseness.sources import counties, icd_mappings
from caseness.sources.coding import instrument_codes
from caseness.sources.containers import open_file
from caseness.sources.containers.opening import Opening
from caseness.sources.formats import LAYOUTS, brighten, cms_lds, cms_synpuf
from caseness.sources.mapping import column_rules
from caseness.sources.names import squashed
from caseness.sources.raw import RawTable
from caseness.workspace.datasets import Source
from caseness.workspace.instruments import Instrument

ABOUT_PEOPLE = frozenset(
    {"id", "personid", "participantid", "patientid", "clientid", "subjectid", "recordid", "memberid", "patient"}
    | {"subjectkey", "responseid", "dsysrtky", "desysortkey", "desynpufid"}
    | {"date", "day", "phq9", "gad7", "phq91", "age", "sex"}
)
# Names that tell a header from a title above it.
LIKELY_NAMES = ABOUT_PEOPLE | {"fips", "rucc2013", "v1", "v2", "v3", "v4"}
SURVEY_SIGNS = {
    "redcap": [{"redcapeventname"}, {"redcaprepeatinstance"}, {"redcapdataaccessgroup"}],
    "qualtrics": [{"responseid", "enddate"}, {"v1", "v10", "locationaccuracy"}],
    "nda": [{"subjectkey", "interviewdate"}],
}
CLAIMS_FAMILY = "medicare"  # reference files join whichever dataset has claims


def known_layout(opening: Opening, head: Opening | None) -> Finding | None:
    """A file that needs no `columns`. `head` is None if its text cannot be decoded."""
    if opening.path.suffix.lower() in JSON_TYPES or opening.path.name.endswith(".ndjson.gz"):
        return _fhir(opening)
    if head is None:
        return _counties(opening)
    if is_text(opening.file):
        with head.text() as text:
            if icd_mappings.LINE.fullmatch(text.readline().upper()):
                return _finding(opening, None, "icd_mappings")
    header = header_of(head)
    names = {squashed(name) for name in header}
    if "desynpufid" in names:
        inputs = [name for name, sign in cms_synpuf.SIGNS.items() if squashed(sign) in names]
        return _finding(opening, "cms_synpuf", *inputs) if inputs else None
    if names & {"dsysrtky", "desysortkey"} or (header and header[0].isdigit()):
        return _lds(head)
    if "participantid" in names and names & {"studyarm", "sumphq9", "baselinephq9date", "dtresponse"}:
        return _brighten(head)
    return _counties(opening) if names & set(counties.FIPS_NAMES) and not names & ABOUT_PEOPLE else None


def header_of(opening: Opening) -> list[str]:
    return open_file(replace(opening, expected=LIKELY_NAMES)).header


def _finding(opening: Opening, layout: str | None, *inputs: str, family: str = CLAIMS_FAMILY) -> Finding:
    settings = [Line("format", layout)] if layout else []
    return Finding([DraftSource(name, [opening.file], list(settings)) for name in inputs], family)


def _fhir(opening: Opening) -> Finding | None:
    with opening.text() as text:
        kinds = re.findall(r'"resourceType"\s*:\s*"(\w+)"', text.read(2**20))
    inputs = ["episodes"] * ("Patient" in kinds) + ["assessments"] * bool(
        {"Observation", "QuestionnaireResponse"} & {*kinds}
    )
    found = _finding(opening, "fhir", *inputs, family="fhir")
    if "assessments" in inputs:
        rows = _rows(opening, LAYOUTS["fhir"](opening, "assessments").raw, "instrument", "person_id", "date")
        codes = instrument_codes()
        found.sittings = {(codes[code][0], who, (when or "")[:10]) for code, who, when in rows if code in codes}
    found.predictors = ["sex"] * ("episodes" in inputs)
    return found if inputs else None


def _brighten(head: Opening) -> Finding | None:
    layouts = {name: brighten.layout(head, name) for name in ("episodes", "assessments")}
    found = _finding(head, "brighten", *(name for name in layouts if layouts[name].is_wanted), family="brighten")
    found.predictors = ["treatment", "age", "gender"] if "treatment" in layouts["episodes"].rules else []
    if "phq9_9" in (rules := layouts["assessments"].rules):
        rows = _rows(head, layouts["assessments"].raw, "participant_id", rules["date"].column or "")
        found.sittings = {("phq9", who, when) for who, when in rows}
    return found if found.sources else None


def _rows(opening: Opening, raw: RawTable, *names: str) -> list[tuple[Any, ...]]:
    query = f"SELECT DISTINCT {', '.join(map(identifier, names))} FROM ({raw.rows(is_numbered=False)})"
    return opening.connection.execute(query).fetchall()


def _lds(head: Opening) -> Finding | None:
    for name in cms_lds.SETTINGS:
        try:
            cms_lds.layout(head, name)
        except UserError:
            continue
        found = _finding(head, "cms_lds", name)
        if header_of(head)[0].isdigit():
            found.sources[0].settings = [Line("format", "cms_lds", guess("from the number of columns"))]
        return found
    return None


def _counties(opening: Opening) -> Finding | None:
    try:
        layout = counties.layout(opening, "counties")
        column_rules(opening.file, layout, Source(files=[opening.file]), counties.VOCABULARY)
    except UserError:
        return None
    return _finding(opening, None, "counties")


def by_its_columns(heads: list[Opening], instruments: dict[str, Instrument]) -> Finding | None:
    """For files that have one header."""
    names = {squashed(name) for name in header_of(heads[0])}
    survey = next((name for name, options in SURVEY_SIGNS.items() if any(signs <= names for signs in options)), None)
    expected = frozenset() if survey else LIKELY_NAMES
    layouts = [LAYOUTS[survey](replace(head, expected=expected), "assessments") for head in heads[:MAX_SAMPLED_FILES]]
    by_format = {name: rule.column for name, rule in layouts[0].rules.items() if rule.column}
    tables = [layout.raw.keeping({*layout.by_name, *by_format.values()}) for layout in layouts]
    sample = sampled(heads[0], tables, [head.file for head in heads])
    return draft_table(Table(sample, instruments, [Line("format", survey)] if survey else [], by_format))
