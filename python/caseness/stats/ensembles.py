"""Tree ensembles as plain arrays, which can be stored without pickle and outlive scikit-learn's versions."""

from typing import Any

import numpy as np

from caseness.jit import kernel

Ensemble = dict[str, np.ndarray]


def _joined(trees: list[tuple[np.ndarray, ...]], start: float) -> Ensemble:
    """Each tree is (feature, threshold, left, right, value), with a negative feature at a leaf."""
    names = {
        "feature": np.int32,
        "threshold": np.float64,
        "left": np.int32,
        "right": np.int32,
        "value": np.float64,
    }
    arrays = {name: np.concatenate([t[n] for t in trees]).astype(kind) for n, (name, kind) in enumerate(names.items())}
    return {
        **arrays,
        "roots": np.cumsum([0, *(len(tree[0]) for tree in trees[:-1])]),
        "start": np.array([start]),
    }


def from_forest(forest: Any) -> Ensemble:
    """Its sum is the forest's probability of class 1."""
    trees = [member.tree_ for member in forest.estimators_]
    return _joined(
        [(t.feature, t.threshold, t.children_left, t.children_right, t.value[:, 0, 1] / len(trees)) for t in trees],
        0,
    )


def from_gradient_boosting(boosting: Any) -> Ensemble:
    """Its sum is the log odds from a GradientBoostingClassifier."""
    trees, rate = [stage[0].tree_ for stage in boosting.estimators_], boosting.learning_rate
    others, events = boosting.init_.class_prior_
    return _joined(
        [(t.feature, t.threshold, t.children_left, t.children_right, rate * t.value[:, 0, 0]) for t in trees],
        np.log(events / others),
    )


def from_boosting(boosting: Any) -> Ensemble:
    """Its sum is the log odds from a HistGradientBoostingClassifier."""
    trees = [stage[0].nodes for stage in boosting._predictors]
    return _joined(
        [
            (
                np.where(t["is_leaf"], -1, t["feature_idx"]),
                t["num_threshold"],
                t["left"],
                t["right"],
                t["value"],
            )
            for t in trees
        ],
        boosting._baseline_prediction.item(),
    )


def sum_of_trees(ensemble: Ensemble, inputs: np.ndarray) -> np.ndarray:
    arrays = (ensemble[name] for name in ("roots", "feature", "threshold", "left", "right", "value"))
    return ensemble["start"][0] + _walk(np.ascontiguousarray(inputs, dtype=float), *arrays)


@kernel
def _walk(
    inputs: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    value: np.ndarray,
) -> np.ndarray:
    totals = np.zeros(len(inputs))
    for root in roots:
        for row in range(len(inputs)):
            node = root
            while feature[node] >= 0:
                node = root + (left[node] if inputs[row, feature[node]] <= threshold[node] else right[node])
            totals[row] += value[node]
    return totals
