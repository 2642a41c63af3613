"""The test AUC of every learner on one set of predictors, over many random splits."""

import numpy as np

from caseness.jit import kernel
from caseness.stats.cell_learners import fit_margin, neighbour_shares
from caseness.stats.random import below
from caseness.stats.trees import FEATURE, VALUE, Growth, child, grow, ranked, workspace

DEPTHS = 5
FOREST_TREES = 100
# The columns of the result: one each for the first three learners, and one for each depth of the last two.
LOGISTIC, SVM, KNN, TREE, FOREST = 0, 1, 2, 3, 3 + DEPTHS
COLUMNS = FOREST + DEPTHS


@kernel
def draw_splits(group: np.ndarray, splits: int, trees: int, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each split: which rows are in its test fifth, and how often each of a forest's trees draws each other row."""
    rows, groups = len(group), group.max() + 1
    is_test, counts = np.empty((splits, rows), np.bool_), np.zeros((splits, rows, trees), np.uint8)
    order, tree_state = np.arange(groups), state + np.uint64(1)  # the splits are the same with or without trees
    for split in range(splits):
        is_held = np.zeros(groups, np.bool_)
        for place in range((groups + 4) // 5):
            pick = place + below(state, groups - place)
            order[place], order[pick] = order[pick], order[place]
            is_held[order[place]] = True
        is_test[split] = is_held[group]
        train = np.flatnonzero(~is_test[split])
        for tree in range(trees):
            for _ in range(len(train)):
                counts[split, train[below(tree_state, len(train))], tree] += 1
    return is_test, counts


@kernel
def _auc(scores: np.ndarray, events: np.ndarray, others: np.ndarray) -> float:
    order = np.argsort(scores)
    wins, lower, tied_events, tied_others = 0.0, 0.0, 0.0, 0.0
    for place in range(len(order)):
        tied_events += events[order[place]]
        tied_others += others[order[place]]
        if place + 1 == len(order) or scores[order[place + 1]] > scores[order[place]] + 1e-12:
            wins += tied_events * (lower + tied_others / 2)
            lower, tied_events, tied_others = lower + tied_others, 0.0, 0.0
    return wins / (events.sum() * lower)


@kernel
def _depth_scores(
    columns: np.ndarray,
    ranks: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    queries: np.ndarray,
    growth: Growth,
    state: np.ndarray,
) -> np.ndarray:
    """The summed predictions of a tree for each column of `weights`, cut off at each depth."""
    links, facts, members, bins, present, order = workspace(*columns.shape)
    weight, total, scores = np.empty(len(weights)), np.empty(len(weights)), np.zeros((DEPTHS, queries.shape[1]))
    for tree in range(weights.shape[1]):
        for cell in range(len(weight)):
            weight[cell], total[cell] = weights[cell, tree], totals[cell, tree]
        grow(columns, ranks, weight, total, growth, state, links, facts, members, bins, present, order)
        for query in range(queries.shape[1]):
            node = 0
            for depth in range(DEPTHS):
                if links[node, FEATURE] >= 0:
                    node = child(links, facts, node, queries, query)
                scores[depth, query] += facts[node, VALUE]
    return scores


@kernel
def split_aucs(
    columns: np.ndarray,
    cell: np.ndarray,
    event: np.ndarray,
    is_test: np.ndarray,
    counts: np.ndarray,
    wanted: np.ndarray,
    state: np.ndarray,
) -> np.ndarray:
    """A row per split, NaN where either side has one class. `columns` holds the distinct rows, sorted."""
    (width, cells), trees = columns.shape, counts.shape[2]
    ranks, aucs = ranked(columns), np.full((len(is_test), COLUMNS), np.nan)
    tree_state, forest_state = state.copy(), state + np.uint64(1)  # no learner's draws depend on the others
    resampled = np.empty((2, cells, trees), np.float32)
    for split in range(len(is_test)):
        tally = np.zeros((2, 2, cells))  # by side, then outcome
        for row in range(len(cell)):
            tally[int(is_test[split, row]), int(event[row]), cell[row]] += 1
        if tally.sum(axis=2).min() == 0:
            continue
        weight, events = tally[0, 0] + tally[0, 1], tally[0, 1]
        tested = np.flatnonzero(tally[1, 0] + tally[1, 1])
        queries = np.ascontiguousarray(columns[:, tested])
        scores = np.zeros((COLUMNS, len(tested)))
        for column in (LOGISTIC, SVM):
            if wanted[column]:
                slopes = fit_margin(columns, weight, events, column == SVM)
                for feature in range(width):
                    scores[column] += slopes[feature] * queries[feature]
        if wanted[KNN]:
            scores[KNN] = neighbour_shares(columns, weight, events, queries, state)
        if wanted[TREE:FOREST].any():
            once = (weight.astype(np.float32).reshape(-1, 1), events.astype(np.float32).reshape(-1, 1))
            growth = Growth(width, DEPTHS, 1.0, True)
            scores[TREE:FOREST] = _depth_scores(columns, ranks, once[0], once[1], queries, growth, tree_state)
        if wanted[FOREST:].any():
            resampled[:] = 0
            for row in range(len(cell)):
                if not is_test[split, row]:
                    side, place = int(event[row]), cell[row]
                    for tree in range(trees):
                        resampled[side, place, tree] += counts[split, row, tree]
            growth, drawn = Growth(int(np.sqrt(width)), DEPTHS, 1.0, True), resampled[0] + resampled[1]
            scores[FOREST:] = _depth_scores(columns, ranks, drawn, resampled[1], queries, growth, forest_state)
        test_events, test_others = tally[1, 1][tested], tally[1, 0][tested]
        for learner in np.flatnonzero(wanted):
            aucs[split, learner] = _auc(scores[learner], test_events, test_others)
    return aucs


def as_cells(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, with features down, and each row's cell."""
    order = np.lexsort(inputs.T[::-1])
    is_new = np.r_[True, (np.diff(inputs[order], axis=0) != 0).any(axis=1)]
    cell = np.empty(len(order), dtype=np.int64)
    cell[order] = np.cumsum(is_new) - 1
    return np.ascontiguousarray(inputs[order[is_new]].T), cell
