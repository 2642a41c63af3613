"""Monthly extracts of a simulated service, with a new release each quarter: six, or twelve with `--thorough`."""

import shutil

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logit
from sklearn.metrics import brier_score_loss, roc_auc_score

import caseness
from caseness import UserError
from caseness.simulate.service import Service, simulate_service
from helpers import built, edited, frame, rows, value, write

MONTHS = pd.date_range("2024-01-31", periods=12, freq="ME")
SETTINGS = """
datasets:
  d: {{episodes: episodes.csv, assessments: scores.csv}}
studies:
  s:
    method: forecast
    dataset: d
    release: {release}
    folds: 2
    predictors: [age]
    outcome: {{instrument: phq9, event: reliable_improvement}}
    options: {{models: [trajectory]}}
"""
ISSUED = ["person_id", "day", "model_version", "review", "predicted", "predicted_class"]


def extract(service, as_of, release):
    """Scores reach the extract ten days late for one client in seven."""
    episodes, scores = service
    episodes = episodes[episodes["start_date"] <= as_of]
    is_late = scores["person_id"].str[-3:].astype(int) % 7 == 0
    return {
        "episodes.csv": episodes.assign(end_date=episodes["end_date"].where(episodes["end_date"] <= as_of)).to_csv(
            index=False
        ),
        "scores.csv": scores[scores["date"] + pd.to_timedelta(10 * is_late, "D") <= as_of].to_csv(index=False),
        "caseness.yaml": SETTINGS.format(release=release),
    }


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def service():
    tables = simulate_service(Service(8000, seed=5, clicks_per_period=0))
    episodes, answers = (tables[name].astype({"person_id": str}) for name in ("episodes", "assessments"))
    scores = answers[["person_id", "date"]].assign(phq9=answers.filter(like="phq9_").sum(axis=1))
    recent = episodes[episodes["start_date"] >= "2022-10-01"]
    return recent[["person_id", "start_date", "end_date", "age"]], scores[scores["person_id"].isin(recent["person_id"])]


@pytest.fixture(scope="module")
def months(thorough):
    return MONTHS if thorough else MONTHS[6:]


@pytest.fixture(scope="module")
def year(tmp_path_factory, service, months):
    """The workspace, and what each month's run published."""
    folder, seen = tmp_path_factory.mktemp("year"), []
    for month in months:
        built(folder, extract(service, month, f"q{month.quarter}"))
        seen.append(
            {
                "live": frame(folder, f"SELECT {', '.join(ISSUED)} FROM predictions WHERE split = 'live'").assign(
                    release=f"q{month.quarter}", as_of=month
                ),
                "history": frame(folder, "SELECT * EXCLUDE (observed, is_awaited) FROM prediction_history"),
                "tests": rows(folder, "FROM metrics WHERE split = 'test'")
                + rows(folder, "FROM predictions WHERE split = 'test'"),
                "cautions": {name for (name,) in rows(folder, "SELECT caution FROM cautions")},
                "prospective": value(folder, "SELECT count(*) FROM predictions WHERE split = 'prospective'"),
                "size": size_of(folder / ".caseness"),
            }
        )
    return folder, seen


@pytest.fixture
def later(year, tmp_path):
    """The workspace, moved, and without the folder that is safe to delete."""
    return shutil.copytree(year[0], tmp_path / "moved", ignore=shutil.ignore_patterns(".caseness"))


def outcomes(service):
    """Worked out from the files alone: the last score within eight reviews against the first."""
    scores = service[1].sort_values("date").groupby("person_id").head(8).groupby("person_id")["phq9"]
    return (scores.first() - scores.last() >= 6).astype(float).where(scores.size() > 1)


def test_the_history_holds_every_live_prediction_as_first_issued(year):
    folder, seen = year
    columns, key = [*ISSUED, "release", "as_of"], ISSUED[:3]
    expected = pd.concat(month["live"] for month in seen).drop_duplicates(key).sort_values(key, ignore_index=True)
    history = frame(folder, f"SELECT {', '.join(columns)} FROM prediction_history ORDER BY {', '.join(key)}")
    pd.testing.assert_frame_equal(history, expected, check_dtype=False)
    assert len(history) > 400 * len(seen)
    for month in seen:
        assert len(month["history"].merge(seen[-1]["history"])) == len(month["history"])


def test_a_release_keeps_its_fit_and_its_test_results(year, months):
    folder, seen = year
    expected = [(f"q{month.quarter}", month.month) for month in months[::3]]
    assert rows(folder, "SELECT release, month(trained_through) FROM releases") == expected
    assert value(folder, "SELECT count(DISTINCT model_version) FROM releases") == len(expected)
    for first in range(0, len(months), 3):
        assert seen[first]["prospective"] == 0 < seen[first + 1]["prospective"] < seen[first + 2]["prospective"]
        # A late score can change an outcome, and that episode's predictions are then no longer the tested ones.
        kept = set(seen[first + 2]["tests"])
        assert kept <= set(seen[first]["tests"]) and len(kept) > 0.99 * len(seen[first]["tests"])


def independently(observed, predicted):
    intercept = (
        sm.GLM(observed, np.ones(len(observed)), sm.families.Binomial(), offset=logit(predicted)).fit().params.iloc[0]
    )
    return {
        "auc": roc_auc_score(observed, predicted),
        "brier": brier_score_loss(observed, predicted),
        "calibration_intercept": intercept,
    }


def test_prospective_figures_equal_an_independent_calculation(year, service):
    folder, truth = year[0], outcomes(service)
    history = frame(folder, "FROM prediction_history WHERE observed IS NOT NULL")
    is_final = history["person_id"].str[-3:].astype(int) % 7 > 0
    assert (history["observed"] == history["person_id"].map(truth))[is_final].all()
    finished = "FROM prediction_history JOIN episodes USING (person_id) WHERE is_finished"
    assert rows(folder, f"SELECT DISTINCT is_awaited {finished}") == [(False,)]
    monitoring = frame(folder, "FROM monitoring WHERE month IS NOT NULL").set_index(["release", "month", "metric"])[
        "value"
    ]
    for (release, as_of), issued in history[history["days_late"] <= 45].groupby(["release", "as_of"]):
        for metric, expected in independently(issued["observed"], issued["predicted"]).items():
            assert monitoring[release, as_of.replace(day=1), metric] == pytest.approx(expected, abs=1e-6)
    assert monitoring.index.get_level_values("month").nunique() == len(year[1]) - 1
    since = frame(folder, "FROM predictions WHERE split = 'prospective'")
    metrics = dict(
        rows(
            folder,
            "SELECT metric, value FROM metrics WHERE split = 'prospective' AND model = 'served' AND review IS NULL AND subgroup IS NULL",
        )
    )
    for metric, expected in independently(since["observed"], since["predicted"]).items():
        assert metrics[metric] == pytest.approx(expected, abs=1e-6)


def test_without_drift_there_is_no_caution(year):
    assert not set().union(*(month["cautions"] for month in year[1])) & {
        "calibration_drift",
        "input_shift",
        "incomplete_outcomes",
    }


def test_the_disk_does_not_grow_night_after_night(year):
    folder, seen = year
    assert seen[-1]["size"] < 1.5 * seen[2]["size"]
    assert len(list((folder / ".caseness/fits").iterdir())) == 1


def test_a_planted_drift_raises_the_caution_and_rewrites_nothing(year, later, service):
    """From November, half the clients who finish have relapsed by their last score, and new clients are older."""
    episodes, scores = (table.copy() for table in service)
    counted = scores.sort_values("date").groupby("person_id").head(8).groupby("person_id")
    last = counted.tail(1)
    relapsed = last[
        (last["date"] >= "2024-11-01")
        & (last["person_id"].str[-1].astype(int) % 2 == 0)
        & last["person_id"].map(counted.size() > 1)
    ]
    scores.loc[relapsed.index, "phq9"] = relapsed["person_id"].map(counted["phq9"].first())
    episodes.loc[episodes["start_date"] >= "2024-11-01", "age"] += 15
    built(later, extract((episodes, scores), MONTHS[-1], "q4"))
    assert {"calibration_drift", "input_shift"} <= {name for (name,) in rows(later, "SELECT caution FROM cautions")}
    assert rows(later, "SELECT input FROM input_shift WHERE month IS NULL AND stability_index > 0.25") == [("age",)]
    before, after = (
        frame(folder, "FROM prediction_history").merge(year[1][-1]["history"]) for folder in (year[0], later)
    )
    assert len(after) == len(before) and after["observed"].sum() < before["observed"].sum()


@pytest.mark.thorough
def test_a_stale_extract_issues_nothing_that_the_release_knew(year, later, service):
    write(later, extract(service, pd.Timestamp("2023-06-30"), "q4"))
    caseness.run(later, quiet=True, accept_data_loss=True)
    assert value(later, "SELECT count(*) FROM predictions WHERE split = 'live'") > 1000
    added = frame(later, "FROM prediction_history WHERE as_of < '2024-01-01'")
    assert not added["person_id"].map(outcomes(service)).notna().any()


def test_an_old_name_restores_its_fit_and_changed_settings_are_refused(year, later, service, months):
    oldest = f"q{months[0].quarter}"
    write(later, extract(service, MONTHS[-1], oldest))
    edited(later / "caseness.yaml", "folds: 2", "folds: 3")
    with pytest.raises(UserError, match=f"release `{oldest}` is frozen, but `folds` has changed from 2 to 3"):
        built(later)
    # A rolling extract, which has dropped the episodes that ended long ago.
    recent = service[0][service[0]["start_date"] >= "2024-06-01"]
    write(later, extract((recent, service[1][service[1]["person_id"].isin(recent["person_id"])]), MONTHS[-1], oldest))
    caseness.run(later, quiet=True, accept_data_loss=True)
    assert value(later, "SELECT model_version FROM studies") == value(
        later, f"SELECT model_version FROM releases WHERE release = '{oldest}'"
    )
    assert set(rows(later, "FROM metrics WHERE split = 'test'")) <= set(year[1][0]["tests"])
    known = "SELECT count(observed) FROM prediction_history"
    assert (
        value(later, known) == value(year[0], known)
        and value(later, "SELECT count(*) FROM releases") == len(months) // 3
    )
