"""What every registered method must do."""

import copy
from functools import cache

import numpy as np
import pytest

from caseness import UserError
from caseness.methods import harness, storage
from caseness.methods.cautions import cautions
from caseness.methods.evaluation import evaluate
from caseness.methods.registry import METHODS
from caseness.resources import bounded
from cases import columns_of, design_for, made_up_cases

pytestmark = pytest.mark.parametrize("method", METHODS)


def run(design, cases):
    fits = harness.fit_folds(design, harness.training_cases(design, cases))
    return fits, harness.score(design, fits, cases)


@cache
def usual(method):
    design, cases = design_for(method), made_up_cases(method)
    return design, cases, *run(design, cases)


def judged(design, cases, fits, scored):
    final = harness.estimator(design, fits[harness.FINAL])
    metrics, _ = evaluate(final, cases, scored, {})
    overall = metrics[metrics["review"].isna() & metrics["subgroup"].isna() & (metrics["outcome"] == "event")]
    return overall.set_index(["model", "metric"]), set(cautions(final, cases, scored, metrics)["caution"])


def assert_same(one, other, rows=slice(None), other_rows=slice(None)):
    assert one.predictions.keys() == other.predictions.keys()
    for key, prediction in one.predictions.items():
        np.testing.assert_allclose(
            prediction.predicted[rows], other.predictions[key].predicted[other_rows], rtol=0, atol=1e-9
        )
        np.testing.assert_array_equal(prediction.is_called[rows], other.predictions[key].is_called[other_rows])


def test_it_finds_a_planted_signal_and_tests_everyone(method):
    design, cases, fits, scored = usual(method)
    figures, found = judged(design, cases, fits, scored)
    assert set(scored.roles["split"]) == {"test"}
    assert figures.loc[("served", "auc"), "value"] > 0.78
    assert "no_gain_over_comparator" not in found


def test_it_finds_nothing_in_noise_and_says_so(method):
    design, cases = design_for(method), made_up_cases(method, seed=1, signal=0)
    figures, found = judged(design, cases, *run(design, cases))
    assert figures.loc[("served", "auc"), "value"] == pytest.approx(0.5, abs=0.12)
    assert {"no_better_than_chance", "small_sample"} <= found
    assert ("no_gain_over_comparator" in found) != (figures.loc[("served", "auc_gain"), "ci_lower"] > 0)


def test_later_data_and_outcomes_cannot_move_a_test_prediction(method):
    design, cases, _, scored = usual(method)
    changed = copy.deepcopy(cases)
    in_fold = (cases.about["fold"] == 1).to_numpy()
    is_later = in_fold & (cases.features.columns["review"] > 1).to_numpy()
    for observed in changed.targets.observed.values():
        observed[in_fold] = np.roll(observed[in_fold], 50)
    changed.features.columns.loc[is_later, "score"] += 9
    for columns in changed.features.sparse.values():
        columns.values.data[is_later[columns.values.tocoo().row]] += 9
    for columns in changed.targets.later.values():
        cells = in_fold[columns.values.tocoo().row]
        columns.values.data[cells] = np.roll(columns.values.data[cells], 50)
    _, after = run(design, changed)
    assert_same(scored, after, in_fold & ~is_later, in_fold & ~is_later)
    key = ("served", "event")
    assert not np.allclose(scored.predictions[key].predicted[~in_fold], after.predictions[key].predicted[~in_fold])


def test_a_prediction_does_not_depend_on_other_rows(method):
    design, cases, fits, scored = usual(method)
    kept = np.flatnonzero((cases.about["episode_number"] % 7 == 0) & (cases.features.columns["review"] <= 2))
    assert_same(scored, harness.score(design, fits, cases.take(kept)), kept)


def test_workers_and_storage_change_nothing(method):
    design, cases, fits, scored = usual(method)
    with bounded(jobs=1):
        assert_same(scored, run(design, cases)[1])
    restored = {fold: storage.from_bytes(storage.to_bytes(fit)) for fold, fit in fits.items()}
    assert_same(scored, harness.score(design, restored, cases))
    harness.estimator(design, restored[harness.FINAL]).tables()


def test_rows_outside_train_on_are_scored_but_never_learned_from(method):
    design, cases = design_for(method), made_up_cases(method)
    left_out = (cases.about["episode_number"] % 5 == 0).to_numpy()
    cases.about["is_trainable"] = ~left_out

    def version():
        return harness.model_version(design, harness.training_cases(design, cases), "code")

    before = version()
    cases.features.predictors.loc[left_out, "useful"] = 99.0
    assert version() == before
    cases.features.predictors.loc[~left_out, "useful"] += 1e-6
    assert version() != before
    assert set(harness.roles(design, cases)["split"]) == {"test"}


def test_rows_that_are_not_learned_from_do_not_change_the_model_version(method):
    design, cases = design_for(method), made_up_cases(method)
    is_new = (cases.about["episode_number"] % 9 == 0).to_numpy()
    before = harness.model_version(design, harness.training_cases(design, cases.take(np.flatnonzero(~is_new))), "")
    cases.about.loc[is_new, ["status", "is_trainable"]] = ["open", False]
    cases.about["episode_number"] += 1000
    cases.features.predictors.loc[is_new, "arm"] = "new level"
    for families in (cases.features.sparse, cases.targets.later):
        for family, columns in families.items():
            table = np.column_stack([np.where(is_new, 0.5, np.nan), columns.dense(columns.names)])
            families[family] = columns_of(["0", *columns.names], table)
    assert harness.model_version(design, harness.training_cases(design, cases), "") == before


def test_empty_singleton_and_one_class_folds(method):
    options = {"forecast": {"models": ["trajectory"]}, "response_rule": {"learners": ["logistic"]}}.get(method, {})
    design, cases = design_for(method, **options), made_up_cases(method, n=70)
    episode, event = cases.about["episode_number"].to_numpy(), cases.targets.observed["event"]
    # Fold 2 is empty. Fold 1 has every event, so the model that leaves it out is fitted to one class.
    is_singleton = episode == episode[event == 0][-1]
    cases.about["fold"] = np.select([is_singleton, (event == 1) | (episode % 3 == 0)], [4, 1], 3.0)
    fits, scored = run(design, cases)
    figures, found = judged(design, cases, fits, scored)
    assert set(fits) == {harness.FINAL, 1, 3, 4}
    assert all(np.isfinite(prediction.predicted).all() for prediction in scored.predictions.values())
    assert figures.loc[("served", "auc"), "value"] == pytest.approx(0.5)
    assert figures.loc[("served", "brier"), "n"] == len(event)
    assert "no_better_than_chance" in found


def test_a_fold_that_holds_all_but_one_episode_raises(method):
    cases = made_up_cases(method, n=60)
    cases.about["fold"] = np.where(cases.about["episode_number"] == 0, 2.0, 1.0)
    with pytest.raises(UserError, match="59 of 60 episodes with an outcome are in one fold"):
        harness.training_cases(design_for(method), cases)


def test_new_rows_with_unseen_and_missing_values_are_scored(method):
    design, cases, fits, _ = usual(method)
    new = copy.deepcopy(cases)
    new.about["status"] = "open"
    new.features.predictors["arm"], new.features.predictors["noise"] = "never seen", np.nan
    scored = harness.score(design, fits, new)
    assert set(scored.roles["split"]) == {"live"}
    assert all(np.isfinite(prediction.predicted).all() for prediction in scored.predictions.values())


def test_awkward_predictors_and_few_clusters(method):
    design, cases = design_for(method), made_up_cases(method, n=450, folds=2)
    episode = cases.about["episode_number"].to_numpy()
    cases.features.predictors["arm"] = np.where(episode % 50, episode.astype(str).astype(object), None)
    cases.features.predictors["noise"] = 1.0
    cases.targets.cluster[:] = episode % 4
    figures, found = judged(design, cases, *run(design, cases))
    assert figures.loc[("served", "auc"), "value"] > 0.78
    assert "few_clusters" in found


def test_as_published_is_internal_and_names_its_flaw(method):
    design, cases = design_for(method, "as_published"), made_up_cases(method)
    fits, scored = run(design, cases)
    figures, found = judged(design, cases, fits, scored)
    assert set(scored.roles["split"]) == set(figures["split"]) == {"internal"}
    assert "as_published" in found


def test_too_few_events_is_an_error_with_the_counts(method):
    with pytest.raises(UserError, match="12 episodes are included"):
        run(design_for(method), made_up_cases(method, n=12))
