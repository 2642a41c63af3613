"""Published equations reproduce `predict`, and predicted scores stay within the instrument's range."""

from dataclasses import replace

import duckdb
import numpy as np
import pytest
import statsmodels.formula.api as smf

from caseness.methods import harness
from cases import design_for, made_up_cases


def evaluate_sql(sql, predictors):
    with duckdb.connect() as connection:
        connection.register("baselines", predictors)
        return connection.execute(f"SELECT ({sql})::DOUBLE AS value FROM baselines").df()["value"].to_numpy()


@pytest.mark.parametrize(
    ("method", "options", "equation_count"),
    [
        ("response_rule", {"learners": "logistic"}, 1),
        ("response_rule", {"learners": "svm"}, 1),
        ("three_way", {"keep": 3}, 2),
        ("prognostic_index", {}, 2),
    ],
)
def test_served_equations_reproduce_predict(method, options, equation_count):
    cases = made_up_cases(method, n=150)
    model = harness.estimator(design_for(method, **options)).fit(cases.features, cases.targets, True)
    predictors = cases.features.predictors
    predictors["useful"] *= 4  # beyond the range of the training rows and of the instrument
    predictions, equations = model.predict(cases.features), model.tables()["equations"].query("model == 'served'")
    is_complete = predictors.notna().all(axis=1)
    assert len(equations) == equation_count
    for equation in equations.itertuples():
        values = evaluate_sql(equation.sql, predictors)
        expected = predictions["served", equation.outcome].predicted
        np.testing.assert_allclose(values[is_complete], expected[is_complete], rtol=0, atol=1e-9)
        assert np.isnan(values[predictors["useful"].isna()]).all()


def test_the_pooled_logistic_equation_matches_statsmodels():
    cases = made_up_cases("response_rule")
    predictors = cases.features.predictors
    predictors.fillna({"useful": 0, "arm": "a"}, inplace=True)
    predictors["useful"] = 50 + 10 * predictors["useful"]
    model = harness.estimator(design_for("response_rule", learners=["logistic", "svm"]))
    tables = model.fit(cases.features, cases.targets, True).tables()
    expected = smf.logit("event ~ useful", predictors.assign(event=cases.targets.observed["event"])).fit(disp=0)
    sql = tables["equations"].query("model == 'logistic'")["sql"].item()
    np.testing.assert_allclose(evaluate_sql(sql, predictors), expected.predict(), atol=1e-7)
    svm = tables["effects"].query("model == 'svm'").set_index("term")["value"]
    assert svm["intercept"] < 0 < svm["useful"]  # fewer than half have the event, which rises with `useful`


def test_predicted_scores_are_clipped_to_the_instruments_range():
    design = replace(design_for("prognostic_index"), min_score=6, max_score=14)
    cases = made_up_cases("prognostic_index")
    cases.features.columns["baseline"] = cases.targets.observed["score"]
    fits = harness.fit_folds(design, harness.training_cases(design, cases))
    predictions = harness.score(design, fits, cases).predictions
    for model in ("served", "alternate", "comparator"):
        predicted = predictions[model, "score"].predicted
        assert (predicted.min(), predicted.max()) == (6, 14)
    for sql in harness.estimator(design, fits[harness.FINAL]).tables()["rules"]["sql"]:
        values = evaluate_sql(sql, cases.features.predictors)
        assert (np.nanmin(values), np.nanmax(values)) == (6, 14)
