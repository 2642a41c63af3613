"""The one tree kernel, behind selection, imputation and importance.

It splits to reduce squared error. For a 0/1 outcome, Gini impurity is twice the variance, so that serves both.
A unit is a row, or a cell of identical rows, with a weight and a weighted total of the outcome.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from caseness.jit import inlined, kernel
from caseness.stats.ensembles import Ensemble
from caseness.stats.random import below

# The columns of a tree's two tables. A node's right child follows its left.
FEATURE, LEFT, START, END, DEPTH = range(5)
THRESHOLD, VALUE, WEIGHT, TOTAL, GAIN = range(5)
NO_LIMIT = 10_000
ONE = np.uint64(1)


class Growth(NamedTuple):
    features_per_split: int
    max_depth: int = NO_LIMIT
    min_leaf: float = 1.0
    is_binary: bool = True


@kernel
def ranked(columns: np.ndarray) -> np.ndarray:
    """Each value's rank among the distinct values of its feature. Features run down, and units across."""
    ranks = np.empty(columns.shape, np.uint32)
    for feature in range(len(columns)):
        ranks[feature] = np.searchsorted(np.unique(columns[feature]), columns[feature])
    return ranks


@kernel
def workspace(features: int, units: int) -> tuple[np.ndarray, ...]:
    return (
        np.empty((2 * units + 1, 5), np.int32),
        np.empty((2 * units + 1, 5)),
        np.empty(units, np.uint32),
        np.zeros((units, 2)),
        np.zeros(units // 64 + 1, np.uint64),
        np.arange(features),
    )


@inlined
def grow(
    columns: np.ndarray,
    ranks: np.ndarray,
    weight: np.ndarray,
    total: np.ndarray,
    growth: Growth,
    state: np.ndarray,
    links: np.ndarray,
    facts: np.ndarray,
    members: np.ndarray,
    bins: np.ndarray,
    present: np.ndarray,
    order: np.ndarray,
) -> int:
    """Grows a tree into `links` and `facts`, the first two parts of a workspace. Returns its number of nodes."""
    count, all_weight, all_total = 0, 0.0, 0.0
    for unit in range(len(weight)):
        members[count] = unit
        count += weight[unit] > 0
        all_weight += weight[unit]
        all_total += total[unit]
    links[0, START], links[0, END], links[0, DEPTH] = 0, count, 0
    facts[0, WEIGHT], facts[0, TOTAL] = all_weight, all_total
    node, nodes = -1, 1
    stride = np.uint64(0)  # `present` is in at most 64 stretches, each of 2 ** stride words
    while np.uint64(64) << stride < np.uint64(len(present)):
        stride += ONE
    while node + 1 < nodes:
        node += 1
        start, end = np.uint64(links[node, START]), np.uint64(links[node, END])
        node_weight, node_total = facts[node, WEIGHT], facts[node, TOTAL]
        mean = node_total / node_weight
        links[node, FEATURE], facts[node, VALUE] = -1, mean
        is_pure = growth.is_binary and (node_total == 0 or node_total == node_weight)
        if is_pure or end - start < 2 or links[node, DEPTH] >= growth.max_depth or node_weight < 2 * growth.min_leaf:
            continue

        # The gain is excess² / spread. Keeping the two apart spares a division at each cut.
        best_excess, best_spread, best_feature, best_rank = 1e-12, 1.0, -1, np.uint64(0)
        best_weight = best_total = 0.0
        for tried in range(len(order)):
            if tried >= growth.features_per_split and best_feature >= 0:
                break
            if tried + 1 < len(order):
                pick = tried + below(state, len(order) - tried)
                order[tried], order[pick] = order[pick], order[tried]
            feature = np.uint64(order[tried])
            # A bit for each rank present gives the node's values in order, with no sort.
            stretches = np.uint64(0)
            for position in range(start, end):
                member = members[position]
                rank = np.uint64(ranks[feature, member])
                bins[rank, 0] += weight[member]
                bins[rank, 1] += total[member]
                present[rank >> np.uint64(6)] |= ONE << (rank & np.uint64(63))
                stretches |= ONE << (rank >> (stride + np.uint64(6)))
            left_weight = left_total = 0.0
            word = last = np.uint64(0)
            while word < last or stretches:  # a small node has a bit in few of them
                if word == last:
                    word = np.uint64(trailing_zeros(stretches)) << stride  # type: ignore[call-arg]
                    last = min(word + (ONE << stride), np.uint64(len(present)))
                    stretches &= stretches - ONE
                bits, present[word] = present[word], 0
                lowest, word = word << np.uint64(6), word + ONE
                while bits:
                    rank = lowest + np.uint64(trailing_zeros(bits))  # type: ignore[call-arg]
                    bits &= bits - ONE
                    left_weight += bins[rank, 0]
                    left_total += bins[rank, 1]
                    bins[rank, 0] = bins[rank, 1] = 0.0
                    excess, right_weight = (left_total - left_weight * mean) ** 2, node_weight - left_weight
                    spread = left_weight * right_weight
                    if (
                        excess * best_spread > best_excess * spread
                        and min(left_weight, right_weight) >= growth.min_leaf
                    ):
                        best_excess, best_spread, best_feature, best_rank = excess, spread, np.int64(feature), rank
                        best_weight, best_total = left_weight, left_total
        if best_feature < 0:
            continue

        middle, highest_left, lowest_right = start, -np.inf, np.inf
        for position in range(start, end):
            member = members[position]
            goes_left, value = ranks[best_feature, member] <= best_rank, columns[best_feature, member]
            members[position], members[middle] = members[middle], member
            middle += np.uint64(goes_left)
            highest_left = max(highest_left, value if goes_left else -np.inf)
            lowest_right = min(lowest_right, np.inf if goes_left else value)
        links[node, FEATURE], links[node, LEFT] = best_feature, nodes
        midpoint = (highest_left + lowest_right) / 2
        facts[node, THRESHOLD] = midpoint if midpoint < lowest_right else highest_left
        facts[node, GAIN] = best_excess / best_spread * node_weight
        links[nodes, START], links[nodes, END], links[nodes + 1, START], links[nodes + 1, END] = (
            start,
            middle,
            middle,
            end,
        )
        links[nodes, DEPTH] = links[nodes + 1, DEPTH] = links[node, DEPTH] + 1
        facts[nodes, WEIGHT], facts[nodes + 1, WEIGHT] = best_weight, node_weight - best_weight
        facts[nodes, TOTAL], facts[nodes + 1, TOTAL] = best_total, node_total - best_total
        nodes += 2
    return nodes


@inlined
def child(links: np.ndarray, facts: np.ndarray, node: int, columns: np.ndarray, unit: int) -> int:
    return links[node, LEFT] + (columns[links[node, FEATURE], unit] > facts[node, THRESHOLD])


@kernel
def forest(
    columns: np.ndarray,
    ranks: np.ndarray,
    outcome: np.ndarray,
    trees: int,
    resamples: bool,
    growth: Growth,
    state: np.ndarray,
    predicts: bool = False,
    keeps_trees: bool = False,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Learns from the rows whose outcome is not NaN.

    Returns each feature's mean decrease in squared error; each row's mean prediction from the trees that left
    it out; and the nodes, as rows of (is root, feature, threshold, left, value).
    """
    features, rows = columns.shape
    known = np.flatnonzero(~np.isnan(outcome))
    links, facts, members, bins, present, order = workspace(features, rows)
    weight, total = np.empty(rows), np.empty(rows)
    decrease, predicted, voters = np.zeros(features), np.zeros(rows), np.zeros(rows)
    kept, size = np.empty((trees * len(links) if keeps_trees else 0, 5)), 0
    for _ in range(trees):
        weight[:] = total[:] = 0.0
        for position in range(len(known)):
            row = known[below(state, len(known)) if resamples else position]
            weight[row] += 1
            total[row] += outcome[row]
        nodes = grow(columns, ranks, weight, total, growth, state, links, facts, members, bins, present, order)
        for node in range(nodes):
            is_split = links[node, FEATURE] >= 0
            if is_split:
                decrease[links[node, FEATURE]] += facts[node, GAIN] / trees
            if keeps_trees:
                kept[size, 0], kept[size, 1], kept[size, 4] = (
                    node == 0,
                    links[node, FEATURE],
                    facts[node, VALUE] / trees,
                )
                kept[size, 2], kept[size, 3] = (facts[node, THRESHOLD], links[node, LEFT]) if is_split else (0.0, 0)
                size += 1
        for row in range(rows if predicts else 0):
            if weight[row] == 0:
                node = 0
                while links[node, FEATURE] >= 0:
                    node = child(links, facts, node, columns, row)
                predicted[row] += facts[node, VALUE]
                voters[row] += 1
    return decrease, np.where(voters > 0, predicted / voters, outcome[known].mean()), kept[:size]


def as_ensemble(nodes: np.ndarray) -> Ensemble:
    is_root, feature, threshold, left, value = nodes.T.copy()
    whole = {"feature": feature, "left": left, "right": left + 1}
    arrays = {name: values.astype(np.int32) for name, values in whole.items()}
    return {**arrays, "threshold": threshold, "value": value, "roots": np.flatnonzero(is_root), "start": np.zeros(1)}


def fit_trees(inputs: np.ndarray, outcome: np.ndarray, trees: int, growth: Growth, state: np.ndarray) -> Ensemble:
    """A forest, or a single tree on all the rows."""
    columns = np.ascontiguousarray(inputs.T)
    return as_ensemble(forest(columns, ranked(columns), outcome, trees, trees > 1, growth, state, False, True)[2])


def gini_importance(inputs: np.ndarray, event: np.ndarray, trees: int, state: np.ndarray) -> np.ndarray:
    """The mean decrease in Gini impurity, on the scale that R's randomForest reports."""
    columns = np.ascontiguousarray(inputs.T)
    growth = Growth(max(1, int(np.sqrt(len(columns)))))
    return 2 * forest(columns, ranked(columns), event, trees, True, growth, state, False, False)[0]
