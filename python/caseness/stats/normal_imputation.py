"""Imputation from a multivariate normal model, fitted by Markov chain Monte Carlo (data augmentation)."""

import numpy as np
from scipy.special import ndtri

BURN_IN, THINNING = 20, 5
ROWS_AT_ONCE = 5000


def uniforms(keys: np.ndarray, count: int, stream: int) -> np.ndarray:
    """Random numbers that depend on a row's own key alone, by SplitMix64."""
    steps = np.arange(stream * count + 1, (stream + 1) * count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = keys.astype(np.uint64)[:, None] + steps
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return ((bits >> np.uint64(12)) + 0.5) / 2.0**52


def completed(data: np.ndarray, mean: np.ndarray, covariance: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Draws each NaN given the rest of its row. `chances` holds a uniform number for every cell."""
    result = mean + ndtri(chances) @ np.linalg.cholesky(covariance).T
    for start in range(0, len(data), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        is_known = ~np.isnan(data[rows])
        # A free draw, moved by the regression of its gaps from the known values.
        among_known = np.where(is_known[:, :, None] & is_known[:, None, :], covariance, np.eye(len(mean)))
        gaps = np.nan_to_num(data[rows] - result[rows])
        result[rows] += np.linalg.solve(among_known, gaps[..., None])[..., 0] @ covariance
    return np.where(np.isnan(data), result, data)


def posterior_draws(data: np.ndarray, count: int, seed: int) -> list[dict[str, np.ndarray]]:
    """Means and covariances. A slight ridge keeps constant and collinear columns usable."""
    random, (rows, width) = np.random.default_rng(seed), data.shape
    filled, draws = np.nan_to_num(data), []
    for step in range(1, BURN_IN + THINNING * count + 1):
        centred = filled - filled.mean(axis=0)
        scatter = np.linalg.cholesky(centred.T @ centred + 0.01 * np.eye(width))
        bartlett = np.tril(random.normal(size=(width, width)), -1)
        np.fill_diagonal(bartlett, np.sqrt(random.chisquare(rows + width - np.arange(width))))
        root = scatter @ np.linalg.inv(bartlett).T
        draw = {"mean": filled.mean(axis=0) + root @ random.normal(size=width) / rows**0.5, "covariance": root @ root.T}
        filled = completed(data, **draw, chances=random.uniform(1e-12, 1 - 1e-12, data.shape))
        if step > BURN_IN and step % THINNING == 0:
            draws.append(draw)
    return draws
