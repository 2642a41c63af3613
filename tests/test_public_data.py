"""The example workspaces run as written, and give the answers known for their data."""

import pytest

from helpers import built, rows, value


def test_enrichd(example):
    folder = built(example("enrichd"))
    assert value(folder, "SELECT count(*) FROM assessments") == 6964
    assert value(folder, "SELECT count(*) FROM data_issues") == 31
    assert rows(folder, "SELECT n, events FROM studies") == [(557, 313)]
    auc = "SELECT value FROM metrics WHERE model = 'served' AND metric = 'auc' AND review = 3 AND subgroup IS NULL"
    assert value(folder, auc) >= 0.77


@pytest.mark.thorough
def test_dia(example):
    folder = built(example("dia"))
    assert value(folder, "SELECT count(DISTINCT person_id) FROM predictions WHERE split = 'test'") == 172
    assert value(folder, "SELECT site FROM baselines WHERE person_id = '1503'") == "006"


def test_nhanes(example):
    folder = built(example("nhanes"))
    counts = "SELECT count(total), count_if(is_prorated), count_if(total >= 10) FROM assessments"
    assert rows(folder, counts) == [(5086, 18, 462)]
    assert value(folder, "SELECT count(*) FROM data_issues") == 0


@pytest.mark.thorough
def test_thinking_healthy(example):
    """With fewer resamples. As written it takes minutes."""
    folder = example("thinking_healthy")
    settings = (folder / "caseness.yaml").read_text()
    for method, options in (
        ("response_rule", "{splits: 1000, imputations: 10, learners: [logistic, tree]}"),
        ("three_way", "{bootstraps: 10, imputations: 2}"),
    ):
        settings = settings.replace(f"method: {method}", f"method: {method}\n    options: {options}")
    built(folder, {"caseness.yaml": settings})
    assert rows(folder, "SELECT n, events FROM studies WHERE study <> 'prognosis' ORDER BY study") == [
        (818, 502),
        (818, 505),
    ]
    assert value(folder, "SELECT sum(observed) FROM labels WHERE outcome = 'non_response'") == 229
    assert rows(folder, "SELECT term, round(value, 1) FROM effects WHERE model = 'rule'") == [("treatment is cbt", 3.7)]
    sql = value(folder, "SELECT sql FROM rules WHERE rule LIKE 'index:%'")
    gap = f"SELECT max(abs({sql} - predicted)) FROM predictions JOIN baselines USING (person_id) WHERE outcome = 'score' AND split = 'unobserved'"
    assert value(folder, gap) < 1e-9
    assert value(folder, "SELECT count(*) FROM cautions WHERE caution = 'treatment_in_index'") == 1


@pytest.mark.thorough
def test_synpuf(example):
    folder = built(example("synpuf"))
    order = """SELECT count(*), count(*) FILTER (first < alzheimers), count(*) FILTER (first >= alzheimers) FROM (
        SELECT min(date) FILTER (code_set = '{}') AS first, min(date) FILTER (code_set = 'alzheimers') AS alzheimers
        FROM diagnoses GROUP BY person_id) WHERE first IS NOT NULL"""
    assert rows(folder, order.format("mdd")) == [(881, 44, 61)]
    assert rows(folder, order.format("depression")) == [(4517, 134, 233)]
    assert value(folder, "SELECT count(DISTINCT person_id) FROM diagnoses WHERE code_set = 'alzheimers'") == 1793
    assert rows(folder, "SELECT n, events FROM studies WHERE study = 'as_published'") == [(268, 134)]
    assert value(folder, "SELECT round(share, 3) FROM county_linkage WHERE link = 'rural_urban'") == 0.984
    assert value(folder, "SELECT count(*) FROM cautions WHERE caution = 'predictor_dropped'") == 2
    # From a separate Aalen-Johansen estimate on the raw files. Two thirds are censored, so unweighted it is 7.3%.
    assert rows(folder, "SELECT n, events FROM studies WHERE study = 'screening'") == [(904, 66)]
    risk = "SELECT sum(weight * observed) / sum(weight) FROM predictions WHERE study = 'screening'"
    assert value(folder, risk) == pytest.approx(0.0308, abs=0.001)
    # The associations were scrambled, so whatever the paper's design finds here is its leak.
    lowest = dict(rows(folder, "SELECT study, ci_lower FROM metrics WHERE model = 'served' AND metric = 'auc'"))
    assert lowest["screening"] < 0.5 < lowest["as_published"]
