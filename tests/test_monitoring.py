"""The rules behind monitoring, on made-up rows."""

import numpy as np
import pandas as pd
import pytest

from caseness import UserError
from caseness.methods import monitoring
from caseness.warehouse.study_variables import study_variables
from caseness.workspace.settings import Settings
from cases import made_up_cases


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [("noise", "31-50", "was a number"), ("arm", 1.0, "was a category"), ("arm", "A", "none of the values")],
)
def test_a_recoded_predictor_is_refused(name, values, message):
    features = made_up_cases("response_rule").features
    reference = monitoring.input_reference(features)
    features.predictors[name] = values
    with pytest.raises(UserError, match=message):
        monitoring.as_trained(reference, features)
    features.predictors[name] = np.nan
    assert list(monitoring.as_trained(reference, features).predictors.dtypes) == [float, float, object]


def test_the_stability_index_of_a_planted_shift():
    """For a normal variable moved by d standard deviations it is about d squared."""
    old, new = (made_up_cases("response_rule", seed, n=20_000).features for seed in (0, 1))
    new.predictors["useful"] += 0.5
    shift = monitoring.input_shift(monitoring.input_reference(old), new, np.arange(20_000), pd.Series([None] * 20_000))
    index = shift.set_index("input")["stability_index"]
    assert index["useful"] == pytest.approx(0.25, abs=0.04) and index.drop("useful").max() < 0.01


def test_which_prospective_rows_are_a_fair_sample():
    weeks = {
        "settled": ["prospective"] * 20,
        "awaited": ["prospective"] * 18 + ["live"] * 2,
        "earlier": ["prospective"] * 19 + ["test"],
    }
    rows = pd.DataFrame(
        [(week, split) for week, splits in weeks.items() for split in splits], columns=["week", "split"]
    )
    rows = rows.assign(
        dataset="d", was_seen=rows["week"] == "earlier", elapsed_days=np.where(rows["week"] == "awaited", 300, 900)
    )
    assert set(rows["week"][monitoring.complete_rows(rows, None)]) == {"settled", "earlier"}
    # With a rare outcome, the one person in twenty who is missing is the one with the event.
    assert set(rows["week"][monitoring.complete_rows(rows, 730)]) == {"settled"}
    assert not monitoring.is_steady(rows.assign(is_new=False)) and monitoring.is_steady(rows.assign(is_new=True))


def test_only_a_threshold_that_the_outcome_names_redefines_it():
    def definition(**thresholds):
        study = {
            "method": "forecast",
            "dataset": "d",
            "outcome": {"instrument": "phq9", "event": "reliable_improvement"},
        }
        settings = {
            "datasets": {"d": {"assessments": "a.csv"}},
            "studies": {"s": study},
            "instruments": {"phq9": thresholds},
        }
        return study_variables("s", Settings.model_validate(settings), {"d": {}})["definition"]

    assert definition() == definition(remission=2) != definition(reliable_change=4)
