"""Riley's minimum sample size for a model of a binary outcome."""

import math

import numpy as np

from caseness.stats.regression import log_losses, log_odds


def _null_log_loss(prevalence: float) -> float:
    return -(prevalence * math.log(prevalence) + (1 - prevalence) * math.log(1 - prevalence))


def cox_snell_r2(observed: np.ndarray, predicted: np.ndarray, weight: np.ndarray) -> float:
    loss = np.average(log_losses(observed, log_odds(predicted)), weights=weight)
    return 1 - math.exp(2 * (loss - _null_log_loss(float(np.average(observed, weights=weight)))))


def shrunken_r2(apparent: float, parameters: int, n: int) -> float:
    """The Cox-Snell R² to expect on new people, by van Houwelingen and le Cessie's shrinkage of an in-sample one."""
    return apparent * (1 + parameters / (n * math.log(1 - apparent))) if apparent > 0 else apparent


def riley_minimum(parameters: int, r2: float, prevalence: float) -> int:
    """`r2` is the out-of-sample Cox-Snell R², above zero."""
    highest_r2 = 1 - math.exp(-2 * _null_log_loss(prevalence))
    shrinkages = (0.9, r2 / (r2 + 0.05 * highest_r2))
    sizes = [parameters / ((s - 1) * math.log(1 - r2 / s)) for s in shrinkages]
    return math.ceil(max(*sizes, (1.96 / 0.05) ** 2 * prevalence * (1 - prevalence)))
