"""Stabilised inverse probability weights, and the regressions that use them."""

import numpy as np
import pandas as pd
from scipy.special import expit

from caseness.stats.intervals import Sample
from caseness.stats.pooling import Pooled, pool, robust_variances
from caseness.stats.regression import fit_linear, fit_logistic


def stabilised_weights(
    person: np.ndarray, choice: np.ndarray, numerator: np.ndarray, denominator: np.ndarray, ridge: float = 0.0
) -> np.ndarray:
    """Each person's running product of the chance of their choice under one logistic design, over another.

    A person's rows are in time order.
    """
    ratio = np.ones(len(choice))
    if np.ptp(choice):
        for design, power in ((numerator, 1), (denominator, -1)):
            chance = expit(design @ fit_logistic(design, choice, np.ones(len(choice)), ridge))
            ratio *= np.where(choice == 1, chance, 1 - chance) ** power
    return pd.Series(ratio).groupby(person).cumprod().to_numpy()


def weighted_regression(
    design: np.ndarray,
    observed: np.ndarray,
    weight: np.ndarray,
    cluster: np.ndarray,
    is_linear: bool = False,
    ridge: float = 0.0,
) -> Pooled:
    """Logistic or least-squares coefficients, with cluster-robust intervals that take the weights as known."""
    coefficients = fit_linear(design, observed, weight) if is_linear else fit_logistic(design, observed, weight, ridge)
    sample = Sample(observed, weight, cluster, cluster)
    variances = robust_variances(design, sample, coefficients, is_linear)
    return pool(coefficients[None], variances[None], max(sample.clusters - 1, 1))


def weight_summary(weight: np.ndarray) -> dict[str, float]:
    percentiles = {"min": 0, "p01": 1, "p25": 25, "median": 50, "p75": 75, "p99": 99, "max": 100}
    return {
        "n": len(weight),
        "mean": weight.mean(),
        "sd": weight.std(),
        **dict(zip(percentiles, np.percentile(weight, list(percentiles.values())), strict=True)),
        "effective_sample_size": weight.sum() ** 2 / (weight @ weight),
    }
