"""The comparator is served unless a candidate is clearly better."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from caseness.methods import harness, storage
from caseness.stats.calibration import platt_scaling
from cases import design_for, made_up_cases

OPTIONS = {"forecast": {"models": ["trajectory", "carry_forward", "logistic"]}, "progression": {}}


@pytest.mark.parametrize("method", OPTIONS)
def test_a_small_sample_of_noise_serves_the_comparator_unchanged(method):
    design, cases = design_for(method, **OPTIONS[method]), made_up_cases(method, n=52, signal=0, folds=2)
    fits = harness.fit_folds(design, harness.training_cases(design, cases))
    fits = {fold: storage.from_bytes(storage.to_bytes(fit)) for fold, fit in fits.items()}
    assert {harness.estimator(design, fit).served_model for fit in fits.values()} == {"comparator"}
    predictions = harness.score(design, fits, cases).predictions
    np.testing.assert_array_equal(
        predictions["served", "event"].predicted, predictions["comparator", "event"].predicted
    )
    np.testing.assert_array_equal(
        predictions["served", "event"].is_called, predictions["comparator", "event"].is_called
    )
    candidates = harness.estimator(design, fits[harness.FINAL]).tables()[f"{method}_candidates"]
    assert candidates.query("is_served")["model"].tolist() == ["comparator"]


@pytest.mark.parametrize("cluster_count", [3, 40, 400])
def test_a_clearly_better_candidate_is_served(cluster_count):
    cases = made_up_cases("forecast", n=400)
    cases.targets.cluster[:] = cases.features.episode % cluster_count
    model = harness.estimator(design_for("forecast", **OPTIONS["forecast"])).fit(cases.features, cases.targets, True)
    assert model.served_model in ("trajectory", "logistic")


def test_the_bound_is_a_paired_t_bound_on_cluster_means():
    rng = np.random.default_rng(0)
    cases = made_up_cases("progression", n=600)
    cases.targets.cluster[:] = np.arange(600) // 30
    cases.features.columns[["age", "is_female"]] = 0.0
    event = cases.targets.observed["event"]
    event[:] = np.arange(600) % 2  # so the comparator predicts 0.5 in every split
    scores = {name: rng.normal(0.3, 1, 20).repeat(30) * (2 * event - 1) for name in ("first", "second")}
    model = harness.estimator(design_for("progression"))
    model.state["candidates"] = {}
    validating = [np.arange(600) < 300, np.arange(600) >= 300]
    model.fit_candidates(
        list(scores), validating, cases.targets, lambda name, split: ({}, scores[name][validating[split]])
    )
    table = model.choose_served("", scores, validating, cases.features, cases.targets).set_index("model")
    predicted = model.risk("first", scores["first"])
    gains = (np.log(2) + stats.bernoulli.logpmf(event, predicted)).reshape(20, 30).mean(axis=1)
    expected = stats.ttest_1samp(gains, 0, alternative="greater").confidence_interval(1 - 0.05 / 2).low
    assert table.loc["first", ["gain", "gain_lower"]].tolist() == pytest.approx([gains.mean(), expected], abs=1e-8)


def test_calibration_on_a_tiny_sample_never_inverts_the_ranking():
    rng, slopes = np.random.default_rng(0), []
    for _ in range(200):
        scores = rng.normal(size=6)
        event = (rng.random(6) < expit(scores / 2)).astype(float)
        slopes.append(platt_scaling(scores, event, rng.uniform(0.2, 2, 6))[1])
    assert min(slopes) == 0 < max(slopes) < np.inf
