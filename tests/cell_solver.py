"""An integer program over the counts in a written file, which finds those that have only one possible value.

It shares no code with the product.
"""

import math
from collections import defaultdict

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

MAX_COUNT = 10**6
Z = 1.959963984540054


def get_wilson_interval(rate, size):
    margin = Z * math.sqrt(rate * (1 - rate) / size + Z**2 / (4 * size**2))
    return [(rate + Z**2 / (2 * size) + sign * margin) / (1 + Z**2 / size) for sign in (-1, 1)]


class CellSolver:
    """Variables are non-negative integers, named by any hashable key."""

    def __init__(self):
        self.bounds = defaultdict(lambda: [0, MAX_COUNT])
        self.constraints = []  # coefficients by key, lower bound, upper bound
        self.hidden = set()  # cells that the file hides
        self.shown = set()
        self.intervals = []

    def add_cell(self, key, bounds, minimum=0):
        """`bounds` is the inclusive range that the file states, or None for an empty cell."""
        self.restrict(key, minimum, MAX_COUNT)
        if bounds:
            self.restrict(key, *bounds)
        (self.shown if bounds and bounds[1] - bounds[0] < 5 else self.hidden).add(key)

    def restrict(self, key, lower, upper):
        self.bounds[key] = [max(self.bounds[key][0], lower), min(self.bounds[key][1], upper)]

    def add_sum(self, whole, parts, remainder=None):
        """`whole` is the sum of `parts`, and of a new variable `remainder` if that is given."""
        terms = defaultdict(int, {whole: -1})
        for part in [*parts, *([remainder] if remainder else [])]:
            terms[part] += 1
        self.constraints.append((dict(terms), 0, 0))

    def add_rate(self, numerators, denominators, lower, upper):
        for limit, bounds in ((lower - 1e-9, (0, np.inf)), (upper + 1e-9, (-np.inf, 0))):
            terms = defaultdict(float)
            for key in numerators:
                terms[key] += 1
            for key in denominators:
                terms[key] -= limit
            self.constraints.append((dict(terms), *bounds))

    def add_wilson_interval(self, numerator, denominator, figures, tolerance):
        """`figures` are a rate and the two ends of its interval, each known to within `tolerance`."""
        self.intervals.append((numerator, denominator, figures, tolerance))

    def solve(self, is_target):
        """Return the variables that have only one value, by key. `is_target(key, value)` says which must be tested."""
        self.constraints = list({(tuple(row[0].items()), *row[1:]): row for row in self.constraints}.values())
        self._propagate_bounds()
        self._enumerate_intervals()
        self._propagate_bounds()
        solved = {key: lower for key, (lower, upper) in self.bounds.items() if lower == upper}
        keys = [key for key in self.bounds if key not in solved]
        column_index = {key: index for index, key in enumerate(keys)}
        entries, limits = [], []
        for terms, lower, upper in self.constraints:
            if free := [(len(limits), column_index[key], c) for key, c in terms.items() if key not in solved]:
                constant = sum(c * solved[key] for key, c in terms.items() if key in solved)
                entries += free
                limits.append((lower - constant, upper - constant))
        if not entries:
            return solved
        rows, columns, coefficients = zip(*entries, strict=True)
        matrix = csr_array((coefficients, (rows, columns)), shape=(len(limits), len(keys)), dtype=float)
        bounds = np.array([self.bounds[key] for key in keys], float)
        constraint = LinearConstraint(matrix, *np.transpose(limits))
        values = _find_unique_values(constraint, bounds, lambda index, value: is_target(keys[index], value))
        return solved | {keys[index]: value for index, value in values.items()}

    def _enumerate_intervals(self):
        for numerator, denominator, figures, tolerance in self.intervals:
            lower, upper = self.bounds[denominator]
            if upper - lower > 30:
                continue
            pairs = [
                (count, size)
                for size in range(max(lower, 1), upper + 1)
                for count in range(max(math.ceil((figures[0] - tolerance) * size - 1e-9), 0), size + 1)
                if count <= (figures[0] + tolerance) * size + 1e-9
                and np.allclose(get_wilson_interval(count / size, size), figures[1:], 0, tolerance + 1e-9)
            ]
            assert pairs, f"no counts give {figures} for {numerator}"
            for key, values in zip((numerator, denominator), zip(*pairs, strict=True), strict=True):
                self.restrict(key, min(values), max(values))

    def _propagate_bounds(self, pass_count=2):
        for _ in range(pass_count):
            for terms, lower, upper in self.constraints:
                spans = {key: sorted(c * bound for bound in self.bounds[key]) for key, c in terms.items() if c}
                least, most = (sum(span[side] for span in spans.values()) for side in (0, 1))
                for key, (own_least, own_most) in spans.items():
                    ends = (max(lower - most + own_most, own_least), min(upper - least + own_least, own_most))
                    assert ends[0] <= ends[1] + 1e-6, f"the figures contradict one another at {key}"
                    if abs(terms[key]) > 1e-6:
                        first, last = sorted(end / terms[key] for end in ends)
                        self.restrict(key, math.ceil(first - 1e-6), math.floor(last + 1e-6))


def _find_unique_values(constraint, bounds, is_target):
    """Return the target variables that have one feasible value, by index.

    If a random linear function of them has the same minimum and maximum, then with probability 1 all are constant.
    Otherwise those that differ between the solutions are dropped, and it repeats.
    """
    pattern = (constraint.A != 0).astype(int)
    components = connected_components(pattern.T @ pattern, directed=False)[1]

    is_large = np.bincount(components)[components] > 100
    batches = np.where(is_large, components, -1 - components // 50)  # small components are solved together
    unique, rng = {}, np.random.default_rng(0)

    def minimize(costs, box, gap):
        result = milp(costs, constraints=part, integrality=1, bounds=Bounds(*box.T), options={"mip_rel_gap": gap})
        assert result.success, result.message
        return result.x.round()

    for batch in np.unique(batches):
        columns = np.flatnonzero(batches == batch)
        rows = pattern[:, columns].sum(axis=1) > 0
        part = LinearConstraint(constraint.A[rows][:, columns], constraint.lb[rows], constraint.ub[rows])
        first = minimize(np.zeros(len(columns)), bounds[columns], 1)
        is_open = np.array([is_target(*pair) for pair in zip(columns, first, strict=True)])
        # A search near `first` is quick, and finds a second value for most variables.
        nearby = np.clip(first[:, None] + [-1, 1], bounds[columns, :1], bounds[columns, 1:])
        for box, gap in [(nearby, 0.5), (bounds[columns], 0)]:
            open_count = None
            while is_open.any() and open_count != is_open.sum():
                open_count, costs = is_open.sum(), rng.normal(size=len(columns)) * is_open
                for sign in (1, -1):
                    is_open &= minimize(sign * costs, box, gap) == first
        unique |= dict(zip(columns[is_open], map(int, first[is_open]), strict=True))
    return unique
