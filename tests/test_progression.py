"""The statistics behind `progression`, against R, libraries and planted truths."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.neural_network import MLPClassifier

from caseness import UserError
from caseness.methods import harness
from caseness.methods.data import Targets
from caseness.methods.evaluation import evaluate
from caseness.methods.progression.describing import descriptives
from caseness.methods.progression.follow_up import cumulative_incidence, outcome_weights
from caseness.methods.progression.inputs import fit_inputs, fixed_columns, input_matrix
from caseness.methods.progression.learners import fit_member, member_log_odds
from caseness.methods.progression.structural import Panel
from caseness.simulate.medicare import Medicare
from caseness.stats.normal_imputation import completed, posterior_draws, uniforms
from caseness.stats.regression import with_intercept
from caseness.stats.weighting import stabilised_weights, weighted_regression
from cases import design_for, follow_up, made_up_cases
from helpers import rows, value


def reference(shared, name, data):
    folder = shared / "data/reference" / name
    return (
        pd.read_csv(folder / data),
        pd.read_csv(folder / "weights_expected.csv"),
        json.loads((folder / "expected.json").read_text()),
    )


def test_weights_and_effect_match_r_on_nhefs(shared):
    data, weights, expected = reference(shared, "iptw_nhefs", "nhefs.csv")
    data = data.set_index("seqn").loc[weights["seqn"]]
    numbers = stats.zscore(data[["age", "smokeintensity", "smokeyrs", "wt71"]].to_numpy())
    levels = pd.get_dummies(data[["sex", "race", "education", "exercise", "active"]].astype(str), drop_first=True)
    design, quit_smoking, person = (
        with_intercept(np.c_[levels, numbers, numbers**2]),
        data["qsmk"].to_numpy(),
        np.arange(len(data)),
    )
    found = stabilised_weights(person, quit_smoking, design[:, :1], design)
    np.testing.assert_allclose(found, weights["sw"], rtol=1e-6)
    effect = weighted_regression(
        with_intercept(quit_smoking), data["wt82_71"].to_numpy(), found, person, is_linear=True
    )
    assert effect.value[1] == pytest.approx(expected["effect_kg"], rel=1e-6)
    assert [effect.lower[1], effect.upper[1]] == pytest.approx(expected["ci"], abs=0.002)


def test_time_varying_weights_match_r_on_haartdat(shared):
    data, weights, _ = reference(shared, "iptw_haartdat", "haartdat.csv")
    # Treatment never stops there, so the weights change only until it starts.
    is_untreated = data.groupby("patient")["haartind"].shift(fill_value=0) == 0
    years = data[is_untreated]
    design = with_intercept(years[["sex", "age", "cd4.sqrt"]].to_numpy())
    found = stabilised_weights(years["patient"].to_numpy(), years["haartind"].to_numpy(), design[:, :3], design)
    carried = pd.Series(found, years.index).reindex(data.index).ffill()
    np.testing.assert_allclose(carried, weights["w_treat_logit"], rtol=1e-6)


def censored_cases(n, seed, target_scale, censoring_scale):
    """Returns the cases, and the risk that these same people would show with no censoring."""
    cases, random = made_up_cases("progression", seed, n, signal=0, folds=2), np.random.default_rng(seed + 1)
    useful = cases.features.predictors["useful"].fillna(0).to_numpy()
    scales = [target_scale(useful), 9000, 1, censoring_scale(useful), 5000]
    days = np.column_stack([np.ceil(random.exponential(scale, n)) for scale in scales])
    days[:, 2] = 1095
    ending = np.array(["target", "death", "horizon", "left", "end_of_data"])[days.argmin(axis=1)]
    cases.targets.later.update(follow_up(days.min(axis=1), ending))
    cases.targets.observed["event"] = np.where(np.isin(ending, ["left", "end_of_data"]), np.nan, ending == "target")
    cases.about["status"] = pd.Series(ending).map({"left": "lost", "end_of_data": "open"}).fillna("observed")
    return cases, (days[:, :3].argmin(axis=1) == 0).mean()


def test_censoring_weights_reproduce_aalen_johansen():
    cases, _ = censored_cases(2000, 0, lambda x: 3000, lambda x: 3000)
    weight = outcome_weights(cases.targets, np.empty((2000, 0)), 1095)
    curve = cumulative_incidence(cases.targets, 1095).query("event == 'target'")
    assert np.nansum(weight * cases.targets.observed["event"]) / 2000 == pytest.approx(
        curve["incidence"].iloc[-1], abs=1e-9
    )
    assert weight.sum() == pytest.approx(2000)


def test_censoring_weights_allow_for_who_leaves():
    cases, risk = censored_cases(30_000, 0, lambda x: 4000 * np.exp(-x), lambda x: 2000 * np.exp(-x))
    event, useful = (
        np.nan_to_num(cases.targets.observed["event"]),
        cases.features.predictors[["useful"]].fillna(0).to_numpy(),
    )
    assert np.average(event, weights=outcome_weights(cases.targets, useful, 1095)) == pytest.approx(risk, abs=0.015)
    assert np.average(event, weights=outcome_weights(cases.targets, useful[:, :0], 1095)) < risk - 0.025


def test_a_predictor_that_only_tells_the_year_does_not_seem_to_predict():
    random, n = np.random.default_rng(0), 40_000
    remaining, onset = random.integers(1, 2000, n), np.ceil(random.exponential(5000, n))
    days = np.c_[onset, np.full(n, 1095), remaining]
    ending = np.array(["target", "horizon", "end_of_data"])[days.argmin(axis=1)]
    targets = Targets({}, np.ones(n), np.arange(n), follow_up(days.min(axis=1), ending))
    age = stats.zscore(random.normal(size=n) - remaining / 2000)[:, None]
    alike, allowing = (
        roc_auc_score(ending == "target", age, sample_weight=outcome_weights(targets, x, 1095))
        for x in (age[:, :0], age)
    )
    assert alike > 0.525 and allowing == pytest.approx(0.5, abs=0.012)


def test_with_nothing_to_find_and_a_third_censored_it_predicts_the_true_risk():
    (cases, risk), design = censored_cases(6000, 0, lambda x: 6000, lambda x: 4000), design_for("progression")
    event = cases.targets.observed["event"]
    assert np.isnan(event).mean() == pytest.approx(1 / 3, abs=0.02) and np.nanmean(event) > risk + 0.03
    fits = harness.fit_folds(design, harness.training_cases(design, cases))
    scored = harness.score(design, fits, cases)
    metrics, _ = evaluate(harness.estimator(design, fits[0]), harness.with_judging_weights(design, cases), scored, {})
    figures = metrics.query("model == 'served'").set_index("metric")
    assert scored.predictions["served", "event"].predicted.mean() == pytest.approx(risk, abs=0.01)
    assert figures.loc["auc", "ci_lower"] < 0.5 < figures.loc["auc", "ci_upper"]
    assert figures.loc["event_rate", "value"] == pytest.approx(risk, abs=0.01)


def test_a_horizon_past_the_data_is_an_error():
    cases = made_up_cases("progression")
    cases.targets.later.update(follow_up(np.full(240, 300), ["target", "end_of_data"] * 120))
    with pytest.raises(UserError, match="longest follow-up is 300 days"):
        outcome_weights(cases.targets, np.empty((240, 0)), 1095)


def test_stored_network_and_stack_predict_as_scikit_learn_does():
    random = np.random.default_rng(0)
    inputs, weight = random.normal(size=(300, 3)).astype(np.float32).astype(float), np.ones(300)
    event = (random.random(300) < expit(inputs[:, 1])).astype(float)
    network = MLPClassifier((6,), solver="lbfgs", alpha=1e-8, tol=1e-3, max_iter=1200, random_state=4).fit(
        inputs[:, 1:], event, weight
    )
    stack = GradientBoostingClassifier(random_state=28, learning_rate=0.01, subsample=0.6).fit(inputs, event, weight)
    for model, theirs in (("mlp", network.predict_proba(inputs[:, 1:])), ("ipm", stack.predict_proba(inputs))):
        np.testing.assert_allclose(
            expit(member_log_odds(fit_member(model, inputs, event, weight, 0), inputs)), theirs[:, 1], atol=1e-5
        )


def test_normal_imputation_restores_the_covariance():
    covariance = np.array([[1, 0.8, 0.3], [0.8, 1, 0], [0.3, 0, 2]])
    data, keys = np.random.default_rng(0).multivariate_normal([1, 0, -1], covariance, 8000), np.arange(8000) * 7919
    blanked = np.where(uniforms(keys, 3, 0) < 0.4, np.nan, data)
    filled = completed(blanked, **posterior_draws(blanked, 2, 0)[-1], chances=uniforms(keys, 3, 1))
    assert np.isnan(blanked).mean() == pytest.approx(0.4, abs=0.01)
    np.testing.assert_allclose(np.cov(filled.T), covariance, atol=0.12)
    np.testing.assert_array_equal(filled[~np.isnan(blanked)], data[~np.isnan(blanked)])


def test_descriptive_tests():
    predictors = pd.DataFrame({"days": [1.0, 2, 3, 4, 8, 9], "has_flag": [0.0, 0, 1, 1, 1, 1]})
    table = pd.DataFrame(descriptives(predictors, np.array([0, 0, 0, 1, 1, 1]))).groupby("variable")["p_value"].first()
    assert table["days"] == pytest.approx(stats.ttest_ind([1, 2, 3], [4, 8, 9]).pvalue)
    assert table["has_flag"] == pytest.approx(stats.chi2.sf(3, 1))


def test_the_structural_models_tests_match_statsmodels_and_spare_a_category_without_events():
    cases = made_up_cases("progression", n=3000, signal=0.3)
    event = cases.targets.observed["event"]
    cases.features.predictors.loc[np.flatnonzero(event == 0)[:30], "arm"] = "rare"
    state = fit_inputs(cases.features)
    inputs, terms = input_matrix(state, cases.features), state["terms"][1:]
    panel = Panel.of(cases.targets, inputs[:, fixed_columns(state)], 0.01)
    found = panel.predictor_effects(inputs, terms, cases.targets.cluster).set_index("term")
    assert found.index[found["p_value"].isna()].tolist() == ["arm=rare"]
    years = panel.years
    design = pd.DataFrame(inputs[years["person"], 1:], years.index, terms).join(years[["is_exposed", "was_exposed"]])
    model = sm.GLM(
        years["has_event"], sm.add_constant(design), sm.families.Binomial(), var_weights=panel.weights["truncated"]
    )
    expected, both = model.fit(cov_type="HC0"), ["useful", "noise"]
    np.testing.assert_allclose(found.loc[both, "value"], expected.params[both], atol=0.005)
    np.testing.assert_allclose(found.loc[both, ["ci_lower", "ci_upper"]], expected.conf_int().loc[both], atol=0.005)
    assert found.loc["useful", "p_value"] < 0.001 < found.loc["noise", "p_value"]


def test_each_of_the_papers_models_has_its_roc_curve():
    cases, design = made_up_cases("progression", n=600), design_for("progression", "as_published")
    fits = harness.fit_folds(design, harness.training_cases(design, cases))
    scored, event = harness.score(design, fits, cases), cases.targets.observed["event"]
    curves = evaluate(harness.estimator(design, fits[0]), cases, scored, {})[1].query("curve == 'roc'")
    assert set(curves["model"]) - {"served", "comparator"} == {"msm", "mlp", "ipm", "mlp_imputed", "ipm_imputed"}
    held_out = scored.roles["part"] == "test"
    for model, points in curves.query("0 < x < 1").groupby("model"):
        false_rate, true_rate, _ = roc_curve(event[held_out], scored.predictions[model, "event"].predicted[held_out])
        lowest, highest = (np.interp(points["x"] + shift, false_rate, true_rate) for shift in (-1e-9, 1e-9))
        assert points["y"].between(lowest - 1e-6, highest + 1e-6).all()


def test_weighting_recovers_the_planted_effect_in_the_demo(demo):
    query = "SELECT ci_lower, ci_upper FROM effects WHERE study = 'alzheimers' AND term = 'exposure' AND model = '{}'"
    [(lower, upper)], [(unweighted_lower, _)] = (rows(demo, query.format(model)) for model in ("msm", "msm_unweighted"))
    assert lower < Medicare.odds_ratio < upper and unweighted_lower > lower + 0.15
    assert value(
        demo,
        "SELECT max(abs(weighted)) < 0.1 AND min(unweighted) > 0.1 FROM progression_balance WHERE study = 'alzheimers'",
    )


def test_the_demo_shows_how_the_papers_design_flatters(demo):
    auc = dict(
        rows(
            demo,
            "SELECT study, value FROM metrics WHERE model = 'logistic' AND metric = 'auc' AND subgroup IS NULL AND study LIKE 'alz%'",
        )
    )
    mean = dict(rows(demo, "SELECT study, avg(predicted) FROM predictions GROUP BY study"))
    assert auc["alzheimers_as_published"] > auc["alzheimers"] + 0.05
    assert mean["alzheimers_as_published"] > 3 * mean["alzheimers"]
