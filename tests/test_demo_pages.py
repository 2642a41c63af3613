"""The demo's report and caseload in a browser, and what the plain words may claim."""

import html
import re
import shutil

import duckdb
import pytest

from browser import chromium, opened
from caseness.database import OFFLINE
from caseness.export import write_export
from caseness.export.findings import EFFECTS
from caseness.export.sheets import Source
from caseness.report import write_report
from caseness.report.blocks import NOT_DRAWN
from caseness.report.caseload import write_caseload
from caseness.report.opening import opening, short_verdict
from caseness.report.study import Study
from caseness.report.tables import Tables
from caseness.results.rules import RULES
from caseness.warehouse.published import connect_published
from cell_readers import model_export, model_report
from exports import read_export
from helpers import rows, value

WEIGHTED_STUDIES = ["alzheimers", "prognosis"]
COMMON = [
    "Participant flow",
    "At baseline",
    "Missing at baseline",
    "ROC curve",
    "Calibration",
    "Net benefit",
    "TRIPOD+AI",
]
OWN = {
    "forecast": [
        "AUC by review",
        "The paper's models by review",
        "Mean scores",
        "Final change",
        "Time to",
        "From a first PHQ-9",
        "How often the band held",
    ],
    "response_rule": ["The rule as a tree", "The best candidate at each step", "Imputed values"],
    "three_way": ["The elbow", "Every predictor's rank", "The ratio of the two chances", "How the calls did"],
    "prognostic_index": ["Event rate by quarter", "Funnel plot", "Weights"],
    "progression": ["Weights", "Balance", "Confusion matrices", "With and without the diagnosis"],
}


@pytest.fixture(scope="module")
def pages(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    with connect_published(demo) as connection:
        write_report(connection, folder / "report.html")
        write_caseload(connection, folder / "caseload.html")
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def copy(demo, tmp_path_factory):
    path = shutil.copyfile(demo / "published.duckdb", tmp_path_factory.mktemp("copy") / "published.duckdb")
    with duckdb.connect(path, config=OFFLINE) as connection:
        yield connection


@pytest.fixture
def editable(copy):
    yield copy.begin()
    copy.rollback()


def fits_the_screen(page):
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_the_report_in_a_browser(demo, pages, browser):
    with opened(browser, pages / "report.html") as page:
        fits_the_screen(page)
        text = page.text_content("body")
        assert NOT_DRAWN not in text and not re.search(r"\b(None|nan|inf)\b|`|<code>", text)
        assert not set(re.findall(r"[\w-]*\d{5}[\w-]*", text)) & {
            id for (id,) in rows(demo, "SELECT person_id FROM cohort")
        }
        for study, method, protocol in rows(demo, "SELECT study, method, protocol FROM studies"):
            section = page.locator(f"#study-{study}")
            captions = section.locator("figcaption, summary").all_text_contents()
            for title in COMMON + OWN[method]:
                assert any(caption.startswith(title) for caption in captions), (study, title)
            assert all("Simulated data" in caption for caption in captions)
            assert all(("As published" in caption) == (protocol == "as_published") for caption in captions)
            kinds = value(demo, f"SELECT count(DISTINCT caution) FROM cautions WHERE study = '{study}'")
            assert section.locator(".caution").count() == kinds
            assert section.locator("details:has-text('TRIPOD+AI') tbody tr").count() == 52
        assert page.locator("figcaption:has-text('Diagnosis and death')").count() > 0
        page.click("nav a[href='#data-quality']")
        assert page.evaluate("document.querySelector(':target').id") == "data-quality"


def test_the_caseload_in_a_browser(demo, pages, browser):
    expected = rows(
        demo,
        """SELECT CASE WHEN has_self_harm_flag THEN 0
                WHEN is_off_track OR band_position = 'worse' OR reliably_worse_on IS NOT NULL THEN 1
                WHEN withheld_reason = 'outcome_due' AND observed = 0 THEN 1 ELSE 2 END, withheld_reason, latest_score
            FROM caseload LEFT JOIN labels USING (study, dataset, person_id, episode_id) WHERE study = 'depression'""",
    )
    with opened(browser, pages / "caseload.html") as page:
        fits_the_screen(page)
        clients = page.locator("section:has(h2:text('depression')) .client")
        texts = clients.all_text_contents()
        alerts = "Off track|Worse than|Reliably worse|Poor outcome"
        order = [0 if "Self-harm flag" in text else 1 if re.search(alerts, text) else 2 for text in texts]
        assert order == sorted(row[0] for row in expected) and set(order) == {0, 1, 2}
        assert sum("No forecast: forecasts start at review 3" in text for text in texts) == sum(
            row[1] == "too_early" for row in expected
        )
        assert sum("Chance of reliable improvement" in text for text in texts) == sum(
            row[1] is None for row in expected
        )
        assert clients.locator("svg").count() == sum(row[2] is not None for row in expected)
        assert clients.locator("svg .band").count() > len(texts) / 2


def test_the_caseload_says_what_off_track_means_for_a_poor_outcome(editable, tmp_path):
    for is_poor in (False, True):
        editable.execute(f"UPDATE studies SET is_event_poor = {is_poor}")
        write_caseload(editable, tmp_path / "a.html", ["sex=male"], "depression")
        assert ("of avoiding that" in (tmp_path / "a.html").read_text()) == is_poor


def test_the_caseload_says_when_its_chances_are_off(editable, tmp_path):
    editable.execute("UPDATE metrics SET ci_lower = -2, ci_upper = -1 WHERE metric = 'calibration_intercept'")
    write_caseload(editable, tmp_path / "a.html", ["sex=male"])
    assert "too high on average at review 3" in (tmp_path / "a.html").read_text()


def test_the_caseload_says_whom_no_study_reads(editable, tmp_path):
    [(n,)] = editable.execute("UPDATE episodes SET is_finished = false WHERE dataset LIKE '%app_trial'").fetchall()
    assert write_caseload(editable, tmp_path / "a.html", ["dataset=simulated_app_trial"]) == 0
    assert f"since no study here reads it: {n:,}." in (tmp_path / "a.html").read_text()


def test_a_level_without_outcomes_is_not_named(editable):
    editable.execute(
        """UPDATE baselines SET treatment = 'rare' WHERE (dataset, person_id) IN (
            SELECT (dataset, person_id) FROM labels WHERE study = 'who_responds' AND status = 'lost' LIMIT 3)"""
    )
    [study] = [study for study in Study.all(Tables(editable)) if study.name == "who_responds"]
    assert study.names_few("treatment=rare") and not study.names_few("sex=male")


def test_a_rule_with_a_small_cell_is_not_exported(editable):
    def has_rule():
        return any(record[4] == "rule" for record in EFFECTS.records(Source(Tables(editable), RULES["cms"])))

    assert has_rule()
    editable.execute("UPDATE rules SET event_rate = 4 / n WHERE study = 'who_responds'")
    assert not has_rule()


def test_a_forecast_leads_with_those_who_came_again(demo, pages):
    auc = "SELECT value FROM metrics WHERE study = 'depression' AND split = 'test' AND model = 'served' AND metric = 'auc' AND review = 3"
    honest = value(demo, f"{auc} AND subgroup = 'attends_again=true'")
    answer = re.search(r'id="study-depression".*?The answer(.*?)</p>', (pages / "report.html").read_text(), re.S)[1]
    assert f"among people who came again, it picked the right one in {honest:.0%} of pairs" in answer


@pytest.mark.parametrize(
    ("change", "verdict", "words"),
    [
        ("value = 0.1, ci_lower = 0.05, ci_upper = 0.15 WHERE metric = 'auc_gain'", "Beats the comparator", "That is better than"),
        ("value = 0.01, ci_lower = 0.005, ci_upper = 0.015 WHERE metric = 'auc_gain'", "Beats the comparator, but only slightly", "only slightly better"),
        ("value = 0.1, ci_lower = -0.01, ci_upper = 0.2 WHERE metric = 'auc_gain'", "Not shown to beat the comparator", "not shown to be better than a"),
        ("value = 0.1, ci_lower = NULL, ci_upper = NULL WHERE metric = 'auc_gain'", "Not shown to beat the comparator", "not shown to be better than a"),
        ("ci_lower = if(subgroup IS NULL, -0.01, 0.05), ci_upper = 0.2 WHERE metric = 'auc_gain'", "Not shown to beat the comparator", "not shown to be better than a"),
        ("value = 0.1, ci_lower = if(split = 'test', 0.05, -0.1), ci_upper = 0.2 WHERE metric = 'auc_gain'", "Beats the comparator (not shown in every test)", "not shown to be better than the"),
        ("value = -0.1, ci_lower = -0.2, ci_upper = -0.05 WHERE metric = 'auc_gain'", "Not shown to beat the comparator", "That is worse than"),
        ("ci_lower = 0.49 WHERE metric = 'auc'", "Not shown to beat chance", "not shown to be better than chance"),
        ("n = 10", "Too few people to judge", "Too few people could be tested"),
    ],
)  # fmt: skip
def test_the_words_follow_the_intervals(editable, change, verdict, words):
    [study] = [
        study
        for study in Study.all(Tables(editable.execute(f"UPDATE metrics SET {change}")))
        if study.name == "depression"
    ]
    assert short_verdict(study) == verdict
    assert words in " ".join(block.text for block in opening(study))


@pytest.mark.parametrize(
    "kept", [(), ("studies", "cohort", "labels", "attrition", "cautions")], ids=["no studies", "no results"]
)
def test_empty_tables_fail_nothing(editable, tmp_path, kept):
    for table, columns in Tables(editable).columns.items():
        if "study" in columns and table not in kept:
            editable.execute(f"DELETE FROM {table}")
    editable.execute("UPDATE studies SET model = 'base_rate'")
    write_report(editable, tmp_path / "report.html")
    text = html.unescape((tmp_path / "report.html").read_text())
    assert NOT_DRAWN not in text and "Service figures" in text
    assert ("No predictor was found, so" if kept else "has no studies") in text
    assert len(write_export(editable, tmp_path / "export")) == 13


@pytest.mark.parametrize(
    ("complete", "words"), [(True, "since the model was frozen, AUC was"), (False, "too few outcomes are in")]
)
def test_a_frozen_study(editable, tmp_path, complete, words):
    editable.execute(
        f"""UPDATE studies SET release = 'first', n = 99999 WHERE study = 'depression';
        INSERT INTO releases BY NAME SELECT 'depression' AS study, 'first' AS release, 'abc' AS model_version, now() AS fitted_at;
        INSERT INTO metrics SELECT * REPLACE ('prospective' AS split, replace(subgroup, 'sex=male', 'is_complete=true') AS subgroup)
            FROM metrics WHERE study = 'depression' AND split = 'test' AND ({complete} OR subgroup IS DISTINCT FROM 'sex=male');
        CREATE TEMP TABLE months AS SELECT 'depression' AS study, 'first' AS release, month::DATE AS month, n
            FROM (VALUES (NULL, 507), ('2031-01-01', 200), ('2031-02-01', 300), ('2031-03-01', 7)) AS months(month, n);
        INSERT INTO monitoring BY NAME SELECT *, 'event' AS outcome, 'auc' AS metric, n / 1000 AS value, 0 AS awaited FROM months;
        INSERT INTO input_shift BY NAME SELECT *, 'age' AS input, n / 100 AS stability_index FROM months"""
    )
    write_report(editable, tmp_path / "report.html")
    text = " ".join(re.sub("<[^>]+>", " ", (tmp_path / "report.html").read_text()).split())
    assert NOT_DRAWN not in text and words in text and "2031-03" not in text and "99,999" not in text
    assert "first (in use)" in text and "2031-02 300 0" in text
    assert re.search(r"age 5\.07 \(n = \S+\) 3\.00 \(n = \S+, 2031-02\)", text)
    assert not ("All 507 0" in text and "2031-01 200 0" in text)  # together they give the 7 of March


def test_a_fault_in_one_part_spares_the_rest(editable, tmp_path, caplog):
    write_report(editable.execute("ALTER TABLE case_mix DROP limit_95"), tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text()
    assert text.count(NOT_DRAWN) == 1 and "Risk by quartile" in text
    assert "Sites against their case mix" in caplog.text


def test_solver_recovers_nothing_from_demo_report(pages):
    model = model_report(pages / "report.html", WEIGHTED_STUDIES)
    assert model.find_leaks() == {} and len(model.shown) > 500


@pytest.mark.thorough
@pytest.mark.parametrize("rules", RULES)
def test_solver_recovers_nothing_from_demo_export(demo, tmp_path, rules):
    with connect_published(demo) as connection:
        write_export(connection, tmp_path, rules)
    assert model_export(tmp_path, WEIGHTED_STUDIES).find_leaks(is_nhs=rules == "nhs") == {}


def test_demo_export_is_marked_and_has_overall_recovery(demo, tmp_path):
    with connect_published(demo) as connection:
        write_export(connection, tmp_path)
    export = read_export(tmp_path)
    assert all(row["is_simulated"] == "true" for name, table in export.items() if name != "about" for row in table)
    assert all(export.values())
    [recovery] = [
        row
        for row in export["service_figures"]
        if (row["dataset"], row["site"], row["month"], row["measure"]) == ("simulated_service", None, None, "recovery")
    ]
    assert recovery["rate"] == pytest.approx(
        value(demo, "SELECT avg(is_recovered::INT) FROM episodes WHERE dataset = 'simulated_service'"), abs=1e-4
    )
