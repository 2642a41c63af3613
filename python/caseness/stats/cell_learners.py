"""Linear and nearest-neighbour classifiers on cells of identical rows, with scikit-learn's default settings.

`columns` has features down and cells across. `weight` counts each cell's rows, and `events` those with the event.
"""

import numpy as np

from caseness.jit import kernel
from caseness.stats.random import below

NEIGHBOURS = 5


@kernel
def _loss(score: float, weight: float, events: float, is_hinge: bool) -> tuple[float, float, float]:
    """A cell's loss, and its first two derivatives."""
    if is_hinge:
        short, over, others = max(1 - score, 0.0), max(1 + score, 0.0), weight - events
        bend = 2 * (events * (short > 0) + others * (over > 0))
        return events * short**2 + others * over**2, 2 * (others * over - events * short), bend
    tail = np.exp(-abs(score))
    fitted = (1 if score > 0 else tail) / (1 + tail)
    return (
        weight * (max(score, 0) + np.log1p(tail)) - events * score,
        weight * fitted - events,
        weight * fitted * (1 - fitted),
    )


@kernel
def fit_margin(columns: np.ndarray, weight: np.ndarray, events: np.ndarray, is_hinge: bool) -> np.ndarray:
    """The slopes and then the intercept of a logistic regression, or of a squared-hinge SVM, at C = 1."""
    width, cells = columns.shape
    coefficients, step, point = np.zeros(width + 1), np.zeros(width + 1), np.ones(width + 1)
    penalty = np.ones(width + 1)
    penalty[width] = 1.0 if is_hinge else 1e-9  # liblinear penalises the intercept
    gradient, hessian, least = np.empty(width + 1), np.empty((width + 1, width + 1)), np.inf
    for _ in range(60):
        cost = 0.0
        hessian[:] = 0.0
        for one in range(width + 1):
            gradient[one], hessian[one, one] = penalty[one] * coefficients[one], penalty[one]
            cost += gradient[one] * coefficients[one] / 2
        for cell in range(cells):
            if weight[cell] > 0:
                score = coefficients[width]
                for one in range(width):
                    point[one] = columns[one, cell]
                    score += point[one] * coefficients[one]
                loss, slope, bend = _loss(score, weight[cell], events[cell], is_hinge)
                cost += loss
                for one in range(width + 1):
                    gradient[one] += slope * point[one]
                    for other in range(width + 1):
                        hessian[one, other] += bend * point[one] * point[other]
        if cost > least + 1e-9:  # overshot
            step /= 2
            coefficients += step
            continue
        least, step = cost, np.linalg.solve(hessian, gradient)
        coefficients -= step
        if np.abs(step).max() < 1e-5:
            break
    return coefficients


@kernel
def neighbour_shares(
    columns: np.ndarray, weight: np.ndarray, events: np.ndarray, queries: np.ndarray, state: np.ndarray
) -> np.ndarray:
    """The share of events among each query's five nearest rows.

    Where rows tie for the last places, they are drawn at random; with an empty `state`, they share the places.
    """
    width, cells = columns.shape
    shares, distances, closest = np.empty(queries.shape[1]), np.empty(cells), np.empty(NEIGHBOURS)
    absent, wanted = np.where(weight > 0, 0.0, np.inf), int(min(NEIGHBOURS, weight.sum()))
    for query in range(len(shares)):
        for cell in range(cells):
            distances[cell] = absent[cell]
        for feature in range(width):
            value = queries[feature, query]
            for cell in range(cells):
                distances[cell] += (columns[feature, cell] - value) ** 2
        closest[:] = np.inf
        # Cells are sorted on their first feature, so starting near the query settles `closest` early.
        first = max(np.searchsorted(columns[0], queries[0, query]) - NEIGHBOURS, 0)
        for turn in range(first, first + cells):
            cell = turn - cells if turn >= cells else turn
            if distances[cell] < closest[wanted - 1]:
                for _ in range(int(min(weight[cell], wanted))):
                    place = wanted - 1
                    if distances[cell] >= closest[place]:
                        break
                    while place > 0 and closest[place - 1] > distances[cell]:
                        closest[place] = closest[place - 1]
                        place -= 1
                    closest[place] = distances[cell]
        edge, places, votes, tied, tied_events = closest[wanted - 1], float(wanted), 0.0, 0.0, 0.0
        for cell in range(cells):
            if distances[cell] <= edge + 1e-9:
                if distances[cell] < edge - 1e-9:
                    places, votes = places - weight[cell], votes + events[cell]
                else:
                    tied, tied_events = tied + weight[cell], tied_events + events[cell]
        if len(state):
            for _ in range(int(places)):
                is_event = below(state, int(tied)) < tied_events
                votes, tied, tied_events = votes + is_event, tied - 1, tied_events - is_event
        else:
            votes += places * tied_events / tied
        shares[query] = votes / wanted
    return shares
