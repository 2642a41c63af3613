"""The completed, weighted rows that an index is built from."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from caseness.methods.splits import cluster_groups
from caseness.methods.terms import Terms
from caseness.stats.pooling import Pooled, pooled_linear
from caseness.stats.regression import fit_linear, fit_logistic, with_intercept
from caseness.stats.stepwise import Regressions

MOST_ATTRITION_WEIGHT = 10  # times the usual one


def attrition_weights(inputs: list[np.ndarray], is_followed_up: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """One over each person's chance of follow-up, so that those who stayed stand for the like who left."""
    if is_followed_up.all():
        return np.ones(len(weight))
    designs = [with_intercept(data) for data in inputs]
    # The ridge is a prior SD of 0.2 on each standardised slope, which keeps dozens of them from adding noise.
    fits = [fit_logistic(design, is_followed_up.astype(float), weight / weight.mean(), ridge=25) for design in designs]
    chance = np.mean([expit(design @ fit) for design, fit in zip(designs, fits, strict=True)], axis=0)
    return np.minimum(is_followed_up.mean() / chance, MOST_ATTRITION_WEIGHT)


@dataclass(frozen=True)
class Development:
    """Only people whose outcome was observed."""

    terms: Terms
    copies: list[np.ndarray]
    score: np.ndarray
    event: np.ndarray
    weight: np.ndarray
    cluster: np.ndarray
    known_share: dict[str, float] = field(default_factory=dict)  # of each predictor; 1 if absent

    def take(self, rows: np.ndarray) -> Development:
        arrays = {name: getattr(self, name)[rows] for name in ("score", "event", "weight", "cluster")}
        return replace(self, copies=[copy[rows] for copy in self.copies], **arrays)

    @property
    def groups(self) -> dict[str, list[int]]:
        groups: dict[str, list[int]] = {}
        for term in range(len(self.terms)):
            groups.setdefault(self.terms.level_of(term)[0], []).append(term)
        return groups

    def terms_of(self, names: list[str]) -> list[int]:
        groups = self.groups
        return [term for name in names for term in groups[name]]

    def regressions(self, imputations: slice = slice(None)) -> Regressions:
        inputs = [self.terms.standardised(copy) for copy in self.copies[imputations]]
        return Regressions(inputs, self.score, self.weight, self.groups, self.known_share)

    def designs(self, picked: list[int]) -> list[np.ndarray]:
        return [with_intercept(self.terms.values(copy, picked)) for copy in self.copies]

    def coefficients(self, picked: list[int]) -> np.ndarray:
        return np.mean([fit_linear(design, self.score, self.weight) for design in self.designs(picked)], axis=0)

    def index(self, picked: list[int], coefficients: np.ndarray) -> np.ndarray:
        return np.mean(self.designs(picked), axis=0) @ coefficients

    def pooled(self, picked: list[int]) -> Pooled:
        """The coefficients with cluster-robust errors."""
        return pooled_linear(self.designs(picked), self.score, cluster_groups(self.cluster), self.weight)
