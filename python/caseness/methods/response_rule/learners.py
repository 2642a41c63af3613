"""The five learners, fitted to a whole sample and stored."""

import numpy as np
from scipy.special import expit

from caseness.methods.base import State
from caseness.stats.cell_learners import fit_margin, neighbour_shares
from caseness.stats.ensembles import sum_of_trees
from caseness.stats.random import state_for
from caseness.stats.split_scoring import FOREST_TREES, as_cells
from caseness.stats.trees import Growth, fit_trees


def fit_learner(learner: str, depth: int, inputs: np.ndarray, event: np.ndarray, *seeds: int) -> State:
    width = inputs.shape[1]
    if learner in ("tree", "forest"):
        trees, tried = (1, width) if learner == "tree" else (FOREST_TREES, int(np.sqrt(width)))
        return {"trees": fit_trees(inputs, event, trees, Growth(tried, depth), state_for(*seeds))}
    columns, cell = as_cells(inputs)
    weight, events = np.bincount(cell).astype(float), np.bincount(cell, event)
    if learner == "knn":
        return {"columns": columns, "weight": weight, "events": events}
    return {"coefficients": fit_margin(columns, weight, events, learner == "svm")}


def learner_scores(fit: State, inputs: np.ndarray) -> np.ndarray:
    """Between 0 and 1, but not calibrated."""
    if "trees" in fit:
        return sum_of_trees(fit["trees"], inputs)
    if "coefficients" in fit:
        return expit(inputs @ fit["coefficients"][:-1] + fit["coefficients"][-1])
    queries, cell = as_cells(inputs)
    return neighbour_shares(fit["columns"], fit["weight"], fit["events"], queries, np.empty(0, np.uint64))[cell]
