"""Ranks predictors by lasso and by forest, over bootstraps that are each imputed several times."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from caseness.methods.effects import resampled_effects
from caseness.methods.encoding import fit_scale, scaled
from caseness.methods.imputing import Incomplete
from caseness.methods.parallel import in_parallel
from caseness.methods.splits import resampled_rows
from caseness.methods.terms import Terms
from caseness.stats.lasso import cross_validated_lasso
from caseness.stats.random import state_for
from caseness.stats.trees import gini_importance

LASSO_FOLDS = 10
TREES = 500
SURE_SIGN = 0.975
LIKELY_SIGN = 0.75


def strengths(inputs: np.ndarray, event: np.ndarray, fold: np.ndarray, *seeds: int) -> np.ndarray:
    """Each standardised term's lasso coefficient, and under it, its Gini importance."""
    slopes, _ = cross_validated_lasso(np.ascontiguousarray(inputs.T), event, fold)
    return np.array([slopes, gini_importance(inputs, event, TREES, state_for(*seeds))])


def bootstrap_strengths(
    incomplete: Incomplete,
    terms: Terms,
    group: np.ndarray,
    bootstraps: int,
    imputations: int,
    is_grouped: bool,
    seed: int,
) -> np.ndarray:
    """By bootstrap, outcome, learner and term. The columns after the predictors are the outcomes."""

    def one(bootstrap: int) -> np.ndarray:
        random = np.random.default_rng([seed, bootstrap])
        rows = resampled_rows(group, random)
        data = incomplete.data[rows]
        # Copies of a person in different folds would let the lasso test on what it learned from.
        unit = np.unique(group[rows], return_inverse=True)[1] if is_grouped else np.arange(len(rows))
        found = []
        for imputation in range(imputations):
            values = terms.values(incomplete.imputed(rows, seed, bootstrap, imputation))
            inputs, fold = scaled(fit_scale(values), values), random.permutation(unit.max() + 1)[unit] % LASSO_FOLDS
            outcomes = np.ascontiguousarray(data[:, incomplete.predictors :].T)
            found.append(
                [strengths(inputs, y, fold, seed, bootstrap, imputation, n) for n, y in enumerate(outcomes, 1)]
            )
        return np.mean(found, axis=0)

    return np.array(list(in_parallel(one, range(bootstraps))))


def elbow(rank_sums: np.ndarray) -> int:
    """How many of the sorted rank sums to keep: those before the widest gap in the better half."""
    gaps = np.diff(rank_sums[: len(rank_sums) // 2 + 1])
    return len(gaps) - int(np.argmax(gaps[::-1])) if len(gaps) else len(rank_sums)


def ranking(draws: np.ndarray, keep: int | None) -> pd.DataFrame:
    """The terms in order of rank sum, indexed by their position. `draws` is by bootstrap, learner and term."""
    lasso, forest = np.abs(draws.mean(axis=0))
    table = pd.DataFrame({"lasso_rank": rankdata(-lasso), "forest_rank": rankdata(-forest)})
    table["rank_sum"] = table["lasso_rank"] + table["forest_rank"]
    table = table.sort_values(["rank_sum", "lasso_rank"], kind="stable")
    table["position"] = np.arange(1, len(table) + 1)
    # Ranks cannot show that every term matters, or that none does. The signs of the lasso's coefficients can.
    steadiness = np.maximum((draws[:, 0] > 0).mean(axis=0), (draws[:, 0] < 0).mean(axis=0))[table.index]
    last_sure = table["position"][steadiness >= SURE_SIGN].to_numpy().max(initial=0)
    count = max(elbow(table["rank_sum"].to_numpy()), last_sure) if steadiness.max() >= LIKELY_SIGN else 0
    table["is_before_elbow"] = table["position"] <= count
    table["is_selected"] = table["position"] <= keep if keep else table["is_before_elbow"]
    return table


def ranking_tables(outcome: str, names: list[str], draws: np.ndarray, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    table = table.assign(outcome=outcome, term=[names[term] for term in table.index])
    lasso = resampled_effects("lasso", outcome, names, "coefficient", draws[:, 0])
    return {
        "three_way_rankings": table,
        "selection": table[["outcome", "term", "is_selected"]].assign(
            model="rank_sum", step=1, score=table["rank_sum"]
        ),
        "effects": pd.concat([lasso, resampled_effects("forest", outcome, names, "importance", draws[:, 1])]),
    }
