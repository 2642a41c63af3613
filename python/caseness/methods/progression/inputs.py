"""The predictors as one standardised matrix, whose first column is exposure in the year before the landmark."""

import numpy as np

from caseness.methods.base import State
from caseness.methods.data import Features
from caseness.methods.encoding import encoded, fit_encoding, fit_scale, scaled

# These are counted up to the landmark, after exposure has begun, so the structural model cannot adjust for them.
FROM_CLAIMS = {
    *("has_comorbidity", "charlson", "charlson_updated", "elixhauser", "elixhauser_count", "elixhauser_categories"),
    *("utilization_days", "condition_claims", "has_follow_up"),
}
FEWEST_IN_LEVEL = 5


def varies_enough(values: np.ndarray) -> np.ndarray:
    """For each column, whether enough rows lie above its lowest value, and enough below its highest."""
    above, below = (values > values.min(axis=0)).sum(axis=0), (values < values.max(axis=0)).sum(axis=0)
    return np.minimum(above, below) >= FEWEST_IN_LEVEL


def fit_inputs(features: Features) -> State:
    encoding = fit_encoding(features.predictors)
    named = [
        *((name, name) for name in encoding["numbers"]),
        *((name, f"{name}={level}") for name, level in encoding["levels"]),
        *((name, f"{name}=(missing)") for name in encoding["sometimes_missing"]),
    ]
    values = encoded(encoding, features.predictors)
    kept = np.flatnonzero(varies_enough(values))
    return {
        "encoding": encoding,
        "kept": kept,
        "scale": fit_scale(values[:, kept]),
        "predictors": ["exposure", *(named[column][0] for column in kept)],
        "terms": ["exposure", *(named[column][1] for column in kept)],
    }


def input_matrix(state: State, features: Features) -> np.ndarray:
    values = encoded(state["encoding"], features.predictors)[:, state["kept"]]
    return np.column_stack([features.columns["is_exposed"], scaled(state["scale"], values)])


def fixed_columns(state: State) -> list[int]:
    return [column for column, name in enumerate(state["predictors"]) if column and name not in FROM_CLAIMS]
