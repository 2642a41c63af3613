"""The plain model to beat: a regression on severity alone, or in claims on age and sex."""

import numpy as np
from scipy.special import expit

from caseness.methods.base import Method, State
from caseness.methods.data import Features, Prediction, Predictions, Targets
from caseness.methods.encoding import fit_scale, scaled
from caseness.stats.regression import fit_linear, fit_logistic, with_intercept

COMPARATOR = "comparator"


def _inputs(method: Method, features: Features) -> np.ndarray:
    return features.columns[list(method.comparator_columns)].to_numpy(float)


def fit_comparator(method: Method, features: Features, targets: Targets) -> State:
    state = {}
    for outcome, observed in targets.observed.items():
        known = ~np.isnan(observed)
        inputs, observed, weight = _inputs(method, features)[known], observed[known], targets.weight[known]
        scale = fit_scale(inputs)
        design = with_intercept(scaled(scale, inputs))
        if outcome == "score":
            coefficients, threshold = fit_linear(design, observed, weight), np.inf
        else:
            # Just enough ridge to stay finite where the classes separate.
            coefficients = fit_logistic(design, observed, weight / weight.mean(), ridge=1e-4)
            threshold = method.threshold(observed, expit(design @ coefficients), weight)
        state[outcome] = {"scale": scale, "coefficients": coefficients, "threshold": threshold}
    return state


def compute_linear_predictor(method: Method, fit: State, features: Features) -> np.ndarray:
    """Return the unclipped score, or the log odds. `fit` is one outcome's entry in the comparator's state."""
    return with_intercept(scaled(fit["scale"], _inputs(method, features))) @ fit["coefficients"]


def predict_comparator(method: Method, state: State, features: Features) -> Predictions:
    predictions = {}
    for outcome, fit in state.items():
        linear = compute_linear_predictor(method, fit, features)
        predicted = method.design.clip_scores(linear) if outcome == "score" else expit(linear)
        predictions[COMPARATOR, outcome] = Prediction.above(predicted, fit["threshold"])
    return predictions
