"""The linear system, the auditor, ranges and binned curves, each against an independent calculation."""

from itertools import combinations, pairwise

import numpy as np
import pytest

from caseness.results.auditor import Auditor
from caseness.results.curves import Thresholds, bin_event_calibration, bin_net_benefit, bin_roc, select_steps
from caseness.results.linear_system import LinearSystem
from caseness.results.ranges import get_count_range, get_rate_range
from caseness.results.rules import CMS


def test_linear_system_agrees_with_matrix_rank():
    rng, decisions = np.random.default_rng(0), []

    def is_in_span(vector, rows):
        return np.linalg.matrix_rank([*rows, vector]) == np.linalg.matrix_rank(rows)

    for _ in range(30):
        vectors = [vector for vector in rng.choice([-1, 0, 0, 0, 1, 2], (14, 7)) if vector.any()]
        system, known = LinearSystem(), [np.zeros(7)]
        for vector in vectors[:3]:
            system.protect(dict(enumerate(vector.tolist())))
        for vector in vectors[3:]:
            expected = not any(is_in_span(protected, [*known, vector]) for protected in vectors[:3])
            assert system.try_add(dict(enumerate(vector.tolist()))) == expected
            known += [vector] if expected else []
            decisions.append(expected)
    assert 50 < sum(decisions) < len(decisions) - 50


@pytest.mark.parametrize(
    ("values", "hidden"),
    [
        ([40, 30, 11, 0], []),
        ([40, 30, 4, 0], [1, 2]),
        ([40, 30, 4, 5], [1, 2, 3]),
        ([40, 30, 6, 5], [2, 3]),
        ([40, 30, 10, 10], [1, 2, 3]),
        ([40, 30, 11, 1], [1, 3]),
        ([40, *[1] * 11], list(range(12))),
    ],
)
def test_complementary_cell_is_hidden_only_where_needed(values, hidden):
    auditor = Auditor(CMS)
    parts = auditor.declare_parts(auditor.declare(sum(values)), values)
    assert [index for index, part in enumerate(parts) if not auditor.release(part)] == hidden


def test_cell_is_protected_against_several_totals_at_once():
    """Two hidden blocks are joined by one cell, which follows from the totals although every line hides two."""
    values = np.array([[20, 21, 3, 90], [22, 23, 91, 92], [93, 94, 24, 25], [95, 96, 26, 27]])
    auditor = Auditor(CMS)
    cells = np.array([[auditor.declare(int(value)) for value in row] for row in values])
    for line in [*cells, *cells.T]:
        total = auditor.declare(sum(cell.value for cell in line))
        auditor.declare_partition(total, line)
        assert auditor.release(total)
    auditor.release_each(cells.flat)
    assert not all(auditor.release(cell) for cell in cells.flat if cell.value >= 90)


def test_ranges_hold_the_value_with_a_margin():
    for seed, count in np.ndindex(10, 120):
        lower, upper = get_count_range(count, seed)
        assert (lower == 0 or lower <= count - 2) and count + 2 <= upper and (count > 10 or (lower, upper) == (0, 20))
        lower, upper = get_rate_range(count, 120, seed)
        assert lower <= max(count - 2, 0) / 1.2 and min(count + 2, 120) / 1.2 <= upper
    assert len({get_count_range(597, seed) for seed in range(20)}) > 1


@pytest.mark.parametrize("row_count", [40, 90, 333, 1000, 5000])
def test_net_benefit_never_moves_by_a_few_people(row_count):
    one_by_one = [(0.5, hits / row_count) for hits in range(-20, row_count // 2)]
    binned = np.round(bin_net_benefit(one_by_one, row_count, CMS), 2)
    steps = np.diff(np.unique(binned[:, 1])) * row_count
    assert steps.min().round(6) >= 11
    assert np.abs(binned - one_by_one).max() * row_count <= steps.max() / 2 + 1e-6


def test_no_two_thresholds_of_a_model_are_a_few_people_apart():
    rng, differences = np.random.default_rng(0), []
    for _ in range(200):
        size = int(rng.integers(5, 60))
        hits = rng.binomial(size, np.sort(rng.random(10)))
        events, non_events = hits.sum(), 10 * size - hits.sum()
        own = int(rng.integers(events)), int(rng.integers(non_events))
        thresholds, shown, first = Thresholds(events, non_events, CMS, [own]), [], 0
        for middle, rate in bin_event_calibration(list(enumerate(hits / size)), [size] * 10, thresholds):
            shown.append((hits[first:].sum(), size * (10 - first) - hits[first:].sum()))
            last = round(2 * middle) - first
            assert rate == pytest.approx(hits[first : last + 1].mean() / size)
            first = last + 1
        roc = bin_roc(np.sort(rng.random((25, 2)), axis=0).tolist(), thresholds)
        shown += [(round(y * events), round(x * non_events)) for x, y in roc]
        pairs = [*combinations([(0, 0), *shown], 2), *((own, other) for other in shown[1:])]
        if min(events, non_events) >= 11:
            differences += [abs(a - b) for pair in pairs for a, b in zip(*pair, strict=True)]
    assert len(differences) > 2000 and not any(1 <= difference <= 10 for difference in differences)


def test_step_curves_gain_no_small_count():
    curves = np.random.default_rng(0).poisson([[1], [3]], (2, 200)).cumsum(axis=1)
    indices = select_steps(curves.tolist(), CMS)
    gains = [after - before for curve in curves for before, after in pairwise([0, *curve[indices], curve[-1]])]
    assert len(indices) > 10 and not any(1 <= gain <= 10 for gain in gains)
