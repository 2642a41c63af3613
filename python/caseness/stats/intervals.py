"""Estimates with 95% intervals that allow for clusters, from each row's influence on the estimate."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit


class Estimate(NamedTuple):
    value: float
    lower: float = np.nan
    upper: float = np.nan


class Linearised(NamedTuple):
    """A statistic, and what each row adds to its error."""

    value: float
    influence: np.ndarray

    def minus(self, other: Linearised) -> Linearised:
        return Linearised(self.value - other.value, self.influence - other.influence)


@dataclass(frozen=True)
class Sample:
    """The rows that predictions are judged on."""

    observed: np.ndarray
    weight: np.ndarray
    cluster: np.ndarray
    fold: np.ndarray

    def take(self, rows: np.ndarray) -> Sample:
        return Sample(self.observed[rows], self.weight[rows], self.cluster[rows], self.fold[rows])

    @cached_property
    def codes(self) -> np.ndarray:
        return np.unique(self.cluster, return_inverse=True)[1]

    @cached_property
    def clusters(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def folds(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.fold == fold) for fold in np.unique(self.fold)]

    @cached_property
    def critical_value(self) -> float:
        is_clustered = self.clusters < len(self.cluster)
        return float(stdtrit(self.clusters - 1, 0.975) if is_clustered else ndtri(0.975))

    def standard_error(self, influence: np.ndarray) -> float:
        if self.clusters < 2:
            return np.nan
        totals = np.bincount(self.codes, influence)
        totals -= totals.mean()
        return float(np.sqrt(totals @ totals * self.clusters / (self.clusters - 1)))

    def interval(self, statistic: Linearised, lowest: float = -np.inf, highest: float = np.inf) -> Estimate:
        margin = self.critical_value * self.standard_error(statistic.influence)
        if not margin > 1e-12:  # an interval of no width would claim certainty
            return Estimate(statistic.value)
        return Estimate(statistic.value, max(statistic.value - margin, lowest), min(statistic.value + margin, highest))

    def ratio(self, numerator: np.ndarray, denominator: np.ndarray | float = 1.0) -> Linearised:
        total = (self.weight * denominator).sum()
        if total == 0:
            return Linearised(np.nan, np.zeros(len(numerator)))
        value = float(self.weight @ numerator / total)
        return Linearised(value, self.weight * (numerator - value * denominator) / total)

    def proportion(self, numerator: np.ndarray, denominator: np.ndarray | float = 1.0) -> Estimate:
        """Wilson's interval, on the number of independent rows that would be as precise."""
        share, influence = self.ratio(numerator, denominator)
        if np.isnan(share) or self.clusters < 2:
            return Estimate(share)
        counted = np.broadcast_to(denominator, self.codes.shape) > 0
        variance = self.standard_error(influence) ** 2
        if variance > 1e-20:
            n = min(share * (1 - share) / variance, float(counted.sum()))
        else:
            n = int(np.count_nonzero(np.bincount(self.codes[counted])))
        share = min(share, 1.0)
        spread = self.critical_value**2 / n
        centre, margin = share + spread / 2, np.sqrt(spread * share * (1 - share) + spread**2 / 4)
        lower, upper = (centre - margin) / (1 + spread), (centre + margin) / (1 + spread)
        return Estimate(share, float(np.clip(lower, 0, share)), float(np.clip(upper, share, 1)))
