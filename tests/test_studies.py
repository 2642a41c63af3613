"""Studies end to end on a simulated service, checked against pandas, scikit-learn and statsmodels."""

import hashlib
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from statsmodels.duration.survfunc import SurvfuncRight

import caseness
from caseness.simulate.service import AS_OF, Service, simulate_service
from helpers import built, frame, rows, value

ODD_SITE = "O'Neil @{site} {{ x }} @y"
SETTINGS = f"""
datasets:
  home: {{episodes: home_episodes.csv, assessments: home_assessments.csv, interactions: home_interactions.csv, as_of: {AS_OF}}}
  away: {{episodes: away_episodes.csv, assessments: away_assessments.csv, interactions: away_interactions.csv}}
studies:
  main:
    method: forecast
    dataset: home
    external: [away]
    include: [phq9 >= 5, "site <> 'O''Neil @{{site}} {{{{ x }}}} @y'"]
    train_on: [age < 60]
    outcome: {{instrument: phq9, event: reliable_improvement}}
    predictors: [age, sex, gad7]
    subgroups: [sex, age]
    folds: 3
    options: {{models: [lstm], features: [items, totals+interactions], epochs: 3}}
  windowed:
    method: forecast
    dataset: home
    cluster: site
    outcome: {{instrument: phq9, day: 42, window_days: 7, event: score < 10 and gad7_score <= 0.9 * gad7_baseline}}
    options: {{models: [trajectory]}}
  paper:
    method: forecast
    dataset: home
    protocol: as_published
    outcome: {{instrument: gad7, event: response}}
    options: {{models: [lstm, ema], epochs: 1}}
"""
INTERFACE = {
    "assessments": "key instrument date day visit review total items_answered is_prorated has_self_harm_flag",
    "review_periods": "key instrument review start_day end_day interactions",
    "baselines": "key treatment site age sex phq9 gad7",
    "episodes": "key start_date end_date is_finished is_counted is_case_at_start is_recovered is_reliably_improved "
    "is_reliably_deteriorated is_reliably_recovered",
    "code_sets": "code_set icd_version code",
    "diagnoses": "dataset person_id date code_set",
    "studies": "study method dataset protocol model model_version release n events settings",
    "releases": "study release model_version fitted_at trained_through",
    "cohort": "study key is_included exclusion_reason index_date",
    "attrition": "study dataset step criterion remaining",
    "labels": "study key outcome observed status",
    "predictions": "study key review day outcome split fold predicted predicted_class observed weight model_version",
    "metrics": "study dataset model outcome split review subgroup metric value ci_lower ci_upper n",
    "curves": "study dataset model outcome split review subgroup curve x y",
    "effects": "study model outcome term measure value ci_lower ci_upper p_value",
    "selection": "study model outcome step term score is_selected",
    "rules": "study rule sql n event_rate",
    "caseload": "study key review predicted is_off_track has_self_harm_flag withheld_reason",
    "prediction_history": "study key day outcome model_version review predicted predicted_class release issued_at observed",
    "safety_flags": "key date day instrument answer is_latest episode_status",
    "data_issues": "dataset person_id file row column_name value problem",
    "cautions": "study caution detail",
    "runs": "run_id started_at finished_at version",
}


@pytest.fixture(scope="module")
def home():
    tables = simulate_service(Service(900, seed=5, clicks_per_period=4))
    tables["episodes"].loc[:19, "site"] = ODD_SITE
    # For some, the first GAD-7 comes only at the second review.
    forms = tables["assessments"]
    is_late = ~forms["person_id"].duplicated() & (forms["person_id"].cat.codes % 4 == 0)
    forms.loc[is_late, forms.columns.str.startswith("gad7")] = None
    return tables


def save(folder, name, tables):
    for table, content in tables.items():
        content.to_csv(folder / f"{name}_{table}.csv", index=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, home):
    folder = tmp_path_factory.mktemp("it's a study")
    save(folder, "home", home)
    save(folder, "away", simulate_service(Service(200, seed=6, clicks_per_period=4, shift=1)))
    return built(folder, {"caseness.yaml": SETTINGS})


@pytest.fixture(scope="module")
def scores(home):
    """Each sitting's totals, worked out apart from the product."""
    forms = home["assessments"].astype({"person_id": str})
    totals = forms[["person_id", "date"]].assign(review=forms.groupby("person_id").cumcount() + 1)
    for name, items in (("phq9", 9), ("gad7", 7)):
        totals[name] = forms.filter(like=name).astype(float).mean(axis=1) * items
    totals["day"] = (totals["date"] - totals.groupby("person_id")["date"].transform("min")).dt.days
    return totals


def by_person(folder, query):
    return frame(folder, query).set_index("person_id").sort_index()


def test_every_table_is_there_and_commented(folder):
    columns = frame(folder, "SELECT * FROM duckdb_columns() WHERE database_name = 'published' AND NOT internal")
    for table, names in INTERFACE.items():
        wanted = set(names.replace("key", "dataset person_id episode_id").split())
        assert wanted <= set(columns["column_name"][columns["table_name"] == table]), table
    assert (columns["comment"].str.len() > 3).all()
    assert set(columns["data_type"]) <= {
        "VARCHAR",
        "INTEGER",
        "BIGINT",
        "DOUBLE",
        "BOOLEAN",
        "DATE",
        "TIMESTAMP",
    }
    assert value(folder, "SELECT min(length(coalesce(comment, ''))) FROM duckdb_tables()") > 10
    assert caseness.open(folder).table("studies").count().execute() == 3


def test_attrition_and_exclusions(folder, home, scores):
    is_case = scores.groupby("person_id")["phq9"].first().to_numpy() >= 5
    is_elsewhere = (home["episodes"]["site"] != ODD_SITE).to_numpy()
    steps = rows(
        folder,
        "SELECT criterion, remaining FROM attrition WHERE study = 'main' AND dataset = 'home' ORDER BY step",
    )
    assert [remaining for _, remaining in steps] == [900, 900, is_case.sum(), (is_case & is_elsewhere).sum()]
    assert steps[-1][0] == "site <> '" + ODD_SITE.replace("'", "''") + "'"
    reasons = "SELECT count(*) FROM cohort WHERE study = 'main' AND dataset = 'home' AND exclusion_reason = 'phq9 >= 5'"
    assert value(folder, reasons) == (~is_case).sum()


def test_the_forecast_outcome_is_the_last_score_within_eight_reviews(folder, home, scores):
    labels = by_person(folder, "SELECT * FROM labels WHERE study = 'main' AND dataset = 'home'")
    series = scores[scores["review"] <= 8].groupby("person_id")["phq9"]
    is_open = home["episodes"].astype({"person_id": str}).set_index("person_id")["end_date"].isna() & (
        series.size() < 8
    )
    status = pd.Series(np.select([is_open, series.size() < 2], ["open", "lost"], "observed"), is_open.index)
    event = ((series.first() - series.last()).round(9) >= 6).astype(float).where(status == "observed")
    assert set(labels["status"]) == {"open", "lost", "observed"}
    assert labels["status"].tolist() == status[labels.index].tolist()
    np.testing.assert_array_equal(labels["observed"], event[labels.index])
    assert rows(folder, "SELECT n, events FROM studies WHERE study = 'main'") == [
        (labels["observed"].count(), labels["observed"].sum())
    ]


def test_a_windowed_outcome_is_the_nearest_score_and_is_never_a_feature(folder, scores):
    labels = by_person(folder, "SELECT * FROM labels WHERE study = 'windowed' AND status = 'observed'")
    near = scores[scores["day"].between(35, 49)].assign(distance=lambda s: (s["day"] - 42).abs())
    near = near.sort_values(["distance", "day"]).groupby("person_id").first().loc[labels.index]
    baseline = by_person(folder, "SELECT * FROM baselines WHERE dataset = 'home'")["gad7"][labels.index]
    assert len(labels) > 200 and baseline.notna().all()
    assert labels["outcome_day"].tolist() == near["day"].tolist()
    assert labels["observed"].tolist() == ((near["phq9"] < 10) & (near["gad7"] <= 0.9 * baseline)).tolist()
    assert value(folder, "SELECT max(day) FROM predictions WHERE study = 'windowed'") < 35


def test_splits_and_folds(folder):
    kinds = """SELECT DISTINCT dataset, status, split FROM predictions JOIN labels USING (study, dataset, person_id)
        WHERE study = 'main' AND status <> 'open' ORDER BY ALL"""
    assert rows(folder, kinds) == [
        ("away", "lost", "unobserved"), ("away", "observed", "external"), ("home", "lost", "unobserved"), ("home", "observed", "test"),
    ]  # fmt: skip
    # A fold depends on the seed and the person's id alone.
    folds = rows(folder, "SELECT person_id, fold FROM cohort WHERE study = 'main' AND dataset = 'home'")
    digests = [hashlib.md5(f"0:{person}".encode()).digest() for person, _ in folds]
    assert [fold for _, fold in folds] == [int.from_bytes(digest[8:], "little") % 3 + 1 for digest in digests]
    per_site = "SELECT count(DISTINCT fold) FROM cohort JOIN baselines USING (dataset, person_id) WHERE study = 'windowed' GROUP BY site"
    assert rows(folder, per_site) == [(1,)] * 7
    trainable = frame(
        folder,
        "SELECT * FROM cohort JOIN baselines USING (dataset, person_id) WHERE study = 'main' AND is_trainable",
    )
    assert trainable["age"].max() == 59
    assert 182 <= (pd.Timestamp(AS_OF) - trainable["index_date"].max()).days < 200
    assert rows(folder, "SELECT study, max(review) FROM predictions WHERE study <> 'windowed' GROUP BY 1 ORDER BY 1") == [
        ("main", 7), ("paper", 8),
    ]  # fmt: skip


def test_metrics_follow_from_the_predictions(folder, scores):
    tested = frame(folder, "SELECT * FROM predictions WHERE study = 'main' AND split = 'test' AND review = 3")
    returning = tested[tested["person_id"].isin(scores["person_id"][scores["review"] == 4])]
    figure = "SELECT value, n FROM metrics WHERE study = 'main' AND split = 'test' AND model = 'served' AND review = 3"
    for subgroup, part in (("IS NULL", tested), ("= 'attends_again=true'", returning)):
        auc = np.mean([roc_auc_score(f["observed"], f["predicted"]) for _, f in part.groupby("fold")])
        accuracy = ((part["predicted_class"] == "event") == part["observed"]).mean()
        for metric, expected in (("auc", auc), ("accuracy", accuracy)):
            assert rows(folder, f"{figure} AND subgroup {subgroup} AND metric = '{metric}'") == [
                (pytest.approx(expected), len(part))
            ]
    subgroups = {
        name
        for (name,) in rows(folder, "SELECT DISTINCT subgroup FROM metrics WHERE study = 'main' AND split = 'external'")
    }
    assert {"sex=male", "baseline_severity=10-14", "completed_all_reviews=true"} <= subgroups
    assert len([name for name in subgroups if name and name.startswith("age=")]) == 4
    errors = "SELECT sum(n) FROM forecast_errors WHERE study = 'main' AND split = 'test' AND review = 3 AND verdict = 'false_negative'"
    assert value(folder, errors) == ((tested["predicted_class"] == "no_event") & (tested["observed"] == 1)).sum()


def test_the_paper_protocol(folder):
    assert rows(folder, "SELECT model FROM studies WHERE study = 'paper'") == [("lstm",)]
    assert value(folder, "SELECT count(*) FROM predictions WHERE study = 'paper' AND split = 'test'") == 0
    compared = "SELECT count(DISTINCT model) FROM metrics WHERE study = 'paper' AND model LIKE 'lstm%' AND subgroup = 'part=validation'"
    assert value(folder, compared) == 4


def test_survival_matches_statsmodels(folder, scores):
    labels = by_person(folder, "SELECT * FROM labels WHERE study = 'main' AND dataset = 'home' AND status = 'observed'")
    times = []
    for _, course in scores[scores["person_id"].isin(labels.index) & (scores["review"] <= 8)].groupby("person_id"):
        if 15 <= course["phq9"].iloc[0] < 20:
            holds = ((course["phq9"].iloc[0] - course["phq9"]).round(9) >= 6).to_numpy()
            times.append((np.flatnonzero(~holds).max() + 2, 1) if holds[-1] else (len(holds), 0))
    expected = SurvfuncRight(*np.array(times).T)
    found = frame(
        folder,
        "FROM forecast_survival WHERE study = 'main' AND dataset = 'home' AND severity = '15-19' AND events > 0",
    )
    assert found["review"].tolist() == expected.surv_times.tolist()
    assert found["survival"].to_numpy() == pytest.approx(expected.surv_prob)
    assert found["standard_error"].to_numpy() == pytest.approx(expected.surv_prob_se)


def test_caseload(folder, home, scores):
    caseload = by_person(folder, "SELECT * FROM caseload WHERE study = 'main' AND dataset = 'home'")
    assert len(caseload) == home["episodes"]["end_date"].isna().sum()
    series = scores.groupby("person_id")["phq9"]
    baseline, reviews = series.first()[caseload.index], series.size()[caseload.index]
    is_odd = caseload.index.isin(home["episodes"]["person_id"][:20])
    reasons = np.select(
        [(baseline < 5) | is_odd, baseline < 10, reviews < 3, reviews >= 8],
        ["excluded", "not_a_case", "too_early", "outcome_due"],
        "",
    )
    assert caseload["withheld_reason"].fillna("").tolist() == reasons.tolist()
    assert caseload["predicted"].notna().tolist() == (reasons == "").tolist()
    shown = caseload[reasons == ""]
    assert len(shown) and shown["is_off_track"].tolist() == (shown["predicted"] < 0.5).tolist()
    latest = home["assessments"].groupby("person_id", observed=True)["phq9_9"].last()
    assert caseload["has_self_harm_flag"].tolist() == (latest[caseload.index] > 0).tolist()


def test_changing_or_deleting_later_data_moves_no_earlier_test_prediction(folder, home, scores, tmp_path):
    changed = shutil.copytree(folder, tmp_path / "moved")
    people = frame(folder, "SELECT person_id FROM cohort WHERE study = 'main' AND dataset = 'home' AND fold = 1")[
        "person_id"
    ]
    forms, clicks = home["assessments"].copy(), home["interactions"].copy()
    theirs = forms["person_id"].isin(people)
    items = forms.columns[2:]
    forms.loc[theirs & (scores["review"] > 1), items] = 3 - forms[items]
    clicks.loc[clicks["person_id"].isin(people), "action"] = "view"
    save(
        changed,
        "home",
        {
            "assessments": forms[~(theirs & (scores["review"] > 3))].sample(frac=1, random_state=0),
            "interactions": clicks,
        },
    )
    query = "SELECT person_id, predicted FROM predictions WHERE study = 'main' AND split = 'test' AND review = 1 AND fold = {}"
    built(changed)
    before, after = (by_person(where, query.format(1))["predicted"] for where in (folder, changed))
    assert len(after) > 200
    np.testing.assert_allclose(after, before[after.index], rtol=0, atol=1e-9)
    assert rows(folder, query.format(2)) != rows(changed, query.format(2))
