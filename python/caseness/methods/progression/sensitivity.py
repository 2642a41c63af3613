"""The paper's sensitivity analysis: blank a share of the predictors at random, and impute them."""

from collections.abc import Iterator

import numpy as np

from caseness.methods.base import State
from caseness.stats.normal_imputation import completed, posterior_draws, uniforms

MOST_ROWS = 1000  # the chain's cost grows with them, and its draws barely change


def _blanked(inputs: np.ndarray, predictors: list[str], keys: np.ndarray, share: float) -> np.ndarray:
    """A category's terms go together."""
    names, position = np.unique(predictors, return_inverse=True)
    return np.where(uniforms(keys, len(names), 0)[:, position] < share, np.nan, inputs)


def fit_imputer(inputs: np.ndarray, predictors: list[str], keys: np.ndarray, options: State, seed: int) -> State:
    rows = np.argsort(keys, kind="stable")[:MOST_ROWS]
    data = _blanked(inputs[rows], predictors, keys[rows], options["blanked_share"])
    return {"draws": posterior_draws(data, options["imputations"], seed), "share": options["blanked_share"]}


def imputed_inputs(state: State, inputs: np.ndarray, predictors: list[str], keys: np.ndarray) -> Iterator[np.ndarray]:
    data = _blanked(inputs, predictors, keys, state["share"])
    for number, draw in enumerate(state["draws"], 1):
        yield completed(data, **draw, chances=uniforms(keys, data.shape[1], number))
