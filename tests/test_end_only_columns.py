"""Which baseline columns are taken to be filled in at the end of treatment."""

import numpy as np
import pandas as pd
import pytest

from caseness.methods.leakage import is_filled_at_end, is_outcome_score

START_DATE = pd.Series(pd.date_range("2024-01-01", periods=300))
# Of the last 60 starters, two in three are still open.
IS_FINISHED = (START_DATE.index < 240) | (START_DATE.index % 3 == 0)
IS_FINISHED = pd.Series(IS_FINISHED)


def draw(levels, seed=0):
    return pd.Series(np.random.default_rng(seed).choice(np.array(levels, dtype=object), len(START_DATE)))


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(draw(["completed", "left"]).where(IS_FINISHED), id="blank"),
        pytest.param(
            draw(["completed", "left"]).where(IS_FINISHED | (START_DATE.index == 298)), id="one entered early"
        ),
        pytest.param(draw(["a", "b"]).where(IS_FINISHED & (START_DATE.index < 292)), id="two not entered yet"),
        pytest.param(draw(["moved", None]).where(IS_FINISHED), id="for half of the finished"),
        pytest.param(draw(["completed", "left"]).where(IS_FINISHED, "Being seen"), id="own placeholder"),
        pytest.param(draw([0, 1]).where(IS_FINISHED, 0).astype(float), id="zero until the end"),
        pytest.param(draw(range(20)).astype(float).where(IS_FINISHED), id="number"),
    ],
)
def test_end_only_column_is_detected(values):
    assert is_filled_at_end(values, IS_FINISHED, START_DATE)


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(draw(["a", "b"]).where(START_DATE.index < 240), id="no longer collected"),
        pytest.param(draw(["a", "b"]).where(START_DATE.index < 240, "new app"), id="new treatment"),
        pytest.param(draw(["a", "b"]).where(START_DATE.index < 290), id="entered a few days late"),
        pytest.param(draw([None]), id="always blank"),
    ],
)
def test_baseline_column_passes(values):
    assert not is_filled_at_end(values, IS_FINISHED, START_DATE)


@pytest.mark.parametrize("levels", [["a", None, None], [0] * 5 + [1], ["a", "b"]])
def test_random_columns_pass(levels):
    assert not any(is_filled_at_end(draw(levels, seed), IS_FINISHED, START_DATE) for seed in range(30))


def test_drift_in_a_rare_flag_passes_in_a_large_service():
    is_finished = pd.Series(np.arange(22_000) < 20_000)
    flag = pd.Series(np.random.default_rng(0).random(22_000) < np.where(is_finished, 0.12, 0.08)).astype(float)
    assert not is_filled_at_end(flag, is_finished, pd.Series(pd.date_range("2020-01-01", periods=22_000, freq="h")))


def test_copy_of_the_outcome_score_is_detected():
    baseline, outcome = draw(range(27), 1).astype(float), draw(range(27), 2).astype(float)
    assert is_outcome_score(outcome, outcome, baseline) and not is_outcome_score(baseline, outcome, baseline)
