"""The candidate models: the plain learners, and the LSTM, whose library is slow to load."""

import numpy as np

from caseness.methods import learners
from caseness.methods.base import State
from caseness.methods.forecast.inputs import Inputs


def fit_learner(model: str, inputs: Inputs, event: np.ndarray, weight: np.ndarray, seed: int, **network: int) -> State:
    if not model.startswith("lstm") or np.ptp(event) == 0:
        return learners.fit_learner(model, inputs.dense, event, weight, seed)
    from caseness.methods.forecast.lstm import train

    return {"kind": "lstm", "weights": train(inputs, event, weight / weight.mean(), seed, **network)}


def learner_log_odds(state: State, inputs: Inputs) -> np.ndarray:
    if state["kind"] != "lstm":
        return learners.learner_log_odds(state, inputs.dense)
    from caseness.methods.forecast.lstm import predict

    return predict(state["weights"], inputs)
