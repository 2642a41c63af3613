"""The default protocol's test of whether a term may enter. It is the same for every learner and depth."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from caseness.methods.splits import FEWEST_TO_RESAMPLE
from caseness.stats.score_test import compute_score_p_values

# Half of 5%, which leaves a margin for the error of the t approximation in the far tail.
FAMILYWISE_ERROR_RATE = 0.025
MIN_WITHIN_CLUSTER_VARIANCE_SHARE = 0.5
StepTests = dict[frozenset[int], pd.DataFrame]  # by set of selected terms


@dataclass(frozen=True)
class EntryTest:
    """`inputs` and `events` have one entry per imputation. `cluster` numbers the clusters from 0."""

    inputs: list[np.ndarray]
    events: list[np.ndarray]
    cluster: np.ndarray

    def run_step(self, selected_sets: Iterable[frozenset[int]]) -> StepTests:
        """For each set of terms that some learner has selected, return the p-values of the other terms, by term.

        `adjusted_p_value` has Bonferroni's correction over all of the step's terms and sets.
        """
        p_values = {selected: self._compute_p_values(sorted(selected)) for selected in set(selected_sets)}
        test_count = sum(map(len, p_values.values()))
        return {
            selected: pd.DataFrame({"p_value": values, "adjusted_p_value": (values * test_count).clip(upper=1)})
            for selected, values in p_values.items()
        }

    def _compute_p_values(self, selected: list[int]) -> pd.Series:
        candidates = np.setdiff1d(np.arange(self.inputs[0].shape[1]), selected)
        p_values, is_stratified = np.empty(len(candidates)), self._find_stratified_terms()[candidates]
        for stratify in (False, True):
            is_tested = is_stratified == stratify
            p_values[is_tested] = compute_score_p_values(
                self.inputs, self.events, selected, candidates[is_tested].tolist(), self.cluster, stratify
            )
        return pd.Series(p_values, candidates)

    def _find_stratified_terms(self) -> np.ndarray:
        """Return which terms are tested within clusters: with few clusters, those that vary mostly within them.

        A cluster-robust variance has too few degrees of freedom there to detect even a strong effect.
        """
        values = pd.DataFrame(self.inputs[0])
        if self.cluster.max() + 1 >= FEWEST_TO_RESAMPLE:
            return np.zeros(values.shape[1], dtype=bool)
        deviations = values - values.groupby(self.cluster).transform("mean")
        return (deviations.var() >= MIN_WITHIN_CLUSTER_VARIANCE_SHARE * values.var()).to_numpy()
