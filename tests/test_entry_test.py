"""The score test that decides whether a predictor enters `response_rule`."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

from caseness.methods import harness
from caseness.methods.data import Targets
from caseness.methods.response_rule.entry_test import FAMILYWISE_ERROR_RATE, EntryTest
from caseness.methods.response_rule.estimator import _events
from caseness.stats.score_test import bound_familywise_p_value, compute_score_p_values
from cases import columns_of, design_for, made_up_cases


def compute_adjusted_p_values(inputs, event, cluster):
    [tests] = EntryTest([inputs], [event.astype(float)], cluster).run_step([frozenset()]).values()
    return tests["adjusted_p_value"].to_numpy()


def test_independent_rows_match_statsmodels_score_test():
    rng = np.random.default_rng(0)
    inputs = (rng.normal(size=(4000, 2)) + rng.normal(size=(4000, 1)) > 0).astype(float)
    event = (rng.random(4000) < expit(inputs @ [1, 0.15] - 0.5)).astype(float)
    null_model = sm.GLM(event, sm.add_constant(inputs[:, 0]), sm.families.Binomial()).fit()
    expected = null_model.score_test(exog_extra=inputs[:, 1:])[1]
    assert compute_score_p_values([inputs], [event], [0], [1], np.arange(4000)) == pytest.approx(expected, rel=0.1)


def test_a_predictor_of_equal_clusters_matches_a_t_test_on_their_means():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(20), 50)
    arm = cluster % 2.0
    event = (rng.random(1000) < expit(arm + rng.normal(size=20)[cluster])).astype(float)
    means = event.reshape(20, 50).mean(axis=1)
    expected = stats.ttest_ind(means[::2], means[1::2]).statistic
    [p_value] = compute_score_p_values([arm[:, None]], [event], [], [0], cluster)
    assert stats.t.isf(p_value / 2, 18 * 19 / 21) == pytest.approx(abs(expected))  # Barnard and Rubin's df


def test_the_bound_is_just_above_a_simulated_maximum():
    correlation = 0.8 ** np.abs(np.subtract.outer(np.arange(8), np.arange(8)))
    statistics = np.random.default_rng(0).multivariate_normal(np.zeros(8), correlation, 200_000)
    expected = (np.abs(statistics).max(axis=1) > stats.norm.isf(0.0025)).mean()
    assert expected < bound_familywise_p_value(0.005, correlation) < 1.1 * expected


def test_disagreement_between_imputations_raises_the_p_value():
    rng = np.random.default_rng(0)
    flag = rng.integers(0, 2, (400, 1)).astype(float)
    events = [(rng.random(400) < expit(slope * flag[:, 0])).astype(float) for slope in (0, 1, 1, 2)]
    agreeing, disagreeing = (
        compute_score_p_values([flag] * 4, copies, [], [0], np.arange(400))[0] for copies in ([events[1]] * 4, events)
    )
    assert agreeing < 0.001 and disagreeing > 0.05


def test_a_u_shaped_effect_is_found_and_a_copy_of_a_selected_term_is_not():
    rng = np.random.default_rng(0)
    values = rng.normal(size=600)
    inputs, event = np.column_stack([values, 2 * values]), (rng.random(600) < expit(values**2 - 1)).astype(float)
    tests = EntryTest([inputs], [event], np.arange(600)).run_step([frozenset(), frozenset([0])])
    assert tests[frozenset()]["adjusted_p_value"].to_numpy() == pytest.approx(3 * tests[frozenset()]["p_value"], abs=0)
    assert tests[frozenset()]["adjusted_p_value"].max() < 1e-4
    assert tests[frozenset([0])]["p_value"].to_dict() == {1: 1}


@pytest.mark.parametrize("cluster_count", [4, 30])
def test_site_effects_do_not_pass_for_predictors(cluster_count):
    rejection_count, cluster = 0, np.arange(600) % cluster_count
    for seed in range(40):
        rng = np.random.default_rng(seed)
        site_values = rng.normal(size=(cluster_count, 3))[cluster]
        inputs = np.column_stack([cluster % 2, site_values[:, 1], site_values[:, 2] / 2 + rng.normal(size=600)])
        event = rng.random(600) < expit(site_values[:, 0])
        rejection_count += compute_adjusted_p_values(inputs, event, cluster).min() <= FAMILYWISE_ERROR_RATE
    assert rejection_count <= 4


def test_an_effect_within_three_sites_is_found():
    rng = np.random.default_rng(0)
    cluster, inputs = np.arange(450) % 3, rng.normal(size=(450, 5))
    p_values = compute_adjusted_p_values(inputs, rng.random(450) < expit(cluster - 1 + 0.7 * inputs[:, 2]), cluster)
    assert np.flatnonzero(p_values <= FAMILYWISE_ERROR_RATE).tolist() == [2]


def test_only_as_published_uses_the_papers_entry_rule():
    cases = made_up_cases("response_rule", n=600, signal=0.1)
    models = {
        protocol: harness.estimator(design_for("response_rule", protocol, learners="logistic"))
        for protocol in ("cross_validated", "as_published")
    }
    default, published = (
        model.fit(cases.features, cases.targets, True).tables()["response_rule_candidates"].query("step == 1")
        for model in models.values()
    )
    assert default["may_enter"].equals((default["adjusted_p_value"] <= 0.025) & (default["gain"] >= 0.02))
    is_screened_in = stats.false_discovery_control(published["share_without_gain"]) <= 0.05
    assert published["may_enter"].equals(is_screened_in & (published["gain"] >= 0.02))
    assert "p_value" not in published


def test_skipping_failed_candidates_changes_no_prediction():
    cases, design = made_up_cases("response_rule"), design_for("response_rule", learners=["logistic", "tree", "knn"])
    cases.features.predictors["noise"] += 3 * cases.targets.observed["event"]
    final, fold = (harness.estimator(design).fit(cases.features, cases.targets, is_final) for is_final in (True, False))
    assert len(final.state["chosen"]) == 2
    expected = final.predict(cases.features)["served", "event"].predicted
    np.testing.assert_array_equal(fold.predict(cases.features)["served", "event"].predicted, expected)


def test_an_imputed_score_whose_event_is_undefined_follows_people_with_that_score():
    """The event is `score < 2 and gad7_score < 5`, so the table has a value only for scores of 2 and more."""
    table = np.array([[np.nan] * 3, [np.nan] * 3, [np.nan, 0, 0], [np.nan, 0, 0]])
    targets = Targets({"event": np.array([1, 0, np.nan, np.nan])}, np.ones(4), np.arange(4))
    targets = replace(targets, later={"event_by_score": columns_of(["0.0", "2.0", "3.0"], table)})
    for scores in ([0.0, 3, 0, 3], [1.0, 3, 1, 2]):
        assert _events(targets, np.array(scores), np.array(scores)).tolist() == [1, 0, 1, 0]
