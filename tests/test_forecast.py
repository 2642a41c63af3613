"""The forecast's own parts. tests/test_conformance.py has what it shares with other methods."""

import numpy as np
import pytest
import torch

from caseness import UserError
from caseness.methods import data, harness
from caseness.methods.forecast import lstm
from caseness.methods.forecast.inputs import benchmark_inputs, fit_inputs, sequence_inputs
from caseness.simulate.service import KINDS, Service, simulate_service
from cases import design_for, made_up_cases


def test_one_pass_equals_a_plain_lstm_on_each_prefix():
    cases = made_up_cases("forecast", n=60)
    inputs = sequence_inputs(fit_inputs(cases.features), cases.features, "totals+interactions")
    weights = lstm.train(inputs, cases.targets.observed["event"], cases.targets.weight, 0, epochs=3, click_width=4)
    assert np.abs(weights["clicks"]).max() > 0
    steps = np.hstack([inputs.dense, np.log1p(inputs.clicks.toarray()) @ weights["clicks"]])
    plain = torch.nn.LSTM(steps.shape[1], 50, 3).double()
    plain.load_state_dict({k.removeprefix("lstm."): torch.tensor(v) for k, v in weights.items() if "lstm." in k})
    with torch.no_grad():
        last = [plain(torch.tensor(steps[row + 1 - n : row + 1]))[0][-1].numpy() for row, n in enumerate(inputs.review)]
    assert lstm.predict(weights, inputs) == pytest.approx(
        np.array(last) @ weights["head.weight"][0] + weights["head.bias"]
    )


def test_small_blocks_give_the_same_forecasts(monkeypatch):
    design, cases, found = (
        design_for("forecast", models=["lstm", "trajectory"]),
        made_up_cases("forecast", n=90, folds=2),
        [],
    )
    for rows in (10**6, 17):
        monkeypatch.setattr(data, "BLOCK_ROWS", rows)
        scored = harness.score(design, harness.fit_folds(design, cases), cases)
        found.append([prediction.predicted for prediction in scored.predictions.values()])
    np.testing.assert_allclose(*found, atol=1e-9)


def test_the_benchmarks_get_eight_scores_and_eight_flags():
    features = made_up_cases("forecast").features
    features.predictors.drop(columns=features.predictors.columns, inplace=True)
    row = int(np.argmax(features.columns["review"] == 3))
    found = benchmark_inputs(fit_inputs(features), features, "logistic", 8).dense[row]
    assert found[:8].tolist() == [*features.columns["score"][row - 2 : row + 1], 0, 0, 0, 0, 0]
    assert found[8:].tolist() == [1, 1, 1, 0, 0, 0, 0, 0]


def test_the_served_model_is_calibrated_and_keeps_its_specificity_on_new_people():
    design = design_for("forecast", models=["forest", "trajectory", "carry_forward"], specificity=0.9)
    train, new = made_up_cases("forecast", 1, n=3000), made_up_cases("forecast", 2, n=6000)
    method = harness.estimator(design).fit(train.features, train.targets, is_final=True)
    served, observed = method.predict(new.features)["served", "event"], new.targets.observed["event"]
    assert method.served_model == "trajectory"
    assert 1 - served.is_called[observed == 0].mean() == pytest.approx(0.9, abs=0.02)
    assert observed[served.predicted > 0.7].mean() == pytest.approx(
        served.predicted[served.predicted > 0.7].mean(), abs=0.03
    )


def test_the_papers_split_is_stratified_70_20_10():
    cases = made_up_cases("forecast", n=1000)
    parts = harness.estimator(design_for("forecast", "as_published")).published_parts(cases.features, cases.targets)
    first, event = cases.features.is_first, cases.targets.observed["event"]
    for part, size in (("train", 700), ("validation", 200), ("test", 100)):
        assert (parts[first] == part).sum() == pytest.approx(size, abs=2)
        assert event[first & (parts == part)].mean() == pytest.approx(event[first].mean(), abs=0.01)


def test_a_feature_set_without_data_is_an_error():
    cases = made_up_cases("forecast")
    del cases.features.sparse["interactions"]
    with pytest.raises(UserError, match="needs interactions"):
        harness.estimator(design_for("forecast")).fit(cases.features, cases.targets, is_final=True)


def test_an_external_dataset_without_a_needed_input_is_an_error():
    cases = made_up_cases("forecast")
    away = cases.about["episode_number"] >= 200
    cases.about.loc[away, ["dataset", "fold", "is_trainable"]] = ["away", np.nan, False]
    cases.features.predictors.loc[away, "noise"] = np.nan
    with pytest.raises(UserError, match="`away` has no noise"):
        harness.training_cases(design_for("forecast"), cases)


def test_the_simulated_service_is_shaped_like_the_papers():
    tables = simulate_service(Service(5000, clicks_per_period=5))
    assert (tables["assessments"].groupby("person_id", observed=True).size() <= 3).mean() == pytest.approx(
        0.6, abs=0.03
    )
    assert len(KINDS.drop_duplicates()) == 1133
    assert tables["episodes"]["end_date"].isna().any()
    assert all(table["person_id"].str.startswith("sim-").all() for table in tables.values())
