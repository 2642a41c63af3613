"""Small cells, in the report and both exports of random small services."""

import html
import logging
import re

import numpy as np
import pandas as pd
import pytest

from caseness.export import write_export
from caseness.report import write_report
from caseness.report.cautions import format_detail
from caseness.report.counts.disclosure import Disclosure
from caseness.report.leads import list_lead_figures
from caseness.report.opening import short_verdict
from caseness.report.study import Study
from caseness.report.tables import Row, Tables
from caseness.results.auditor import Auditor
from cell_readers import model_export, model_report, parse_count
from exports import read_export
from small_services import publish_people, simulate_people


def write_and_solve(connection, directory, output):
    """Return the model of the written `output`, which is `report`, `cms` or `nhs`, and the counts that it leaks."""
    if output == "report":
        write_report(connection, directory / "report.html")
        model = model_report(directory / "report.html")
    else:
        write_export(connection, directory, output)
        model = model_export(directory)
    return model, model.find_leaks(is_nhs=output == "nhs")


def build_people(sizes_by_site, events_by_site):
    """Return people who all finish and have an outcome, in one month."""
    events = np.concatenate(
        [np.arange(size) < count for size, count in zip(sizes_by_site, events_by_site, strict=True)]
    )
    constants = {"sex": "f", "month": np.int32(0), "passes": 3, "reviews": 1, "is_case": True}
    return pd.DataFrame(
        {
            "person_id": np.arange(len(events)).astype(str),
            "site": np.repeat(list("abcde")[: len(sizes_by_site)], sizes_by_site),
        }
    ).assign(
        **constants, age=np.linspace(20, 60, len(events)), is_lost=False, is_worse=False, event=events, called=events
    )


@pytest.mark.parametrize("output", ["report", "cms", "nhs"])
def test_solver_recovers_no_hidden_cell(output, tmp_path, thorough, caplog):
    shown_count = hidden_count = 0
    for seed in range(40 if thorough else 5):
        model, leaks = write_and_solve(publish_people(simulate_people(seed), 1 + 2 * (seed % 2)), tmp_path, output)
        assert leaks == {}, seed
        shown_count, hidden_count = shown_count + len(model.shown), hidden_count + len(model.hidden - model.shown)
    assert shown_count > 50 and hidden_count > 50
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


@pytest.mark.parametrize(
    ("output", "sizes", "events"),
    [("report", [43, 32, 21], [22, 13, 2]), ("cms", [43, 32, 21], [22, 13, 2]), ("nhs", [17, 17, 13], [8, 8, 2])],
)
def test_solver_recovers_small_site_only_without_audit(output, sizes, events, tmp_path, monkeypatch):
    connection = publish_people(build_people(sizes, events))
    assert write_and_solve(connection, tmp_path, output)[1] == {}
    monkeypatch.setattr(Auditor, "release", lambda self, *counts: not any(self.rules.is_small(c.value) for c in counts))
    assert write_and_solve(connection, tmp_path, output)[1]["recovery", "d", "c", None] == 2


def test_full_improvement_rate_does_not_reveal_hidden_zero(tmp_path):
    assert write_and_solve(publish_people(build_people([42, 31], [42, 31])), tmp_path, "nhs")[1] == {}


@pytest.mark.parametrize(
    ("rules", "numerator", "denominator", "expected"),
    [
        ("cms", 7, 13, [None, 13, None]),
        ("cms", 25, 30, [None, 30, None]),
        ("cms", 0, 30, [0, 30, 0]),
        ("cms", 0, 3, [None, None, None]),
        ("cms", 11, 22, [11, 22, 0.5]),
        ("nhs", 7, 13, [5, 15, 0.54]),
        ("nhs", 0, 13, [None, 15, None]),
        ("nhs", 4, 4, [None, None, None]),
        ("nhs", 5, 40, [5, 40, 0.13]),
        ("nhs", 12, 13, [10, 15, 0.92]),
    ],
)
def test_single_rate(rules, numerator, denominator, expected, tmp_path, single_site):
    single_site.execute(f"UPDATE service_figures SET numerator = {numerator}, denominator = {denominator}")
    write_export(single_site, tmp_path, rules)
    [row] = read_export(tmp_path)["service_figures"]
    assert [row[column] for column in ("numerator", "denominator", "rate")] == expected


@pytest.fixture(scope="module")
def single_site():
    """No study, and one row of service figures."""
    return publish_people(build_people([20], [10])).execute(
        """DELETE FROM studies;
        DELETE FROM service_figures WHERE site IS NOT NULL OR month IS NOT NULL OR measure <> 'finished_course'"""
    )


def test_nhs_counts_are_multiples_of_five(tmp_path):
    write_export(publish_people(simulate_people(0), 3), tmp_path, "nhs")
    columns = ("n", "events", "remaining", "numerator", "denominator")
    counts = [row[name] for rows in read_export(tmp_path).values() for row in rows for name in columns if row.get(name)]
    assert len(counts) > 200 and min(counts) >= 5 and not any(count % 5 for count in counts)


@pytest.mark.parametrize(("events", "terms"), [(20, ["age", "sex is m", "sex=m"]), (4, ["age"])])
def test_no_model_gives_back_a_rule_with_a_small_cell(events, terms):
    people = build_people([100], [25 + events]).assign(sex=np.resize(["f", "m"], 100))
    connection = publish_people(people).execute(
        f"""UPDATE studies SET method = 'response_rule';
        DELETE FROM metrics;
        CREATE TABLE rules AS SELECT 'loose' AS study, unnest(['sex is m', 'sex is not m']) AS rule, 50 AS n,
          unnest([0.5, {events / 50}])::DOUBLE AS event_rate;
        CREATE TABLE response_rule_cuts AS SELECT 'loose' AS study, 'sex=m' AS term;
        CREATE TABLE effects AS
          SELECT 'loose' AS study, * FROM (VALUES ('rule', 'sex is m'), ('logistic', 'sex=m'), ('svm', 'age')) AS effects(model, term)"""
    )
    loose, _ = Study.all(Tables(connection))
    assert sorted(row.term for row in loose.effects) == terms


@pytest.mark.parametrize(
    ("caution", "detail", "pattern"),
    [
        ("unseen_levels", "In `q7`, 3 of 1,204 episodes have one of 2 levels.", r"In `q7`, <20 of 1,\d+0\W1,\d+0 episodes have one of 2 levels\."),
        ("new_caution", "On trial_2, PHQ-9 was blank for 4; AUC is 0.612.", r"On trial_2, PHQ-9 was blank for <20; AUC is 0\.612\."),
        ("mostly_missing_predictor", "`bmi` is missing for 97% of episodes in d.", r"`bmi` is missing for over half of episodes in d\."),
        ("cut_points_fall_short", "Held out, adjusted_ppv is 0.45.", r"[^4]+"),
        ("small_sample", "98 episodes were learned from. Riley's minimum is 385.", r"\d+0\W\d+0 episodes were learned from\. Riley's minimum is 385\."),
        ("small_sample", "100 episodes were learned from.", r"100 episodes were learned from\."),
    ],
)  # fmt: skip
def test_caution_details_quote_no_hidden_count(caution, detail, pattern, hundred_people):
    row = Row(study="loose", caution=caution, detail=detail)
    assert re.fullmatch(pattern, format_detail(row, Disclosure(Tables(hundred_people))))


@pytest.fixture(scope="module")
def hundred_people():
    return publish_people(build_people([100], [40]))


def test_flow_gives_ranges_around_small_exclusion(tmp_path):
    people = build_people([300], [150])
    people.loc[:2, "passes"] = 0
    write_report(publish_people(people), tmp_path / "report.html")
    flow = html.unescape((tmp_path / "report.html").read_text()).partition("Participant flow")[2]
    first, second = re.findall("<strong>(.*?)</strong>", flow)[:2]
    lower, upper = parse_count(first)
    assert lower < 300 < upper and second == "297" and "<20 excluded" in flow


@pytest.mark.parametrize("subgroup", [None, "attends_again=true"])
@pytest.mark.parametrize("review", ["NULL", 1])
def test_forecast_with_one_review_leads_with_its_auc(subgroup, review):
    connection = publish_people(build_people([100], [40])).execute(
        f"""UPDATE studies SET method = 'forecast', settings = json_merge_patch(settings, '{{"options": {{"first_review": 3}}}}');
        DELETE FROM metrics WHERE subgroup IS NOT NULL;
        UPDATE metrics SET ci_lower = 0.6, ci_upper = 0.8;
        INSERT INTO metrics SELECT * REPLACE ('attends_again=true' AS subgroup) FROM metrics WHERE {subgroup is not None};
        INSERT INTO metrics SELECT * REPLACE ({review} AS review) FROM metrics WHERE {review} IS NOT NULL"""
    )
    study, _ = Study.all(Tables(connection))
    [figure] = list_lead_figures(study)
    assert (figure.sample, figure.sample.subgroup, figure.served.value) == (study.lead, subgroup, 0.7)
    assert short_verdict(study) == "Not shown to beat the comparator"
