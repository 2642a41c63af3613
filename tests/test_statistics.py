"""Each statistic against a reference result, a library or a planted truth."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from statsmodels.stats.proportion import proportion_confint

from caseness.stats import calibration, ensembles
from caseness.stats.discrimination import Roc, threshold_for_specificity
from caseness.stats.intervals import Sample
from caseness.stats.performance import EventPerformance, ScorePerformance
from caseness.stats.regression import fit_logistic, with_intercept
from caseness.stats.sample_size import cox_snell_r2, riley_minimum, shrunken_r2


def sample_of(observed, weight=None, cluster=None, fold=None):
    n = len(observed)
    return Sample(
        np.asarray(observed, dtype=float),
        np.ones(n) if weight is None else weight,
        np.arange(n) if cluster is None else cluster,
        np.zeros(n, dtype=int) if fold is None else fold,
    )


def chances(seed, n=600):
    random = np.random.default_rng(seed)
    predicted = expit(random.normal(-0.5, 1.3, n)).round(2).clip(0.01, 0.99)
    return (random.random(n) < predicted).astype(float), predicted, random.uniform(0.5, 2, n)


def test_delong_and_hosmer_lemeshow_match_r(shared):
    folder = shared / "data/reference/calibration_thp"
    expected, data = (
        json.loads((folder / "expected.json").read_text()),
        pd.read_csv(folder / "predictions.csv"),
    )
    sample = sample_of(data["y"])
    auc = {name: Roc(sample, data[f"p_{name}"].to_numpy()).auc() for name in ("full", "small")}
    for name in auc:
        estimate = sample.interval(auc[name])
        assert [estimate.lower, estimate.value, estimate.upper] == pytest.approx(expected[f"auc_ci_{name}"], abs=1e-9)
    gain = auc["full"].minus(auc["small"])
    assert gain.value / sample.standard_error(gain.influence) == pytest.approx(expected["delong_z"], abs=1e-9)
    for name, key in (("full", "hosmer_lemeshow_full"), ("small", "hosmer_lemeshow_small_with_ties")):
        found = calibration.hosmer_lemeshow(sample.observed, data[f"p_{name}"].to_numpy())
        assert found == pytest.approx(tuple(expected[key].values()), abs=1e-9)


def test_weighted_metrics_match_scikit_learn():
    y, p, w = chances(0)
    called = p > 0.6
    found = EventPerformance(sample_of(y, w), p, called).metrics()
    false_rate, true_rate, _ = metrics.roc_curve(y, p, sample_weight=w, drop_intermediate=False)
    expected = {
        "auc": metrics.roc_auc_score(y, p, sample_weight=w),
        "accuracy": metrics.accuracy_score(y, called, sample_weight=w),
        "sensitivity": metrics.recall_score(y, called, sample_weight=w),
        "specificity": metrics.recall_score(y, called, sample_weight=w, pos_label=0),
        "ppv": metrics.precision_score(y, called, sample_weight=w),
        "npv": metrics.precision_score(y, called, sample_weight=w, pos_label=0),
        "f1": metrics.f1_score(y, called, sample_weight=w),
        "brier": metrics.brier_score_loss(y, p, sample_weight=w),
        "log_loss": metrics.log_loss(y, p, sample_weight=w),
        "sensitivity_at_95": true_rate[false_rate <= 0.05].max(),
        "net_benefit": (w[(p > 0.5) & (y == 1)].sum() - w[(p > 0.5) & (y == 0)].sum()) / w.sum(),
    }
    assert {name: found[name].value for name in expected} == pytest.approx(expected)


def test_score_metrics_match_scikit_learn():
    random = np.random.default_rng(0)
    predicted = random.normal(10, 3, 300)
    observed = 2 + 0.6 * predicted + random.normal(0, 2, 300)
    found = ScorePerformance(sample_of(observed), predicted, predicted > 0).metrics()
    assert found["r2"].value == pytest.approx(metrics.r2_score(observed, predicted))
    assert found["rmse"].value == pytest.approx(metrics.root_mean_squared_error(observed, predicted))
    assert found["squared_correlation"].value == pytest.approx(np.corrcoef(observed, predicted)[0, 1] ** 2)
    assert found["calibration_slope"].value == pytest.approx(np.polyfit(predicted, observed, 1)[0])


def test_calibration_matches_statsmodels_with_clusters():
    y, p, _ = chances(1)
    cluster = np.arange(len(y)) // 6
    sample = sample_of(y, cluster=cluster)
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": cluster, "use_correction": False}}
    slope = sm.Logit(y, sm.add_constant(logit(p))).fit(disp=0, **robust)
    intercept = sm.Logit(y, np.ones(len(y)), offset=logit(p)).fit(disp=0, **robust)
    for ours, theirs in (
        (calibration.calibration_slope, slope),
        (calibration.calibration_intercept, intercept),
    ):
        found = ours(sample, p)
        assert found.value == pytest.approx(theirs.params[-1])
        assert sample.standard_error(found.influence) == pytest.approx(theirs.bse[-1] * np.sqrt(100 / 99))


@pytest.mark.parametrize("events", [0, 3, 200])
def test_a_proportion_has_wilsons_interval(events):
    observed = np.arange(200) < events
    found = sample_of(observed).proportion(observed.astype(float))
    assert found[1:] == pytest.approx(proportion_confint(events, 200, method="wilson"), abs=2e-4)


def test_a_constant_model_scores_one_half_across_unequal_folds():
    fold = np.repeat([0, 1], 100)
    observed = np.r_[np.arange(100) < 70, np.arange(100) < 30]
    other_folds_rate = np.where(fold == 0, 0.3, 0.7)
    assert Roc(sample_of(observed, fold=fold), other_folds_rate).auc().value == pytest.approx(0.5)


@pytest.mark.parametrize("clusters", [5, 40])
def test_intervals_cover_the_truth_in_clustered_data(clusters):
    def draw(random, clusters, size):
        cluster = np.repeat(np.arange(clusters), size)
        signal = random.normal(size=len(cluster))
        strength = random.normal(1.2, 0.5, clusters)[cluster]
        observed = random.random(len(cluster)) < expit(strength * signal)
        sample = sample_of(observed, cluster=cluster, fold=cluster % 5)
        return EventPerformance(sample, expit(signal), signal > 0).metrics()

    random = np.random.default_rng(0)
    truth = draw(random, 4000, 50)
    draws = [draw(random, clusters, 2000 // clusters) for _ in range(200)]
    for name in ("auc", "brier", "accuracy", "calibration_slope", "sensitivity_at_90"):
        assert 0.89 <= np.mean([d[name].lower <= truth[name].value <= d[name].upper for d in draws]) <= 0.995, name


def test_threshold_gives_at_least_the_specificity():
    y, p, w = chances(2)
    threshold = threshold_for_specificity(y, p, w, 0.9)
    assert (
        np.average(p[y == 0] <= threshold, weights=w[y == 0])
        >= 0.9
        > np.average(p[y == 0] < threshold, weights=w[y == 0])
    )


def test_rileys_worked_example():
    assert riley_minimum(24, 0.288, 0.174) == 662


def test_a_shrunken_r2_is_near_the_one_on_new_people():
    random, found = np.random.default_rng(0), []
    for _ in range(100):
        design = with_intercept(random.normal(size=(2300, 15)))
        event = (random.random(2300) < expit(design[:, 1])).astype(float)
        chance = expit(design @ fit_logistic(design[:300], event[:300], np.ones(300)))
        apparent = cox_snell_r2(event[:300], chance[:300], np.ones(300))
        recalibrated = sm.Logit(event[300:], with_intercept(logit(chance[300:]))).fit(disp=0)
        found.append((apparent, shrunken_r2(apparent, 15, 300), 1 - np.exp(-recalibrated.llr / 2000)))
    apparent, shrunken, new = np.mean(found, axis=0)
    assert abs(shrunken - new) < (apparent - new) / 2


def test_stored_models_match_scikit_learn():
    random = np.random.default_rng(3)
    x = random.normal(size=(500, 4)).astype(np.float32)
    y = (random.random(500) < expit(x[:, 0] * x[:, 1] + x[:, 2])).astype(float)
    forest = RandomForestClassifier(20, random_state=0).fit(x, y)
    boosting = HistGradientBoostingClassifier(max_iter=20).fit(x, y)
    logistic = LogisticRegression(tol=1e-10).fit(x.astype(float), y)
    assert ensembles.sum_of_trees(ensembles.from_forest(forest), x) == pytest.approx(forest.predict_proba(x)[:, 1])
    assert ensembles.sum_of_trees(ensembles.from_boosting(boosting), x) == pytest.approx(boosting.decision_function(x))
    ours = fit_logistic(with_intercept(x), y, np.ones(500), ridge=1.0)
    assert ours == pytest.approx(np.r_[logistic.intercept_, logistic.coef_[0]], abs=1e-6)
