"""Stepwise linear regression from one matrix of cross-products, so that no candidate is refitted to the rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc


class Test(NamedTuple):
    p_value: float
    r2_gain: float


class Regressions:
    """Weighted regressions of one outcome on groups of columns. A category's columns are one group."""

    def __init__(
        self,
        inputs: Sequence[np.ndarray],
        outcome: np.ndarray,
        weight: np.ndarray,
        groups: dict[str, list[int]],
        known_share: dict[str, float] | None = None,
    ) -> None:
        """With several imputations in `inputs`, their cross-products are averaged."""
        covariances = [np.atleast_2d(np.cov(np.column_stack([x, outcome]).T, aweights=weight)) for x in inputs]
        self.products, self.rows, self.groups = np.mean(covariances, axis=0), len(outcome), groups
        self.known_share = known_share or {}
        self._fits: dict[frozenset[str], tuple[float, int]] = {}

    def _fit(self, names: frozenset[str]) -> tuple[float, int]:
        """The share of variance left unexplained, and the number of parameters that explain the rest."""
        if names not in self._fits:
            columns = [column for name in sorted(names) for column in self.groups[name]]
            with_outcome = self.products[columns, -1]
            slopes, _, rank, _ = np.linalg.lstsq(self.products[np.ix_(columns, columns)], with_outcome, rcond=1e-10)
            explained = with_outcome @ slopes / self.products[-1, -1] if self.products[-1, -1] else 0
            self._fits[names] = max(1 - float(explained), 1e-14), int(rank)
        return self._fits[names]

    def r2(self, names: Sequence[str]) -> float:
        return 1 - self._fit(frozenset(names))[0]

    def test(self, name: str, others: Sequence[str]) -> Test:
        """The F test of adding one group to the others."""
        without = frozenset(others) - {name}
        (before, fewer), (after, more) = self._fit(without), self._fit(without | {name})
        left = self.rows - more - 1
        if more == fewer or left < 1:
            return Test(1.0, 0.0)
        # Imputed values echo the observed ones, and are no further evidence.
        statistic = max(before - after, 0) / (more - fewer) / (after / left) * self.known_share.get(name, 1)
        return Test(float(fdtrc(more - fewer, left, statistic)), before - after)


class Step(NamedTuple):
    """One look at some candidates. `chosen` is the model after it."""

    action: str
    tests: dict[str, Test]
    chosen: list[str]


def _strongest_first(tests: dict[str, Test]) -> list[str]:
    return sorted(tests, key=lambda name: (tests[name].p_value, -tests[name].r2_gain))


def stepwise(regressions: Regressions, candidates: Sequence[str], level: float) -> Iterator[Step]:
    """Adds the strongest candidate under `level`, then removes any that no longer are, until nothing changes."""
    chosen: list[str] = []
    seen: set[frozenset[str]] = set()
    while frozenset(chosen) not in seen and len(chosen) < len(candidates):
        seen.add(frozenset(chosen))
        tests = {name: regressions.test(name, chosen) for name in candidates if name not in chosen}
        best = _strongest_first(tests)[0]
        chosen = [*chosen, best] if tests[best].p_value < level else chosen
        yield Step("add", tests, chosen)
        while chosen:
            tests = {name: regressions.test(name, chosen) for name in chosen}
            weakest = _strongest_first(tests)[-1]
            if tests[weakest].p_value < level:
                break
            chosen = [name for name in chosen if name != weakest]
            yield Step("remove", tests, chosen)


def pruned(regressions: Regressions, chosen: list[str], least_r2_gain: float) -> Iterator[Step]:
    """Drops the group that adds least to R², one at a time, while it adds too little."""
    while chosen:
        tests = {name: regressions.test(name, chosen) for name in chosen}
        weakest = min(tests, key=lambda name: tests[name].r2_gain)
        is_done = tests[weakest].r2_gain >= least_r2_gain
        chosen = [name for name in chosen if is_done or name != weakest]
        yield Step("prune", tests, chosen)
        if is_done:
            break
