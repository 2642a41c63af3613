"""Multiple imputation by chained forests, with predictive mean matching.

Data is a matrix with NaN where a value is missing. `levels` gives each column's number of categories, coded
from 0, or 0 for a number. An imputed value is always one that was observed in its column.
"""

from typing import Any

import numpy as np

from caseness.jit import kernel
from caseness.stats.ensembles import sum_of_trees
from caseness.stats.random import below, state_for
from caseness.stats.trees import NO_LIMIT, Growth, as_ensemble, forest, ranked

ITERATIONS = 5
DONORS = 5
TREES = 15
MIN_LEAF = 5.0
MOST_TARGETS = 5
MOST_INPUTS = 12
NEW_ROW_DRAWS = 20


@kernel
def _targets(values: np.ndarray, levels: int, state: np.ndarray) -> np.ndarray:
    """What forests predict for a column: itself, a flag for each level, or for many levels random mixes of them."""
    if levels <= 2:
        return values.copy().reshape(1, -1)
    targets = np.full((min(levels - 1, MOST_TARGETS), len(values)), np.nan)
    for target in range(len(targets)):
        marks = np.array(
            [level == target if levels <= MOST_TARGETS + 1 else below(state, 2) == 1 for level in range(levels)]
        )
        for row in np.flatnonzero(~np.isnan(values)):
            targets[target, row] = marks[int(values[row])]
    return targets


@kernel
def nearest_donors(donors: np.ndarray, wanting: np.ndarray, count: int) -> np.ndarray:
    """For each row of `wanting`, the closest rows of `donors`, which are sorted on their first column."""
    count = min(count, len(donors))
    found, distances = np.zeros((len(wanting), count), np.int64), np.empty(count)
    places = np.searchsorted(donors[:, 0], wanting[:, 0])
    for row in range(len(wanting)):
        distances[:] = np.inf
        down, up = places[row] - 1, places[row]
        while down >= 0 or up < len(donors):
            below_gap = wanting[row, 0] - donors[down, 0] if down >= 0 else np.inf
            above_gap = donors[up, 0] - wanting[row, 0] if up < len(donors) else np.inf
            if min(below_gap, above_gap) ** 2 >= distances[-1]:
                break
            donor, down, up = (down, down - 1, up) if below_gap < above_gap else (up, down, up + 1)
            distance = 0.0
            for axis in range(donors.shape[1]):
                distance += (donors[donor, axis] - wanting[row, axis]) ** 2
            place = count
            while place > 0 and distances[place - 1] > distance:
                place -= 1
                if place + 1 < count:
                    distances[place + 1], found[row, place + 1] = distances[place], found[row, place]
            if place < count:
                distances[place], found[row, place] = distance, donor
    return found


@kernel
def _growth(features: int) -> Growth:
    return Growth(max(1, (features + 1) // 2), NO_LIMIT, MIN_LEAF, False)


@kernel
def _matching_means(inputs: np.ndarray, votes: np.ndarray, target: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Regresses the target on the forest's votes and on its inputs.

    A forest alone flattens trends, which biases slopes towards zero. Rows that want a value use a Bayesian
    bootstrap of this regression, so that imputations differ by as much as it is uncertain.
    """
    design = np.ones((len(inputs) + 2, len(target)))
    design[1], design[2:] = votes, inputs
    for column in design[1:]:
        column[:] = (column - column.mean()) / max(column.std(), 1e-12)
    is_known = ~np.isnan(target)
    weight, known, means = is_known * 1.0, np.where(is_known, target, 0.0), np.empty((2, len(target)))
    for draw in range(2):
        ridge = np.diag(np.where(np.arange(len(design)) > 0, 1.0, 1e-9))
        means[draw] = np.linalg.solve((design * weight) @ design.T + ridge, design @ (weight * known)) @ design
        for row in range(len(weight)):
            weight[row] *= -np.log((below(state, 2**30) + 0.5) / 2**30)
    return np.where(is_known, means[0], means[1])


def _helpers(data: np.ndarray, always: int = 0) -> np.ndarray:
    """For each column, the others that its forests use: the last `always`, then the most correlated."""
    width = data.shape[1]
    is_known = ~np.isnan(data)
    centred = np.where(is_known, data - np.nansum(data, axis=0) / np.maximum(is_known.sum(axis=0), 1), 0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    strength = np.abs(unit.T @ unit) + 2 * (np.arange(width) >= width - always)
    np.fill_diagonal(strength, -1)
    return np.sort(np.argsort(-strength, axis=1, kind="stable")[:, : min(width - 1, MOST_INPUTS + always)], axis=1)


@kernel
def _chain(data: np.ndarray, levels: np.ndarray, helpers: np.ndarray, state: np.ndarray) -> np.ndarray:
    filled = data.T.copy()
    width, rows = filled.shape
    incomplete = np.array([column for column in range(width) if 0 < np.isnan(data[:, column]).sum() < rows], np.int64)
    for column in range(width):
        known = np.flatnonzero(~np.isnan(data[:, column]))
        for row in np.flatnonzero(np.isnan(data[:, column])):
            filled[column, row] = data[known[below(state, len(known))], column] if len(known) else 0.0
    ranks = ranked(filled)
    for _ in range(ITERATIONS if len(incomplete) > 1 else 1):
        for column in incomplete:
            is_missing = np.isnan(data[:, column])
            known, wanting = np.flatnonzero(~is_missing), np.flatnonzero(is_missing)
            others = helpers[column]
            inputs, input_ranks = filled[others], ranks[others]
            targets = _targets(data[:, column], levels[column], state)
            predicted = np.empty((rows, len(targets)))
            for target in range(len(targets)):
                # Out-of-bag predictions: in-bag ones lean towards each donor's own value.
                growth = _growth(len(others))
                votes = forest(inputs, input_ranks, targets[target], TREES, True, growth, state, True, False)[1]
                predicted[:, target] = _matching_means(inputs, votes, targets[target], state)
            # A jitter breaks ties at random.
            for place in range(rows):
                predicted[place, 0] += (1 + abs(predicted[place, 0])) * 1e-15 * below(state, 1_000_000)
            known = known[np.argsort(predicted[known, 0])]
            donors = nearest_donors(predicted[known], predicted[wanting], DONORS)
            for place, row in enumerate(wanting):
                donor = known[donors[place, below(state, donors.shape[1])]]
                filled[column, row], ranks[column, row] = filled[column, donor], ranks[column, donor]
    return filled.T.copy()


def impute(data: np.ndarray, levels: np.ndarray, outcomes: int, *seeds: int) -> np.ndarray:
    """One completed copy. The last `outcomes` columns help to impute every other. An empty column becomes 0."""
    if not np.isnan(data).any():
        return data
    return _chain(np.ascontiguousarray(data), levels, _helpers(data, outcomes), state_for(*seeds))


def fit_filler(data: np.ndarray, levels: np.ndarray, columns: list[int], seed: int) -> dict[str, Any]:
    """Learns to impute these columns in new rows, from the other columns alone."""
    usual = np.array([_usual(values[~np.isnan(values)], count) for values, count in zip(data.T, levels, strict=True)])
    inputs = np.where(np.isnan(data), usual, data).T
    models, helpers = [], _helpers(data)
    for column in columns:
        others, state = inputs[helpers[column]].copy(), state_for(seed, column)
        fits = [
            forest(others, ranked(others), target, 3 * TREES, True, _growth(len(others)), state, True, True)
            for target in _targets(data[:, column], levels[column], state)
        ]
        predicted = np.column_stack([fit[1] for fit in fits])
        known = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(data[:, column])))
        known = known[np.argsort(predicted[known, 0], kind="stable")]
        forests = [as_ensemble(fit[2]) for fit in fits]
        models.append({"column": column, "forests": forests, "donors": predicted[known], "values": data[known, column]})
    return {"usual": usual, "helpers": helpers, "models": models}


def _usual(values: np.ndarray, levels: int) -> float:
    if not len(values):
        return 0.0
    return float(np.bincount(values.astype(int)).argmax() if levels else np.median(values))


def fill(filler: dict[str, Any], data: np.ndarray) -> list[np.ndarray]:
    """Completed copies of new rows, one for each of a row's nearest donors. No row affects another."""
    inputs = np.where(np.isnan(data), filler["usual"], data)
    models = [model for model in filler["models"] if np.isnan(data[:, model["column"]]).any()]
    copies = [inputs.copy() for _ in range(NEW_ROW_DRAWS if models else 1)]
    for model in models:
        column = model["column"]
        rows = np.flatnonzero(np.isnan(data[:, column]))
        others = inputs[rows][:, filler["helpers"][column]]
        predicted = np.column_stack([sum_of_trees(trees, others) for trees in model["forests"]])
        donors = nearest_donors(model["donors"], predicted, NEW_ROW_DRAWS)
        for draw, copy in enumerate(copies):
            copy[rows, column] = model["values"][donors[:, draw % donors.shape[1]]]
    return copies
