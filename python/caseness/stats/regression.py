"""Weighted linear and logistic regression, light enough to call thousands of times."""

from functools import reduce

import numpy as np
from scipy.special import expit, logit

SURE = 1e-6  # how near 0 or 1 a probability may come
BLOCK_ROWS = 8192  # a tall design is worked on in blocks, so that it is never copied whole


def log_odds(probability: np.ndarray) -> np.ndarray:
    return logit(np.clip(probability, SURE, 1 - SURE))


def log_losses(observed: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each row's log loss, from its log odds."""
    return np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores))) - observed * scores


def with_intercept(columns: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(columns)), columns])


def _blocks(design: np.ndarray) -> list[slice]:
    return [slice(start, start + BLOCK_ROWS) for start in range(0, max(len(design), 1), BLOCK_ROWS)]


def _information(design: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return reduce(np.add, ((design[rows].T * weight[rows]) @ design[rows] for rows in _blocks(design)))


def fit_linear(design: np.ndarray, observed: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Least squares. The rows so far are kept as the triangle of their QR factors, which has the same solution."""
    kept = np.empty((0, design.shape[1] + 1))
    for rows in _blocks(design):
        block = np.column_stack([design[rows], observed[rows]]) * np.sqrt(weight[rows, None])
        kept = np.vstack([np.linalg.qr(kept, mode="r"), block]) if len(kept) else block
    return np.linalg.lstsq(kept[:, :-1], kept[:, -1], rcond=np.finfo(float).eps * max(design.shape))[0]


def fit_logistic(
    design: np.ndarray,
    observed: np.ndarray,
    weight: np.ndarray,
    ridge: float = 0.0,
    offset: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Newton's method. `ridge` is 1/C in scikit-learn's terms, and spares the first column."""
    penalty = np.r_[0.0, np.full(design.shape[1] - 1, ridge)] + 1e-10
    coefficients = np.zeros(design.shape[1])

    def cost(candidate: np.ndarray) -> float:
        return float(weight @ log_losses(observed, design @ candidate + offset) + penalty @ candidate**2 / 2)

    current = cost(coefficients)
    for _ in range(50):
        fitted = expit(design @ coefficients + offset)
        gradient = design.T @ (weight * (fitted - observed)) + penalty * coefficients
        hessian = _information(design, weight * fitted * (1 - fitted)) + np.diag(penalty)
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-12 * (1 + current):
            return coefficients - step
        while (improved := cost(coefficients - step)) > current and np.abs(step).max() > 1e-12:
            step /= 2
        coefficients, current = coefficients - step, improved
    return coefficients


def fit_firth(design: np.ndarray, observed: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Firth's logistic coefficients, which stay finite where the classes separate, and their variances.

    Each row gains half its leverage as an event and half as none. In a two-by-two table, that adds 0.5 to each cell.
    """
    coefficients = np.zeros(design.shape[1])
    for _ in range(200):
        fitted = expit(design @ coefficients)
        spread = weight * fitted * (1 - fitted)
        leverage = spread * ((design @ _inverse_information(design, spread)) * design).sum(axis=1)
        total, before = weight + leverage, coefficients
        coefficients = fit_logistic(design, (weight * observed + leverage / 2) / total, total)
        if np.abs(design @ (coefficients - before)).max() < 1e-8:
            break
    fitted = expit(design @ coefficients)
    return coefficients, np.diag(_inverse_information(design, total * fitted * (1 - fitted)))


def _inverse_information(design: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return np.linalg.pinv(_information(design, weight), hermitian=True)


def influences(design: np.ndarray, residual: np.ndarray, weight: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Each row's influence on each coefficient, whose cluster totals give the sandwich variance."""
    influence = design @ _inverse_information(design, weight * variance)
    influence *= (weight * residual)[:, None]
    return influence
