"""The paper's network and stack, with its settings, as plain state."""

import warnings

import numpy as np

from caseness.methods.base import State
from caseness.methods.learners import SKLEARN_IMPORT_LOCK, constant_learner, fit_learner, learner_log_odds
from caseness.stats.regression import log_odds, with_intercept

MOST_STACK_ROWS = 100_000  # its trees have two inputs and eight leaves, and sort their rows at every node


def fit_member(model: str, inputs: np.ndarray, event: np.ndarray, weight: np.ndarray, seed: int) -> State:
    if np.ptp(event) == 0:
        return constant_learner(event)
    if model == "mlp":
        return _fit_network(inputs, event, weight / weight.mean())
    if model == "ipm":
        return _fit_stack(inputs, event, weight / weight.mean(), seed)
    return fit_learner(model, inputs, event, weight, seed)


def _fit_network(inputs: np.ndarray, event: np.ndarray, weight: np.ndarray) -> State:
    with SKLEARN_IMPORT_LOCK:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

    # Not as a context: folds are fitted on threads, which share the filters.
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.neural_network")
    network = MLPClassifier(
        (6,), "relu", solver="lbfgs", alpha=1e-8, tol=1e-3, learning_rate_init=0.1, max_iter=1200, random_state=4
    ).fit(inputs[:, 1:], event, sample_weight=weight)
    return {"kind": "mlp", "weights": network.coefs_, "biases": network.intercepts_}


def _fit_stack(inputs: np.ndarray, event: np.ndarray, weight: np.ndarray, seed: int) -> State:
    with SKLEARN_IMPORT_LOCK:
        from sklearn.ensemble import GradientBoostingClassifier

    from caseness.stats.ensembles import from_gradient_boosting

    rows = np.sort(np.random.default_rng(seed).permutation(len(event))[:MOST_STACK_ROWS])
    stack = GradientBoostingClassifier(
        random_state=28, n_estimators=100, learning_rate=0.01, max_depth=3, subsample=0.6
    )
    return {"kind": "boosting", "trees": from_gradient_boosting(stack.fit(inputs[rows], event[rows], weight[rows]))}


def member_log_odds(state: State, inputs: np.ndarray) -> np.ndarray:
    if state["kind"] == "mlp":
        hidden = np.maximum(inputs[:, 1:] @ state["weights"][0] + state["biases"][0], 0)
        # Unpenalised, the network can be sure of anything.
        return (hidden @ state["weights"][1] + state["biases"][1])[:, 0].clip(-12, 12)
    if state["kind"] == "hazard":
        return with_intercept(inputs) @ state["coefficients"]
    if state["kind"] == "least_squares":
        return log_odds((with_intercept(inputs[:, 1:]) @ state["coefficients"]).clip(0.001, 0.999))
    return learner_log_odds(state, inputs)
