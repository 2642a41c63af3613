"""Categories that the training rows lack."""

import numpy as np
import pandas as pd
import pytest

from caseness import UserError
from caseness.methods.data import Cases, Features, Targets
from caseness.methods.encoding import fit_encoding
from caseness.methods.levels import check_unseen_levels, match_levels
from caseness.methods.monitoring import input_reference

TRAINED = ["employed"] * 30 + ["long-term sick"] * 20 + ["A+"] * 5


def build_cases(levels, dataset="away", fold=np.nan, status="observed"):
    features = Features(pd.DataFrame({"review": np.ones(len(levels))}), pd.DataFrame({"work": levels}))
    about = pd.DataFrame({"dataset": dataset, "fold": fold, "status": status}, index=features.columns.index)
    return Cases(features, Targets({}, np.ones(len(levels)), np.arange(len(levels))), about)


@pytest.fixture(scope="module")
def fit():
    features = build_cases(TRAINED).features
    return {"reference": input_reference(features), "method": {"inputs": fit_encoding(features.predictors)}}


def test_case_and_spacing_match_the_trained_level(fit):
    matched = match_levels(fit, build_cases(["EMPLOYED", "Long term  sick", "A-", None]))
    assert matched.features.predictors["work"].tolist() == ["employed", "long-term sick", "A-", None]


def test_few_unseen_levels_give_a_caution_without_their_values(fit):
    [(caution, detail)] = check_unseen_levels(fit, build_cases([*TRAINED, "retired"]))
    assert caution == "unseen_levels" and "`work`" in detail and "retired" not in detail
    assert not list(check_unseen_levels(fit, build_cases(TRAINED)))


@pytest.mark.parametrize("role", [{}, {"dataset": "home", "fold": 1, "status": "open"}])
def test_recoded_column_raises(fit, role):
    with pytest.raises(UserError, match="`work` has a value that the training rows lack in 30 of 50"):
        list(check_unseen_levels(fit, build_cases(["E"] * 30 + ["long-term sick"] * 20, **role)))
