"""The plain learners that several methods try, each as plain state."""

import threading

import numpy as np
from threadpoolctl import threadpool_limits

from caseness.methods.base import State
from caseness.methods.encoding import fit_scale, scaled
from caseness.stats.regression import fit_logistic, log_odds, with_intercept

# scikit-learn and numba are imported where they are used: together they take seconds to load.
# Threads that import different parts of scikit-learn at once can deadlock on its circular imports.
SKLEARN_IMPORT_LOCK = threading.Lock()


def constant_learner(event: np.ndarray) -> State:
    return {"kind": "constant", "log_odds": float(log_odds((event.sum() + 0.5) / (len(event) + 1)))}


def fit_learner(model: str, inputs: np.ndarray, event: np.ndarray, weight: np.ndarray, seed: int) -> State:
    """`forest`, `boosting`, or else a logistic regression."""
    if np.ptp(event) == 0:
        return constant_learner(event)
    weight = weight / weight.mean()
    if model in ("forest", "boosting"):
        return {"kind": model, "trees": _fit_trees(model, inputs.astype(np.float32), event, weight, seed)}
    scale = fit_scale(inputs)
    coefficients = fit_logistic(with_intercept(scaled(scale, inputs)), event, weight, ridge=1.0)
    return {"kind": "logistic", "scale": scale, "coefficients": coefficients}


def _fit_trees(model: str, inputs: np.ndarray, event: np.ndarray, weight: np.ndarray, seed: int) -> State:
    with SKLEARN_IMPORT_LOCK:
        from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

    from caseness.stats.ensembles import from_boosting, from_forest

    weights = weight if np.ptp(weight) else None
    if model == "forest":
        forest = RandomForestClassifier(
            100, min_samples_leaf=10, max_features=0.5, max_samples=min(len(event), 20_000), random_state=seed
        )
        return from_forest(forest.fit(inputs, event, weights))
    leaves = int(np.clip(np.sqrt(len(event)) / 12, 4, 31))
    boosting = HistGradientBoostingClassifier(max_leaf_nodes=leaves, early_stopping=False, random_state=seed)
    with threadpool_limits(1, "openmp"):
        return from_boosting(boosting.fit(inputs, event, weights))


def learner_log_odds(state: State, inputs: np.ndarray) -> np.ndarray:
    if state["kind"] == "constant":
        return np.full(len(inputs), state["log_odds"])
    if state["kind"] == "logistic":
        return with_intercept(scaled(state["scale"], inputs)) @ state["coefficients"]
    from caseness.stats.ensembles import sum_of_trees

    total = sum_of_trees(state["trees"], inputs.astype(np.float32))
    # A forest's votes can be unanimous, which is no ground for certainty.
    return log_odds(np.clip(total, 0.002, 0.998)) if state["kind"] == "forest" else total
