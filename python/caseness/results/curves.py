"""Bins curves, since each step of a raw curve is one person."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from caseness.results.rules import Rules

Point = tuple[float, ...]  # x and y, and optionally the two ends of y's interval


@dataclass
class Thresholds:
    """The confusion matrices shown for one model and sample. They are nested, so any two can be subtracted."""

    events: int
    non_events: int
    rules: Rules
    shown: list[tuple[int, int]] = field(default_factory=list)  # true and false positives

    def try_add(self, true_positives: int, false_positives: int) -> bool:
        """Add a threshold and return True, unless it is a small count away from another or from either end."""
        for other_true, other_false in [(0, 0), (self.events, self.non_events), *self.shown]:
            differences = true_positives - other_true, false_positives - other_false
            if any(map(self.rules.is_small_difference, differences)):
                return False
        self.shown.append((true_positives, false_positives))
        return True


def bin_roc(points: Iterable[Point], thresholds: Thresholds) -> list[Point]:
    """Return the points that `thresholds` accepts, to two decimals and without the ends."""
    rounded = [(round(point[0], 2), round(point[1], 2)) for point in points if 0 < point[0] < 1]
    events, non_events = thresholds.events, thresholds.non_events
    return [
        (x, round(round(y * events) / events, 2))
        for x, y in rounded
        if thresholds.try_add(round(y * events), round(x * non_events))
    ]


def bin_event_calibration(points: Sequence[Point], sizes: Sequence[float], thresholds: Thresholds) -> list[Point]:
    """Pool adjacent bins until neither class of a pool is small and `thresholds` accepts the pool's upper edge."""

    def count_classes(start: int, stop: int) -> tuple[int, int]:
        events = round(sum(sizes[index] * points[index][1] for index in range(start, stop)))
        return events, round(sum(sizes[start:stop])) - events

    edges = [0]
    for edge in range(1, len(points)):
        above = count_classes(edge, len(points))
        is_small = any(map(thresholds.rules.is_small, [*count_classes(edges[-1], edge), *above]))
        if not is_small and thresholds.try_add(*above):
            edges.append(edge)
    return _pool_points(points, sizes, edges)


def bin_score_calibration(points: Sequence[Point], sizes: Sequence[float], rules: Rules) -> list[Point]:
    """Pool adjacent bins until each has at least `rules.min_cell_size` rows."""
    return _pool_points(points, sizes, find_pool_edges(sizes, rules))


def find_pool_edges(sizes: Sequence[float], rules: Rules) -> list[int]:
    """Return the index at which each pool of adjacent bins starts, such that no pool is small."""
    edges = [0]
    for edge in range(1, len(sizes)):
        if min(sum(sizes[edges[-1] : edge]), sum(sizes[edge:])) >= rules.min_cell_size:
            edges.append(edge)
    return edges


def _pool_points(points: Sequence[Point], sizes: Sequence[float], edges: Sequence[int]) -> list[Point]:
    """Return each pool's weighted mean. Only a bin that was not pooled keeps its interval."""
    pooled: list[Point] = []
    for start, stop in zip(edges, [*edges[1:], len(points)], strict=True):
        if stop - start == 1:
            pooled.append(points[start])
        elif size := sum(sizes[start:stop]):
            pooled.append(tuple(sum(sizes[i] * points[i][axis] for i in range(start, stop)) / size for axis in (0, 1)))
    return pooled


def bin_net_benefit(points: Iterable[Point], row_count: int, rules: Rules) -> list[Point]:
    """Round to a multiple of 0.01 that is worth at least `rules.min_cell_size` true positives."""
    step = math.ceil(100 * rules.min_cell_size / row_count) / 100
    return [(point[0], round(point[1] / step) * step) for point in points]


def select_steps(cumulative_events: Sequence[Sequence[float]], rules: Rules) -> list[int]:
    """Return the indices at which to draw step curves that share their times.

    Between two of them, and after the last, every curve gains either no events or at least `rules.min_cell_size`.
    """
    indices: list[int] = []
    for index in range(min(map(len, cumulative_events), default=0)):
        gains = [events[index] - (events[indices[-1]] if indices else 0) for events in cumulative_events]
        remainders = [events[-1] - events[index] for events in cumulative_events]
        if any(gains) and not any(1e-9 < gain < rules.min_cell_size for gain in gains + remainders):
            indices.append(index)
    return indices
