"""`as_of`, `safety_flags` and the top of the caseload page, on a small dataset per rule and with no study."""

import datetime
import re
import shutil

import pytest

from caseness.report.caseload import write_caseload
from caseness.warehouse.published import connect_published
from caseness.warehouse.summary import summary
from caseness.workspace.paths import Workspace
from helpers import built, rows, value

LAST_DATE = datetime.date(2024, 12, 16)
ITEMS = ",".join(f"phq9_{number}" for number in range(1, 10))


def get_date(days_after_last):
    return LAST_DATE + datetime.timedelta(days_after_last)


def build_scores(*extra_rows):
    """A client starts every 3 days, and attends weekly up to 5 times. The last record is on LAST_DATE."""
    visits = [(client, -3 * client + 7 * week) for client in range(60) for week in range(5)]
    lines = [f"c{client},{get_date(day)},12" for client, day in visits if day <= 0]
    return "\n".join(["person_id,date,phq9", *lines, *(f"{person},{get_date(day)},12" for person, day in extra_rows)])


def build_episodes(get_open_end):
    """Clients 0 to 9 are in treatment. The others were discharged two days after their last visit."""
    ends = [get_open_end(client) if client < 10 else get_date(-3 * client + 30) for client in range(60)]
    return "person_id,start_date,end_date\n" + "".join(f"c{n},{get_date(-3 * n)},{end}\n" for n, end in enumerate(ends))


def build_form(person, date, answer):
    return f"{person},{date},1,1,1,1,1,1,1,1,{answer}\n"


FORMS = f"person_id,date,{ITEMS}\n" + "".join(
    build_form(*form)
    for form in [
        ("open", "2024-02-05", 1),
        ("open", "2024-03-01", 3),
        ("open", "2024-03-01", 3),
        ("better", "2024-02-20", 2),
        ("better", "2024-03-01", 0),
        ("ended", "2024-02-27", 2),
        ("late", "2024-03-01", 3),
        ("long_ago", "2023-06-01", 1),
        ("stranger", "2024-02-28", 1),
        ("typo", "2024-02-10", 2),
        ("typo", "2042-02-17", 0),
        ("well", "2024-03-01", 0),
    ]
)
FILES = {
    "far.csv": build_scores(("c50", 90)),
    "near.csv": build_scores(("c50", 9)),
    "several.csv": build_scores(("c50", 20), ("c51", 45), ("new", 200)),
    "batch.csv": build_scores(*((f"c{client}", 365) for client in range(5))),
    "reopened.csv": build_scores(*((f"c{client}", 14) for client in range(8))),
    "on_schedule.csv": build_scores(("c0", 9)),
    "scores.csv": build_scores(),
    "planned.csv": build_episodes(lambda client: get_date(84 - 3 * client)),
    "one_planned.csv": build_episodes(lambda client: get_date(5) if client == 0 else ""),
    "soon.csv": build_episodes(lambda client: get_date(28 - 3 * client)),
    "small.csv": "person_id,date,phq9\n"
    + "".join(f"c{n},{get_date(-28 * month - n)},12\n" for n in range(10) for month in range(3))
    + f"c1,{get_date(90)},12\n",
    "discharged.csv": build_episodes(lambda client: get_date(2)),
    "shifted.csv": "person_id,date,phq9\n" + "".join(f"p{n},{2010 + 10 * n}-04-14,9\n" for n in range(8)),
    "forms.csv": FORMS,
    "referrals.csv": """
        person_id,start_date,end_date,therapist
        open,2024-02-05,,A
        better,2024-02-05,,B
        ended,2024-01-08,2024-02-28,A
        late,2024-01-08,2024-02-29,
        long_ago,2023-06-01,2023-07-01,A
        typo,2024-02-05,,B
        well,2024-02-05,,A
    """,
    "long.csv": """
        person_id,date,instrument,item,score
        silent,2024-01-01,phq9,9,2
        active,2024-03-01,phq9,9,0
        year,2024-02-15,phq9,9,0
        year,2023-02-28,phq9,9,1
    """,
    "caseness.yaml": """
        datasets:
          far: {assessments: far.csv}
          near: {assessments: near.csv}
          several: {assessments: several.csv}
          batch: {assessments: batch.csv}
          reopened: {assessments: reopened.csv}
          on_schedule: {assessments: on_schedule.csv}
          planned: {assessments: scores.csv, episodes: planned.csv}
          one_planned: {assessments: scores.csv, episodes: one_planned.csv}
          soon: {assessments: scores.csv, episodes: soon.csv}
          small: {assessments: small.csv}
          discharged: {assessments: scores.csv, episodes: discharged.csv}
          shifted: {assessments: shifted.csv}
          service: {assessments: forms.csv, episodes: referrals.csv}
          app: {assessments: long.csv}
    """,
}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return built(tmp_path_factory.mktemp("calendar"), FILES)


@pytest.mark.parametrize(
    ("dataset", "as_of_days", "issue_count", "open_count"),
    [
        ("far", 0, 1, 28),
        ("near", 0, 1, 28),
        ("several", 0, 3, 28),
        ("batch", 0, 5, 28),
        ("on_schedule", 0, 0, 28),
        ("reopened", 14, 0, 24),
        ("planned", 0, 0, 10),
        ("one_planned", 0, 0, 10),
        ("soon", 0, 0, 10),
        ("small", 0, 1, 10),
        ("discharged", 2, 0, 0),
    ],
)
def test_as_of_ignores_isolated_and_planned_dates(workspace, dataset, as_of_days, issue_count, open_count):
    condition = f"WHERE dataset = '{dataset}'"
    assert value(workspace, f"SELECT as_of FROM datasets {condition}") == get_date(as_of_days)
    assert value(workspace, f"SELECT count(*) FROM data_issues {condition}") == issue_count
    assert value(workspace, f"SELECT count(*) FROM episodes {condition} AND NOT is_finished") == open_count


def test_dates_shifted_by_person_are_all_kept(workspace):
    assert value(workspace, "SELECT count(*) FROM assessments WHERE dataset = 'shifted'") == 8


def test_safety_flags_has_every_answer_once(workspace):
    assert rows(workspace, "SELECT person_id, episode_id, answer, is_latest, episode_status FROM safety_flags") == [
        ("silent", "silent", 2, True, "idle"),
        ("year", "year", 1, False, "open"),
        ("better", "better", 2, False, "open"),
        ("ended", "ended", 2, True, "ended"),
        ("late", None, 3, True, "absent"),
        ("long_ago", "long_ago", 1, True, "ended"),
        ("open", "open", 1, False, "open"),
        ("open", "open", 3, True, "open"),
        ("stranger", None, 1, True, "absent"),
        ("typo", "typo", 2, True, "open"),
    ]


def test_data_without_a_self_harm_item_is_not_recorded(workspace):
    assert rows(workspace, "SELECT dataset FROM datasets WHERE has_self_harm_item") == [("app",), ("service",)]
    with connect_published(workspace) as connection:
        text = summary(connection, Workspace.at(workspace))
    assert re.search(r"(?m)^near: .*\n  self-harm answers: not recorded$", text)
    assert re.search(r"(?m)^service: .*\n  self-harm answers: 8 in safety_flags", text)


def write_page(workspace, path, where=()):
    with connect_published(workspace) as connection:
        write_caseload(connection, path, where)
    return path.read_text()


def get_flagged_people(page):
    return re.findall(r'<article class="flagged">\s*<div>\s*<p><strong>(.*?)<', page)


def test_caseload_page_leads_with_recent_answers_without_a_study(workspace, tmp_path):
    page = write_page(workspace, tmp_path / "all.html")
    assert get_flagged_people(page) == ["open", "late", "ended", "typo", "silent", "stranger", "year", "better"]
    assert "3 of 3 on PHQ-9 (nearly every day)" in page and "Earlier: 1 on 2024-02-05." in page
    assert "<code>safety_flags</code>: 1." in page and "In <code>near</code>, self-harm is not recorded" in page


def test_filtered_page_counts_the_answers_that_no_therapist_sees(workspace, tmp_path):
    page = " ".join(write_page(workspace, tmp_path / "a.html", ["therapist=A"]).split())
    assert get_flagged_people(page) == ["open", "ended"]
    assert "on no filtered page: 1." in page and "from people with none: 3." in page


def test_run_refreshes_or_deletes_every_caseload_page(workspace, tmp_path):
    inside, outside, unmarked = workspace / "caseload.html", tmp_path / "b.html", workspace / "old.html"
    write_page(workspace, inside)
    write_page(workspace, outside, ["therapist=B"])
    shutil.copy(inside, unmarked)
    unmarked.write_text(re.sub(r' data-options="[^"]*"', "", unmarked.read_text()))
    (workspace / "notes.html").write_text("mine")
    outside.chmod(0o640)
    for path in (inside, outside):
        path.write_text(path.read_text().replace("<strong>typo<", "<strong>stale<"))
    built(workspace)
    assert get_flagged_people(outside.read_text()) == ["typo", "better"] and outside.stat().st_mode & 0o777 == 0o640
    assert "typo" in get_flagged_people(inside.read_text())
    assert not unmarked.exists() and (workspace / "notes.html").read_text() == "mine"
