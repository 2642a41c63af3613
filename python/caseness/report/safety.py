"""The self-harm answers that lead the caseload page."""

from dataclasses import dataclass

from caseness.report.tables import Row, Tables, grouped
from caseness.report.words import named

RECENT_DAYS = 90
STATUS_LABELS = {"open": "Open", "ended": "Ended", "idle": "Idle", "absent": "No episode"}
PHQ9_ANSWERS = {1: "several days", 2: "more than half the days", 3: "nearly every day"}


@dataclass(frozen=True)
class FlaggedPerson:
    dataset: str
    person_id: str | None
    latest: Row  # their latest row of `safety_flags`
    earlier: list[Row]  # the others, latest first

    @property
    def status(self) -> str:
        return STATUS_LABELS[self.latest.episode_status]


@dataclass(frozen=True)
class SafetyList:
    people: list[FlaggedPerson]
    older_count: int  # people whose flags are all older than RECENT_DAYS
    unassigned_count: int  # people with a recent flag and no episode, whom no filter can match
    unrecorded_datasets: list[str]
    is_recorded: bool


def build_safety_list(tables: Tables, baseline_condition: str | None) -> SafetyList:
    """Return the people with a recent flag who have an episode that meets `baseline_condition`, or all of them."""
    people = "(SELECT DISTINCT dataset, person_id, TRUE AS {} FROM baselines WHERE {})"
    flags = tables.rows(
        f"""SELECT flags.*, as_of - date AS days_ago, has_episode, is_match,
                coalesce(as_of - date <= {RECENT_DAYS}, is_latest) OR is_date_doubtful
                    OR (is_latest AND is_in_treatment IS TRUE) AS is_recent
            FROM safety_flags AS flags
            JOIN datasets USING (dataset)
            LEFT JOIN {people.format("has_episode", "TRUE")} USING (dataset, person_id)
            LEFT JOIN (SELECT DISTINCT dataset, person_id, TRUE AS is_in_treatment FROM episodes WHERE NOT is_finished)
                USING (dataset, person_id)
            LEFT JOIN {people.format("is_match", baseline_condition or "TRUE")} USING (dataset, person_id)
            ORDER BY is_latest OR is_date_doubtful DESC, date DESC NULLS FIRST, day DESC, answer DESC, dataset,
                person_id, file, "row" """
    )
    for flag in flags:
        flag.person_key = flag.person_id or (flag.file, flag.row)
        flag.is_current = flag.is_latest or flag.is_date_doubtful
        flag.level, flag.when = _describe_level(flag), _describe_date(flag)
    listed, older_count, unassigned_count = [], 0, 0
    for (dataset, _), (latest, *earlier) in grouped(flags, "dataset", "person_key").items():
        is_recent = any(flag.is_recent for flag in [latest, *earlier])
        if baseline_condition and not latest.is_match:
            unassigned_count += is_recent and not latest.has_episode
        elif is_recent:
            listed.append(FlaggedPerson(dataset, latest.person_id, latest, earlier))
        else:
            older_count += 1
    listed.sort(key=lambda person: (not person.latest.is_current, -person.latest.answer / person.latest.max_answer))
    with_forms = {row.dataset for row in tables.rows("SELECT DISTINCT dataset FROM episodes")}
    recorded = {name for name, dataset in tables.datasets.items() if dataset.has_self_harm_item}
    return SafetyList(listed, older_count, unassigned_count, sorted(with_forms - recorded), bool(recorded))


def _describe_level(flag: Row) -> str:
    words = PHQ9_ANSWERS.get(flag.answer) if flag.instrument == "phq9" and flag.min_answer == 0 else None
    return f"{flag.answer:g} of {flag.max_answer:g} on {named(flag.instrument)}" + (f" ({words})" if words else "")


def _describe_date(flag: Row) -> str:
    if flag.date:
        return str(flag.date)
    return "no usable date" if flag.day is None else f"day {flag.day}"
