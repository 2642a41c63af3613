"""REDCap's export of raw data or of labels: a row per record and event, and further rows for repeats."""

from dataclasses import replace

from caseness.quoting import identifier
from caseness.sources.containers import open_file
from caseness.sources.containers.opening import Opening
from caseness.sources.formats.base import Layout, columns, columns_found
from caseness.sources.formats.surveys import find_baseline_columns, per_person
from caseness.sources.names import same_names
from caseness.sources.raw import RawTable

OWN_COLUMNS = ("redcap_event_name", "redcap_repeat_instrument", "redcap_repeat_instance", "redcap_data_access_group")
BASELINE_EVENT = "(?i)baseline|screen|enrol|consent|random|intake|(^|[_ ])pre([_ -]|$)"
# What a label export calls REDCap's own columns. The last two come once for each form.
LABELS = {
    **dict(zip(("Event Name", "Repeat Instrument", "Repeat Instance", "Data Access Group"), OWN_COLUMNS, strict=True)),
    "Survey Identifier": "redcap_survey_identifier",
    "Survey Timestamp": "form_{}_timestamp",
    "Complete?": "form_{}_complete",
}


def layout(opening: Opening, input_name: str) -> Layout:
    raw = open_file(replace(opening, expected=opening.expected | {"record_id", *OWN_COLUMNS}))
    raw = replace(raw, names=[LABELS[n].format(i) if n in LABELS else n for i, n in enumerate(raw.names)])
    # A project may rename its record id, which still comes first.
    record = [*same_names("record_id", raw.header), *raw.header][0]
    others = [name for name in raw.header if name != record]
    fields = [name for name in others if not same_names(name, OWN_COLUMNS)]
    if input_name == "assessments":
        answers = [name for name in fields if not name.lower().endswith("_complete")]  # a form's status is no score
        events = columns_found(others, visit="redcap_event_name")
        return Layout(raw, columns(person_id=record) | events, by_name=answers)
    raw = _merge_checkboxes(raw, record, fields)
    answers = [n for n in fields if not n.lower().endswith(("_complete", "_timestamp"))]
    sites = columns_found(others, site="redcap_data_access_group")
    visit = "NULL"
    if event_columns := same_names("redcap_event_name", others):  # a record's events come in order
        event = identifier(event_columns[0])
        first_row = f"min(row_number) OVER (PARTITION BY {identifier(record)}, {event})"
        visit = f"CASE WHEN NOT regexp_matches({event}, '{BASELINE_EVENT}') THEN {first_row} END"
    by_name = find_baseline_columns(opening, raw, record, answers, visit)
    return Layout(raw, columns(person_id=record) | sites, by_name=by_name)


def _is_checkbox(name: str) -> bool:
    return "___" in name or "(choice=" in name


def _parse_checkbox(cell: str) -> str:
    return f"""CASE WHEN lower({cell}) IN ('1', '1.0', 'checked') THEN '1'
        WHEN lower({cell}) IN ('0', '0.0', 'unchecked') THEN '0' ELSE {cell} END"""


def _merge_checkboxes(raw: RawTable, record: str, fields: list[str]) -> RawTable:
    """A box is 1 if it is ticked on any of the record's rows, and otherwise 0 if its form was opened.

    For a form that was never opened, REDCap exports each box as 0, the status as incomplete, and nothing else.
    """
    cells = dict(zip(map(str.strip, raw.names), raw.cells, strict=True))
    is_opened: dict[str, str] = {}  # by the name of a derived column
    conditions: dict[str, str] = {}  # by checkbox
    form: list[str] = []
    for name in fields:
        if name.lower().endswith("_complete"):
            if boxes := list(filter(_is_checkbox, form)):
                marks = ", ".join(cells[own] for own in [*boxes, name])
                values = ", ".join(["''", *(cells[own] for own in form if not _is_checkbox(own))])
                is_marked = f"NOT regexp_full_match(concat({marks}), '(?i)([0. ]|unchecked|incomplete)*')"
                is_opened[f"{name}: opened"] = f"({is_marked} OR trim(concat({values})) <> '')"
                conditions |= dict.fromkeys(boxes, identifier(f"{name}: opened"))
            form = []
        elif not (name.lower().endswith("_timestamp") or name == "redcap_survey_identifier"):
            form.append(name)
    aggregates = {
        name: f"max(CASE WHEN {conditions.get(name, 'TRUE')} THEN {_parse_checkbox(identifier(name))} END)"
        for name in filter(_is_checkbox, fields)
    }
    return replace(per_person(replace(raw, derived=is_opened), record, aggregates), derived={})
