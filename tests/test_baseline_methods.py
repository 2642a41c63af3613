"""The methods that predict from baseline, end to end on simulated trials with planted truths."""

import itertools
import re

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

from caseness.methods import harness
from caseness.methods.cautions import cautions
from caseness.methods.evaluation import evaluate
from caseness.methods.three_way.cut_points import CutPoints, classify, search
from caseness.methods.three_way.ranking import elbow, ranking
from caseness.simulate import primary_care, trials
from caseness.simulate.files import write_tables
from caseness.stats.funnel import funnel
from caseness.stats.sample_size import cox_snell_r2, riley_minimum
from caseness.stats.stepwise import Regressions, stepwise
from cases import design_for, made_up_cases
from helpers import built, frame, rows, value

SETTINGS = """
datasets:
  app: {episodes: simulated_app_episodes.csv, assessments: simulated_app_assessments.csv}
  exercise: {episodes: simulated_exercise_episodes.csv, assessments: simulated_exercise_assessments.csv}
  care: {episodes: simulated_care_episodes.csv, assessments: simulated_care_assessments.csv}
studies:
  rule:
    method: response_rule
    dataset: app
    outcome: {instrument: phq9, day: 28, window_days: 3, event: score < 10 and score <= 0.5 * baseline}
    predictors: [age, sex, treatment, is_short_of_money, phq9, gad7]
    folds: 2
    options: {splits: 200, imputations: 5}
  three:
    method: three_way
    dataset: exercise
    outcome: {instrument: ids_c, event: remission, non_response: score > 0.3 * baseline}
    predictors: [bdnf, positive_affect, self_rated_severity, fitness, age, il6, il1b, anhedonia, insomnia, sex]
    folds: 2
    options: {bootstraps: 10, imputations: 2, keep: 4}
  index: &index
    method: prognostic_index
    dataset: care
    cluster: site
    train_on: [is_subthreshold = 0]
    subgroups: [treatment]
    outcome: {instrument: cesd, day: 182, window_days: 30, event: score >= 30}
    predictors:
      physical: [physical_symptoms, physical_2]
      mental: [cesd, lasting_symptoms, mental_3]
      social: [social_support, social_2]
      demographic: [work, ethnic_group]
    options: {control: usual care}
  index_as_published:
    <<: *index
    protocol: as_published
"""
KEY = "USING (dataset, person_id, episode_id)"


@pytest.fixture(scope="module")
def care():
    tables = primary_care.simulate_primary_care(people=4000, first_practice_effect=6, case_mix=1)
    tables["episodes"]["work"] = tables["episodes"]["work"].replace("unemployed", "can't work @{x}")
    return tables


@pytest.fixture(scope="module")
def folder(tmp_path_factory, care):
    folder = tmp_path_factory.mktemp("trials")
    write_tables(folder, "app", trials.simulate_app_trial(3000))
    write_tables(folder, "exercise", trials.simulate_exercise_trial(500))
    write_tables(folder, "care", care)
    return built(folder, {"caseness.yaml": SETTINGS})


def test_the_planted_rule_is_found(folder):
    assert rows(folder, "SELECT rule, sql FROM rules WHERE study = 'rule'") == [
        ("gad7 above 10", '"gad7" > 10.0'),
        ("gad7 of 10 or below", '"gad7" <= 10.0'),
    ]
    [(lower, upper)] = rows(folder, "SELECT ci_lower, ci_upper FROM effects WHERE model = 'rule'")
    assert lower < trials.APP_TRIAL_ODDS_RATIO < upper < 0.5
    assert rows(folder, "SELECT count(DISTINCT model), count(DISTINCT term) FROM selection WHERE study = 'rule'") == [
        (13, 8)
    ]
    assert rows(folder, "SELECT DISTINCT term FROM selection WHERE study = 'rule' AND is_selected") == [("gad7",)]


def test_imputed_outcomes_train_but_never_test(folder):
    counts = f"""SELECT status, split, is_trainable, count(*) FROM predictions JOIN labels USING (study, dataset, person_id, episode_id)
        JOIN cohort USING (study, dataset, person_id, episode_id) JOIN baselines {KEY} WHERE study = 'rule' GROUP BY ALL ORDER BY ALL"""
    silent, imputed, tested = rows(folder, counts)
    assert [silent[:3], imputed[:3], tested[:3]] == [
        ("lost", "unobserved", False),
        ("lost", "unobserved", True),
        ("observed", "test", True),
    ]
    assert silent[3] == value(
        folder,
        "SELECT count(*) FROM (SELECT 1 FROM assessments WHERE dataset = 'app' GROUP BY person_id HAVING max(day) = 0)",
    )
    assert (
        value(folder, "SELECT missing FROM imputations WHERE study = 'rule' AND variable = '(outcome)'") == imputed[3]
    )
    assert (
        value(
            folder,
            "SELECT n FROM metrics WHERE study = 'rule' AND model = 'served' AND metric = 'auc' AND review IS NULL",
        )
        == tested[3]
    )


def test_three_way_keeps_the_planted_predictors_and_a_remitter_is_no_non_responder(folder):
    kept = rows(folder, "SELECT term FROM selection WHERE study = 'three' AND outcome = 'event' AND is_selected")
    assert len(kept) == 4  # the fourth planted effect is too weak to count on at this size
    assert {term for (term,) in kept} > {"bdnf", "positive_affect", "self_rated_severity"}
    both = "SELECT max(total) FROM (SELECT sum(observed) AS total FROM labels WHERE study = 'three' GROUP BY person_id)"
    assert value(folder, both) == 1


def test_adjusted_metrics_follow_from_the_classes(folder):
    for outcome, label, names in (
        ("event", "remitter", ("ppv", "sensitivity")),
        ("non_response", "non_responder", ("npv", "specificity")),
    ):
        tested = frame(folder, f"SELECT * FROM predictions WHERE study = 'three' AND outcome = '{outcome}'")
        is_called, is_true = tested["predicted_class"] == label, tested["observed"] == 1
        for name, expected in zip(names, (is_true[is_called].mean(), is_called[is_true].mean()), strict=True):
            assert value(
                folder, f"SELECT value FROM metrics WHERE metric = 'adjusted_{name}' AND review IS NULL"
            ) == pytest.approx(expected)
    assert value(folder, "SELECT sum(n) FROM three_way_ratios") == 500


def test_three_way_rules_divide_the_complete_rows(folder):
    rules = rows(folder, "SELECT sql, n FROM rules WHERE study = 'three'")
    complete = "dataset = 'exercise' AND bdnf + fitness + positive_affect + il6 + il1b IS NOT NULL"
    counts = [value(folder, f"SELECT count(*) FROM baselines WHERE {complete} AND ({sql})") for sql, _ in rules]
    assert sum(counts) == value(folder, f"SELECT count(*) FROM baselines WHERE {complete}")
    assert np.array(counts) / sum(counts) == pytest.approx([n / 500 for _, n in rules], abs=0.05)


def test_the_cut_point_search_matches_a_full_search():
    random = np.random.default_rng(0)
    remits, fails, _ = random.dirichlet([1, 1, 0.6], 30).T
    draw = random.random(30)
    remitted, failed = (draw < remits).astype(float), (draw > 1 - fails).astype(float)

    def coverage(cuts):
        labels = classify(cuts, remits, fails)
        sides = [(labels == "remitter", remitted), (labels == "non_responder", failed)]
        qualifies = all(
            called.any() and truth[called].mean() >= 0.7 and called[truth == 1].mean() >= 0.2 for called, truth in sides
        )
        return qualifies * (labels != "neither").sum()

    pairs = list(itertools.combinations_with_replacement(np.sort(remits / fails) * 1.000001, 2))
    best = max(coverage(CutPoints(a, b, c / 100)) for a, b in pairs for c in range(0, 100, 2))
    assert coverage(search(remits, fails, remitted, failed)) == best > 0
    assert search(remits, fails, np.zeros(30), failed).b == np.inf


def test_the_elbow_is_the_widest_gap_in_the_better_half():
    assert elbow(np.array([2, 4, 6, 13, 14, 15, 16, 30])) == 3
    assert elbow(np.array([2])) == 1


def test_the_elbow_can_keep_every_term_or_none():
    draws = np.random.default_rng(0).normal(size=(200, 2, 3))
    assert not ranking(draws, keep=None)["is_selected"].any()
    assert ranking(draws + 5, keep=None)["is_selected"].all()


def test_few_clusters_do_not_let_noise_in():
    for seed in range(5):
        cases = made_up_cases("response_rule", seed, signal=0)
        cases.targets.cluster[:] = np.arange(240) % 4
        assert (
            harness.estimator(design_for("response_rule")).fit(cases.features, cases.targets, True).served_model
            == "base_rate"
        )


def test_the_index_finds_the_planted_predictors_and_their_weights(folder):
    found = frame(
        folder, "SELECT * FROM effects WHERE study = 'index' AND model = 'served' AND outcome = 'score'"
    ).set_index("term")
    assert {term.partition("=")[0] for term in found.index} == {"intercept", "work", *primary_care.EFFECTS}
    planted = {**primary_care.EFFECTS, "cesd": primary_care.EFFECTS["cesd"] / 9}
    assert found["value"][list(planted)].to_dict() == pytest.approx(planted, rel=0.25)
    assert value(folder, "SELECT count(*) FROM effects WHERE model = 'alternate' AND term = 'cesd'") == 0
    assert value(folder, "SELECT min(correlation) FROM index_control_refit") > 0.95
    assert value(folder, "SELECT count(*) FROM index_add_back WHERE study = 'index' AND model = 'served'") == 4
    rates = rows(
        folder, "SELECT event_rate FROM index_quartiles WHERE study = 'index' AND model = 'served' ORDER BY quartile"
    )
    assert len(rates) == 4 and rates == sorted(rates)


def test_the_alternate_index_gets_every_check(folder):
    own = "WHERE study = 'index' AND model = 'alternate'"
    kept = {term.partition("=")[0] for (term,) in rows(folder, f"SELECT term FROM index_retests {own}")}
    added = {term for (term,) in rows(folder, f"SELECT term FROM index_add_back {own}")}
    assert len(kept) + len(added) == len(kept | added) == 8 and "cesd" not in kept | added
    assert value(folder, f"SELECT correlation FROM index_control_refit {own}") > 0.95
    refitted = rows(folder, "SELECT term FROM effects WHERE study = 'index' AND model = 'control_arm_alternate'")
    assert {term.partition("=")[0] for (term,) in refitted} == {"intercept", *kept}


def test_quartiles_without_imputation_are_of_the_complete_rows(folder):
    sql = value(folder, "SELECT sql FROM rules WHERE study = 'index' AND rule LIKE 'index:%'")
    tested = f"predictions JOIN baselines {KEY} WHERE study = 'index' AND outcome = 'score' AND split = 'test'"
    sizes = dict(rows(folder, "SELECT model, sum(n) FROM index_quartiles WHERE study = 'index' GROUP BY model"))
    assert rows(folder, f"SELECT count({sql}), count(*) FROM {tested}") == [(sizes["complete_cases"], sizes["served"])]


def test_the_published_index_is_validated_without_its_development_third_and_ranks_everyone(folder):
    own = "WHERE study = 'index_as_published'"
    people = frame(
        folder, f"SELECT * FROM predictions JOIN baselines {KEY} {own} AND outcome = 'score' AND observed IS NOT NULL"
    )
    validated = people[people["part"] == "validation"]
    figures = f"SELECT subgroup, n FROM metrics {own} AND model = 'preliminary' AND metric = 'squared_correlation'"
    sizes = dict(rows(folder, figures))
    assert sizes[None] == len(validated) == pytest.approx(people["part"].count() * 2 / 3, rel=0.05)
    for arm, n in validated["treatment"].value_counts().items():
        assert sizes[f"treatment={arm}"] == n
    assert people["is_subthreshold"].any()
    assert value(folder, f"SELECT sum(n) FROM index_quartiles {own} AND model = 'served'") == len(people)


def fitted(design, cases):
    """The final model, the scored rows and the cautions."""
    fits = harness.fit_folds(design, harness.training_cases(design, cases))
    final, scored = harness.estimator(design, fits[harness.FINAL]), harness.score(design, fits, cases)
    found = cautions(final, cases, scored, evaluate(final, cases, scored, {})[0])
    return final, scored, dict(found.itertuples(index=False))


def complete_cases(method):
    cases = made_up_cases(method)
    cases.features.predictors.fillna({"useful": 0, "arm": "a"}, inplace=True)
    return cases, cases.features.predictors


def test_each_step_of_the_index_gives_its_r2():
    cases, people = complete_cases("prognostic_index")
    steps = harness.estimator(design_for("prognostic_index")).fit(cases.features, cases.targets, True).tables()
    last = steps["index_steps"].query("model == 'served'").iloc[-1]
    theirs = smf.ols("score ~ useful", people.assign(score=cases.targets.observed["score"])).fit()
    assert (last["term"], last["r2"]) == ("useful", pytest.approx(theirs.rsquared))


def test_a_runner_up_has_its_coefficient():
    cases, people = complete_cases("response_rule")
    people["noise"] = people["useful"] + people["noise"] / 4
    method = harness.estimator(design_for("response_rule", learners="logistic"))
    found = method.fit(cases.features, cases.targets, True).tables()["response_rule_candidates"]
    [runner_up] = found.query("may_enter and not is_selected").itertuples()
    theirs = smf.logit("event ~ standardize(noise)", people.assign(event=cases.targets.observed["event"])).fit(disp=0)
    assert (runner_up.term, runner_up.coefficient) == ("noise", pytest.approx(theirs.params.iloc[1]))
    assert found["coefficient"].notna().equals(found["may_enter"])


def test_a_predictor_that_separates_the_classes_has_an_effect_and_a_caution():
    cases, people = complete_cases("response_rule")
    design = design_for("response_rule", "as_published", learners="logistic")
    assert "classes_separate" not in fitted(design, cases)[2]
    people["useful"] = cases.targets.observed["event"]
    final, _, found = fitted(design, cases)
    [rule] = final.tables()["effects"].query("model == 'rule'").itertuples()
    assert 1 < rule.ci_lower < rule.value < rule.ci_upper < np.inf
    assert "classes_separate" in found


def test_rileys_minimum_does_not_take_an_in_sample_r2_as_it_stands():
    cases = made_up_cases("three_way", signal=0.2)
    _, scored, found = fitted(design_for("three_way", "as_published"), cases)
    observed = cases.targets.observed["non_response"]
    apparent = cox_snell_r2(observed, scored.predictions["served", "non_response"].predicted, cases.targets.weight)
    assert f"shrunk from {apparent:.3f} in sample" in found["small_sample"]
    minimum = int(re.search(r"minimum is ([\d,]+),", found["small_sample"])[1].replace(",", ""))
    assert minimum > riley_minimum(4, apparent, observed.mean())


def test_the_index_as_sql_reproduces_the_served_model(folder):
    sql = value(folder, "SELECT sql FROM rules WHERE study = 'index' AND rule LIKE 'index:%'")
    gaps = f"SELECT count({sql}), max(abs({sql} - predicted)) FROM predictions JOIN baselines {KEY} WHERE study = 'index' AND outcome = 'score' AND split <> 'test'"
    [(compared, gap)] = rows(folder, gaps)
    assert compared > 300 and gap < 1e-9


def test_the_event_probability_follows_from_the_effects_and_the_index(folder):
    effects = "effects WHERE study = 'index' AND model = 'served' AND outcome = 'event' AND measure = 'coefficient'"
    coefficients = dict(rows(folder, f"SELECT term, value FROM {effects}"))
    sql = value(folder, "SELECT sql FROM rules WHERE study = 'index' AND rule LIKE 'index:%'")
    scored = f"predictions JOIN baselines {KEY} WHERE study = 'index' AND outcome = 'event' AND split <> 'test'"
    index, predicted = np.array(rows(folder, f"SELECT {sql} AS index, predicted FROM {scored} AND index IS NOT NULL")).T
    assert len(index) > 300
    np.testing.assert_allclose(expit(coefficients["intercept"] + coefficients["index"] * index), predicted, atol=1e-9)
    published = "SELECT DISTINCT study, outcome FROM equations WHERE model = 'served' AND study <> 'rule'"
    assert len(rows(folder, published)) == 6


def test_held_out_r2_is_near_the_truth_and_the_poor_site_stands_out(folder, care):
    tested = frame(
        folder, "SELECT * FROM predictions WHERE study = 'index' AND outcome = 'score' AND split = 'test'"
    ).merge(care["truth"])
    spread = np.cov(tested["observed"], aweights=tested["weight"], ddof=0)
    true_r2 = 1 - np.average((tested["observed"] - tested["expected"]) ** 2, weights=tested["weight"]) / spread
    r2 = "SELECT value FROM metrics WHERE study = 'index' AND model = 'served' AND metric = 'r2' AND subgroup IS NULL AND review IS NULL"
    assert value(folder, r2) == pytest.approx(true_r2, abs=0.03)
    sites = frame(
        folder, "SELECT * FROM case_mix WHERE study = 'index' AND outcome = 'score' AND subgroup LIKE 'site=%'"
    )
    assert sites.loc[sites["shrunken_difference"].idxmax(), ["subgroup", "is_outlier"]].tolist() == [
        "site=Simulated practice 001",
        True,
    ]
    assert sites["is_outside_95"].dropna().mean() < 0.12


def test_a_tiny_site_is_never_an_outlier():
    observed = np.r_[np.full(3, 9.0), np.full(30, 9.0), np.zeros(30)]
    groups = {"tiny": np.arange(3), "poor": np.arange(3, 33), "usual": np.arange(33, 63)}
    table = funnel(observed, np.zeros(63), np.full(63, 4.0), np.ones(63), groups)
    assert table["is_outlier"].tolist() == [False, True, False]
    assert table["shrunken_difference"][0] < table["shrunken_difference"][1] < 9


def test_stepwise_tests_match_statsmodels(care):
    people = care["episodes"].dropna().merge(care["truth"]).head(300)
    people["score"] = people["expected"] + np.random.default_rng(0).normal(0, 8, 300)
    inputs = np.column_stack(
        [people["social_support"], people["work"] == "retired", people["work"] == "employed", people["care_2"]]
    ).astype(float)
    regressions = Regressions(
        [inputs], people["score"], people["sampling_weight"], {"support": [0], "work": [1, 2], "noise": [3]}
    )
    smaller, larger = (
        smf.wls(f"score ~ social_support {more}", people, weights=people["sampling_weight"]).fit()
        for more in ("", "+ work")
    )
    assert regressions.test("work", ["support"]) == pytest.approx(
        (larger.compare_f_test(smaller)[1], larger.rsquared - smaller.rsquared)
    )
    assert list(stepwise(regressions, ["noise", "work", "support"], 1e-6))[-1].chosen == ["support"]
