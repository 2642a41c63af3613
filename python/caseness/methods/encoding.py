"""Turns predictors into numbers, with everything learned from training rows."""

import numpy as np
import pandas as pd

from caseness.methods.base import State

MAX_LEVELS = 200


def commonest_first(values: pd.Series) -> pd.Series:
    """How often each value comes, with ties in the values' own order."""
    return values.value_counts().sort_index().sort_values(ascending=False, kind="stable")


def fit_scale(values: np.ndarray) -> State:
    is_known = np.isfinite(values)
    count = np.maximum(is_known.sum(axis=0), 1)
    mean = values.sum(axis=0, where=is_known) / count
    errors = values - mean
    spread = np.sqrt(np.square(errors, out=errors).sum(axis=0, where=is_known) / count)
    return {"mean": mean, "sd": np.where(spread > 1e-12, spread, 1.0)}


def scaled(scale: State, values: np.ndarray) -> np.ndarray:
    """Standardised, with an unknown value at the training mean."""
    errors = values - scale["mean"]
    return np.nan_to_num(np.divide(errors, scale["sd"], out=errors), copy=False)


def fit_encoding(predictors: pd.DataFrame) -> State:
    numbers = [name for name in predictors if predictors[name].dtype.kind == "f"]
    levels = []
    for name in predictors.columns.difference(numbers, sort=False):
        counts = commonest_first(predictors[name])
        levels += [[name, level] for level in counts.index[1:MAX_LEVELS]]  # the commonest is the reference
    return {
        "numbers": numbers,
        "scale": fit_scale(predictors[numbers].to_numpy(float)),
        "levels": levels,
        "sometimes_missing": [name for name in predictors if predictors[name].isna().any()],
    }


def encoded(encoding: State, predictors: pd.DataFrame) -> np.ndarray:
    """Standardised numbers, a flag for each level, and a flag for each predictor that can be missing."""
    return np.column_stack(
        [
            scaled(encoding["scale"], predictors[encoding["numbers"]].to_numpy(float)),
            *(predictors[name].to_numpy() == level for name, level in encoding["levels"]),
            *(predictors[name].isna().to_numpy() for name in encoding["sometimes_missing"]),
        ]
    )
