"""What the three methods that select among imputed baseline predictors have in common."""

from typing import ClassVar

import numpy as np

from caseness.methods.base import Method
from caseness.methods.data import Targets
from caseness.methods.splits import FEWEST_TO_RESAMPLE, cluster_groups
from caseness.methods.terms import Terms


class BaselineMethod(Method):
    """Its state has `terms` and `filler`."""

    paper_allows_for_clusters: ClassVar[bool] = False

    @property
    def terms(self) -> Terms:
        return Terms(self.state["terms"])

    @property
    def candidate_parameters(self) -> int:
        return len(self.terms)

    def resamples(self, option: str, is_final: bool, divisor: int, fewest: int) -> int:
        """An outer fold takes a share of what the option asks for, though it is not cut below `fewest`."""
        asked = self.design.options[option]
        return asked if is_final else max(asked // divisor, min(asked, fewest))

    def resampling_groups(self, targets: Targets) -> np.ndarray:
        """The groups of rows that are drawn together."""
        return cluster_groups(self._clusters(targets), FEWEST_TO_RESAMPLE)

    def error_groups(self, targets: Targets) -> np.ndarray:
        """For an effect's interval, which allows for clusters however few they are."""
        return cluster_groups(self._clusters(targets))

    def _clusters(self, targets: Targets) -> np.ndarray:
        ignores = self.design.is_as_published and not self.paper_allows_for_clusters
        return np.arange(len(targets.cluster)) if ignores else targets.cluster
