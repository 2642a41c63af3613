"""A score test of whether one more predictor is associated with a binary outcome, in clustered, imputed data.

A predictor is tested through several contrasts: its linear trend, and a step at each of its deciles. The p-value
is that of the strongest contrast, corrected for the others.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, ndtri, owens_t

from caseness.stats.pooling import pool
from caseness.stats.regression import fit_logistic, with_intercept

DECILES = np.arange(1, 10) / 10
RIDGE = 1e-3  # keeps the null model finite where its covariates separate the classes
MIN_RESIDUAL_VARIANCE_SHARE = 1e-6  # below this, a contrast is collinear with the null model's covariates


def find_cut_points(values: np.ndarray) -> np.ndarray:
    """Return the distinct deciles of `values` that have values above them. A binary predictor has none."""
    if len(np.unique(values)) <= 2:
        return np.empty(0)
    cut_points = np.unique(np.quantile(values, DECILES, method="lower"))
    return cut_points[cut_points < values.max()]


def build_contrasts(values: np.ndarray, cut_points: np.ndarray) -> np.ndarray:
    """Return a column for the linear trend, and an indicator column for each of `cut_points`."""
    return np.column_stack([values, values[:, None] > cut_points])


def bound_familywise_p_value(min_p_value: float, correlation: np.ndarray) -> float:
    """Return the Hunter-Worsley upper bound on the probability that any two-sided test reaches `min_p_value`.

    `correlation` is that of the normal test statistics. The bound's spanning tree joins each statistic to the most
    correlated one before it.
    """
    tree_edges = np.tril(np.abs(correlation), -1).max(axis=1)[1:].clip(max=1)
    exceedances = owens_t(-ndtri(min_p_value / 2), np.sqrt((1 - tree_edges) / (1 + tree_edges)))
    return float(min(min_p_value + 4 * exceedances.sum(), 1))


def compute_score_p_values(
    inputs: Sequence[np.ndarray],
    events: Sequence[np.ndarray],
    covariates: Sequence[int],
    candidates: Sequence[int],
    cluster: np.ndarray,
    is_stratified: bool = False,
) -> np.ndarray:
    """Return a p-value for each column in `candidates`, given every contrast of the columns in `covariates`.

    `inputs` and `events` have one entry per imputation, and the scores are pooled by Rubin's rules. `cluster` numbers
    the clusters from 0. They are the independent units, unless `is_stratified`: then each has its own intercept in
    the null logistic model, and the rows within it are independent.
    """
    unit = np.arange(len(cluster)) if is_stratified else cluster
    unit_count = int(unit.max()) + 1
    strata = cluster[:, None] == np.arange(1, cluster.max() + 1 if is_stratified else 1)
    degrees_of_freedom = unit_count - strata.shape[1] - len(covariates) - 2
    if degrees_of_freedom < 1 or not len(candidates):
        return np.ones(len(candidates))
    cut_points = {column: find_cut_points(inputs[0][:, column]) for column in [*covariates, *candidates]}

    def stack_contrasts(data: np.ndarray, columns: Sequence[int]) -> np.ndarray:
        return np.hstack([data[:, :0], *(build_contrasts(data[:, c], cut_points[c]) for c in columns)])

    scores, variances, correlations = [], [], []
    boundaries = np.cumsum([1 + len(cut_points[column]) for column in candidates])[:-1]
    for data, event in zip(inputs, events, strict=True):
        design = with_intercept(np.hstack([strata, stack_contrasts(data, covariates)]))
        row_scores, weighted_contrasts = _compute_row_scores(design, stack_contrasts(data, candidates), event)
        unit_scores = np.array([np.bincount(unit, column) for column in row_scores.T])
        robust_variance = unit_scores.var(axis=1) * unit_count**2 / degrees_of_freedom
        scores.append(unit_scores.sum(axis=1))
        # The robust variance alone is too small for a subgroup in which nearly everyone has the same outcome.
        variances.append(np.maximum(robust_variance, np.square(weighted_contrasts).sum(axis=0)))
        unit_contrasts = weighted_contrasts / np.maximum(np.linalg.norm(weighted_contrasts, axis=0), 1e-300)
        correlations.append([block.T @ block for block in np.split(unit_contrasts, boundaries, axis=1)])
    p_values = np.split(pool(np.array(scores), np.array(variances), degrees_of_freedom).p_value, boundaries)
    return np.array(
        [
            bound_familywise_p_value(np.nan_to_num(contrast_p_values, nan=1).min(), np.mean(by_imputation, axis=0))
            for contrast_p_values, *by_imputation in zip(p_values, *correlations, strict=True)
        ]
    )


def _compute_row_scores(design: np.ndarray, contrasts: np.ndarray, event: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's efficient score for each contrast, and its standard deviation (signed) under the null model."""
    fitted = expit(design @ fit_logistic(design, event, np.ones(len(event)), RIDGE))
    root_weight = np.sqrt(fitted * (1 - fitted))[:, None]
    residuals = contrasts - design @ np.linalg.lstsq(design * root_weight, contrasts * root_weight)[0]
    is_informative = residuals.var(axis=0) > MIN_RESIDUAL_VARIANCE_SHARE * contrasts.var(axis=0) + 1e-20
    residuals *= is_informative
    return residuals * (event - fitted)[:, None], residuals * root_weight
