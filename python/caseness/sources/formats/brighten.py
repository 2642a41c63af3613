"""The Brighten trials' tables. Each is recognised by its columns, so one glob serves both inputs."""

from dataclasses import replace

from caseness.quoting import identifier
from caseness.sources.containers import open_file
from caseness.sources.containers.opening import Opening
from caseness.sources.dates import timestamp
from caseness.sources.formats.base import Layout, columns, expressions
from caseness.sources.formats.surveys import per_person
from caseness.sources.names import same_names
from caseness.sources.raw import RawTable

DETAILS = ("gender", "education", "working", "income_satisfaction", "marital_status", "race", "age", "study")
SCREENS = ("screen_1", "screen_2", "screen_3", "screen_4")


def _items(ours: str, theirs: str, count: int) -> dict[str, str]:
    return {f"{ours}_{item}": f"{theirs}_{item}" for item in range(1, count + 1)}


# By the column that only that table has.
ASSESSMENTS = {
    "baselinePHQ9date": {"date": "baselinePHQ9date", **_items("phq9", "phq9", 9)},
    # Item 6 appears to repeat item 7, so the total is read, with only the self-harm item.
    "sum_phq9": {"date": "phq9Date", "visit": "week", "phq9": "sum_phq9", "phq9_9": "phq9_9"},
    # The sum appears to include the eighth question, so the items are read.
    "gad7_1": {"date": "dt_response", **_items("gad7", "gad7", 7)},
    "sds_1": {"date": "dt_response", **_items("sheehan", "sds", 3)},
    "alc_1": {"date": "dt_response", **_items("auditc", "alc", 3)},
}
SIGNS = ("study_arm", "screen_1", *ASSESSMENTS)


def layout(opening: Opening, input_name: str) -> Layout:
    raw = open_file(replace(opening, expected=frozenset({"participant_id", *SIGNS})))
    table = next((sign for sign in SIGNS if same_names(sign, raw.header)), "")
    person = columns(person_id="participant_id")
    if input_name == "assessments" and table in ASSESSMENTS:
        return Layout(raw, person | columns(**ASSESSMENTS[table]))
    if input_name == "episodes" and table == "study_arm":
        details = [name for name in raw.header if same_names(name, DETAILS)]
        return Layout(raw, person | columns(start_date="startdate", treatment="study_arm"), by_name=details)
    if input_name == "episodes" and table == "screen_1":
        return _first_screening(raw)
    return Layout(raw, is_wanted=False)


def _first_screening(raw: RawTable) -> Layout:
    def own(name: str) -> str:
        return [*same_names(name, raw.header), name][0]

    def any_yes(*names: str) -> str:
        # Other text is passed on, to be set aside as a bad value.
        flags = "CASE WHEN lower({0}) IN ('1', '1.0', 'yes', 'true') THEN '1' "
        flags += "WHEN lower({0}) IN ('0', '0.0', 'no', 'false') THEN '0' WHEN lower({0}) <> 'na' THEN '?' || {0} END"
        return f"greatest({', '.join(flags.format(identifier(own(name))) for name in names)})"

    answered = timestamp(identifier(own("dt_response")), day_first=False, date_format=None)
    order = f"({answered}, {', '.join(identifier(own(name)) for name in SCREENS)})"
    earliest = {own(name): f"arg_min_null({identifier(own(name))}, {order})" for name in SCREENS}
    rules = columns(person_id="participant_id") | expressions(
        mania=any_yes(*SCREENS[:3]), psychosis=any_yes(SCREENS[3])
    )
    for name in ("mania", "psychosis"):
        rules[name].type = "number"
    return Layout(per_person(raw, own("participant_id"), earliest), rules)
