"""Imputation and pooling. benchmarks/trial_accuracy.py measures coverage."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from caseness.methods.imputing import Incomplete
from caseness.stats.imputation import fill, nearest_donors
from caseness.stats.pooling import pool, pooled_linear, pooled_logistic


@pytest.fixture(scope="module")
def truth():
    random = np.random.default_rng(0)
    known = random.normal(size=1500)
    many = (np.searchsorted(np.linspace(-2, 2, 29), known + random.normal(0, 0.2, 1500)) * 7) % 30
    few = np.searchsorted([-0.5, 0.5], known + random.normal(0, 0.5, 1500))
    return np.column_stack(
        [known, known**2 + known + random.normal(size=1500), few, many, known > random.normal(size=1500)]
    )


@pytest.fixture(scope="module")
def incomplete(truth):
    data = truth.copy()
    data[:, 1:][np.random.default_rng(1).random((1500, 4)) < expit(-1 + truth[:, :1])] = np.nan
    return Incomplete(data, np.array([0, 0, 3, 30, 0]), list("abcde"), 5)


def test_imputations_undo_the_bias_of_data_missing_at_random(truth, incomplete):
    copies, is_missing = np.array(incomplete.completed(5, seed=0)), np.isnan(incomplete.data)
    assert (copies[:, ~is_missing] == truth[~is_missing]).all()
    for column in (1, 2, 4):
        bias = np.nanmean(incomplete.data[:, column]) - truth[:, column].mean()
        assert abs(copies[:, :, column].mean() - truth[:, column].mean()) < abs(bias) / 3
        assert np.isin(copies[:, :, column], incomplete.data[:, column]).all()
    assert (copies[:, is_missing[:, 3], 3] == truth[is_missing[:, 3], 3]).mean() > 3 / 30
    assert incomplete.diagnostics(list(copies), 0)["error_to_spread"].median() == pytest.approx(1.41, abs=0.2)


def test_new_rows_are_imputed_from_the_training_rows(incomplete):
    new = np.array([[known, np.nan, np.nan, np.nan, np.nan] for known in (-0.5, 1.5)])
    new[:, 2], new[:, 4] = [1, 2], [0, 1]
    copies = np.array(fill(incomplete.filler([1], seed=0), new))
    assert copies[:, :, 1].mean(axis=0) == pytest.approx([-0.25, 3.75], abs=1)


def test_nearest_donors_match_a_full_search():
    random = np.random.default_rng(0)
    donors, wanting = random.normal(size=(200, 3)), random.normal(size=(30, 3))
    donors = donors[np.argsort(donors[:, 0])]
    expected = np.argsort(((wanting[:, None] - donors) ** 2).sum(axis=2), axis=1)[:, :5]
    assert (nearest_donors(donors, wanting, 5) == expected).all()


def test_pooling_matches_mice(shared):
    folder = shared / "data/reference/rubin"
    estimates = pd.read_csv(folder / "per_imputation.csv").groupby(["model", "term"])
    for row in pd.read_csv(folder / "pooled_expected.csv").to_dict("records"):
        own = estimates.get_group((row["model"], row["term"]))
        found = pool(own["estimate"].to_numpy(), own["variance"].to_numpy(), row["dfcom"])
        assert found[:6] == pytest.approx(
            [row[name] for name in ("estimate", "lo", "hi", "p.value", "t", "df")], rel=1e-8
        )


def test_logistic_errors_match_statsmodels(truth):
    design, cluster = sm.add_constant(truth[:, :2]), np.arange(1500) // 15
    theirs = sm.Logit(truth[:, 4], design).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": cluster, "use_correction": False}
    )
    ours = pooled_logistic([design], [truth[:, 4]], cluster)
    assert ours.value == pytest.approx(theirs.params)
    assert ours.variance == pytest.approx(theirs.bse**2 * 100 / 99)
    assert not ours.is_penalised


def test_linear_errors_match_statsmodels(truth):
    design, cluster, weight = sm.add_constant(truth[:, :2]), np.arange(1500) // 15, 1.0 + np.arange(1500) % 3
    theirs = sm.WLS(truth[:, 3], design, weight).fit(cov_type="cluster", cov_kwds={"groups": cluster})
    ours = pooled_linear([design], truth[:, 3], cluster, weight)
    assert ours.value == pytest.approx(theirs.params)
    assert ours.variance == pytest.approx(theirs.bse**2)


@pytest.mark.parametrize("cells", [(30, 20, 12, 0), (400, 0, 0, 250), (3000, 2000, 0, 5)])
def test_a_table_with_an_empty_cell_gets_the_odds_ratio_of_haldane(cells):
    is_exposed, event = np.repeat([0.0, 0, 1, 1], cells), np.repeat([0.0, 1, 0, 1], cells)
    ours = pooled_logistic([sm.add_constant(is_exposed)], [event], np.arange(len(event)))
    theirs = sm.stats.Table2x2(np.reshape(cells, (2, 2)) + 0.5)
    assert ours.is_penalised
    assert [ours.value[1], ours.variance[1]] == pytest.approx([theirs.log_oddsratio, theirs.log_oddsratio_se**2], 1e-4)
