"""How well predictions match what happened, on average and across their range."""

import numpy as np
from scipy.special import chdtrc, expit

from caseness.stats.intervals import Linearised, Sample
from caseness.stats.regression import fit_linear, fit_logistic, influences, log_odds, with_intercept


def _unknown(sample: Sample) -> Linearised:
    return Linearised(np.nan, np.zeros(len(sample.observed)))


def varies_within_folds(sample: Sample, predicted: np.ndarray) -> bool:
    return any(np.ptp(predicted[rows]) > 1e-12 for rows in sample.folds)


def _last_logistic_coefficient(sample: Sample, design: np.ndarray, offset: np.ndarray | float) -> Linearised:
    coefficients = fit_logistic(design, sample.observed, sample.weight, offset=offset)
    fitted = expit(design @ coefficients + offset)
    influence = influences(design, sample.observed - fitted, sample.weight, fitted * (1 - fitted))
    return Linearised(float(coefficients[-1]), influence[:, -1])


def calibration_slope(sample: Sample, predicted: np.ndarray) -> Linearised:
    events, others = predicted[sample.observed == 1], predicted[sample.observed == 0]
    overlap = len(events) and len(others) and events.min() < others.max() and others.min() < events.max()
    if not overlap or not varies_within_folds(sample, predicted):
        return _unknown(sample)
    return _last_logistic_coefficient(sample, with_intercept(log_odds(predicted)), 0.0)


def calibration_intercept(sample: Sample, predicted: np.ndarray) -> Linearised:
    """Calibration in the large: the shift in log odds that the predictions need, with the slope held at 1."""
    if np.ptp(sample.observed) == 0:
        return _unknown(sample)
    return _last_logistic_coefficient(sample, np.ones((len(predicted), 1)), log_odds(predicted))


def linear_calibration_slope(sample: Sample, predicted: np.ndarray) -> Linearised:
    if not varies_within_folds(sample, predicted):
        return _unknown(sample)
    design = with_intercept(predicted)
    coefficients = fit_linear(design, sample.observed, sample.weight)
    influence = influences(design, sample.observed - design @ coefficients, sample.weight, np.ones(len(design)))
    return Linearised(float(coefficients[1]), influence[:, 1])


def platt_scaling(scores: np.ndarray, event: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """An intercept and a slope for log odds. Scores that point the wrong way have found nothing, and get no slope."""
    # Platt's softened targets keep the slope finite where the classes separate.
    events, others, design = event.sum(), len(event) - event.sum(), with_intercept(scores)
    softened = np.where(event == 1, (events + 1) / (events + 2), 1 / (others + 2))
    calibration = fit_logistic(design, softened, weight, ridge=1e-6)
    return calibration if calibration[1] > 0 else np.r_[fit_logistic(design[:, :1], softened, weight), 0.0]


def quantile_groups(predicted: np.ndarray, groups: int = 10) -> np.ndarray:
    """Groups of equal size, closed on the right. Ties stay together, so there may be fewer."""
    cuts = np.unique(np.quantile(predicted, np.linspace(0, 1, groups + 1)))
    return np.unique(np.searchsorted(cuts[1:-1], predicted, side="left"), return_inverse=True)[1]


def hosmer_lemeshow(
    observed: np.ndarray, predicted: np.ndarray, fitted_parameters: int = 2
) -> tuple[float, int, float]:
    """Chi-squared, its degrees of freedom, and the p-value."""
    group = quantile_groups(predicted)
    size, events, expected = (np.bincount(group, values) for values in (None, observed, predicted))
    statistic = float(np.sum((events - expected) ** 2 * size / (expected * (size - expected))))
    degrees = len(size) - fitted_parameters
    return statistic, degrees, float(chdtrc(degrees, statistic))
