"""Rubin's rules, with Barnard and Rubin's degrees of freedom."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, stdtr, stdtrit

from caseness.stats.intervals import Sample
from caseness.stats.regression import fit_firth, fit_linear, fit_logistic, influences

SEPARATED_LOG_ODDS = 18


class Pooled(NamedTuple):
    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    p_value: np.ndarray
    variance: np.ndarray
    degrees_of_freedom: np.ndarray
    is_penalised: bool = False


def pool(estimates: np.ndarray, variances: np.ndarray, complete_degrees: float) -> Pooled:
    """Imputations run down the first axis. `complete_degrees` is what one complete data set would have."""
    count = len(estimates)
    value = estimates.mean(axis=0)
    between = (1 + 1 / count) * estimates.var(axis=0, ddof=min(1, count - 1))
    variance = np.maximum(variances.mean(axis=0) + between, 1e-300)
    missing_share = between / variance
    observed = (complete_degrees + 1) / (complete_degrees + 3) * complete_degrees * (1 - missing_share)
    degrees = observed / (1 + missing_share**2 * observed / max(count - 1, 1))
    margin = stdtrit(degrees, 0.975) * np.sqrt(variance)
    p_value = 2 * stdtr(degrees, -np.abs(value) / np.sqrt(variance))
    return Pooled(value, value - margin, value + margin, p_value, variance, degrees)


def robust_variances(
    design: np.ndarray, sample: Sample, coefficients: np.ndarray, is_linear: bool = False
) -> np.ndarray:
    """The cluster sandwich, for a logistic or least-squares fit."""
    fitted = design @ coefficients if is_linear else expit(design @ coefficients)
    variance = np.ones(len(design)) if is_linear else fitted * (1 - fitted)
    influence = influences(design, sample.observed - fitted, sample.weight, variance)
    return np.square([sample.standard_error(column) for column in influence.T])


def _complete_degrees(design: np.ndarray, sample: Sample) -> int:
    return max(min(sample.clusters - 1, len(design) - design.shape[1]), 1)


def pooled_linear(designs: list[np.ndarray], score: np.ndarray, cluster: np.ndarray, weight: np.ndarray) -> Pooled:
    """Least-squares coefficients with cluster-robust errors."""
    sample, (rows, parameters) = Sample(score, weight, cluster, cluster), designs[0].shape
    estimates = np.array([fit_linear(design, score, weight) for design in designs])
    variances = np.array([robust_variances(d, sample, fit, True) for d, fit in zip(designs, estimates, strict=True)])
    return pool(estimates, variances * (rows - 1) / max(rows - parameters, 1), _complete_degrees(designs[0], sample))


def pooled_logistic(
    designs: list[np.ndarray], events: list[np.ndarray], cluster: np.ndarray, weight: np.ndarray | None = None
) -> Pooled:
    """Logistic coefficients with cluster-robust errors. If the classes separate in any imputation, they are Firth's."""
    weight = np.ones(len(cluster)) if weight is None else weight / weight.mean()
    copies = [(design, Sample(event, weight, cluster, cluster)) for design, event in zip(designs, events, strict=True)]
    estimates = [fit_logistic(design, sample.observed, weight) for design, sample in copies]
    separates = any(np.abs(d @ fit).max() > SEPARATED_LOG_ODDS for d, fit in zip(designs, estimates, strict=True))
    least = np.zeros_like(estimates)
    if separates:  # a group with one outcome has almost no residuals, so the sandwich alone would claim certainty
        penalised = [fit_firth(design, sample.observed, weight) for design, sample in copies]
        estimates, least = [fit for fit, _ in penalised], np.array([variance for _, variance in penalised])
    variances = [robust_variances(*copy, fit) for copy, fit in zip(copies, estimates, strict=True)]
    pooled = pool(np.array(estimates), np.maximum(variances, least), _complete_degrees(*copies[0]))
    return pooled._replace(is_penalised=separates)
