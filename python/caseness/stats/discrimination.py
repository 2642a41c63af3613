"""ROC statistics. Each is computed within folds and averaged, since folds have different models."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from caseness.stats.intervals import Linearised, Sample


@dataclass(frozen=True)
class _Fold:
    rows: np.ndarray
    level: np.ndarray  # each row's rank among the distinct predictions, from the highest
    positive: np.ndarray  # each row's share of its class's weight, or 0
    negative: np.ndarray
    true_rate: np.ndarray  # the ROC curve, from (0, 0)
    false_rate: np.ndarray


class Roc:
    def __init__(self, sample: Sample, predicted: np.ndarray) -> None:
        self.size = len(predicted)
        self.folds = []
        for rows in sample.folds:
            positive = sample.weight[rows] * sample.observed[rows]
            negative = sample.weight[rows] - positive
            if positive.any() and negative.any():
                positive, negative = positive / positive.sum(), negative / negative.sum()
                level = np.unique(-predicted[rows], return_inverse=True)[1]
                rates = [np.cumsum(np.bincount(level + 1, share)) for share in (positive, negative)]
                self.folds.append(_Fold(rows, level, positive, negative, *rates))

    def auc(self) -> Linearised:
        """Its influences are DeLong's placement values."""

        def in_fold(fold: _Fold) -> Linearised:
            negatives_below = 1 - (fold.false_rate[fold.level] + fold.false_rate[fold.level + 1]) / 2
            positives_above = (fold.true_rate[fold.level] + fold.true_rate[fold.level + 1]) / 2
            auc = float(fold.positive @ negatives_below)
            influence = np.zeros(len(fold.rows))
            for share, placement in ((fold.positive, negatives_below), (fold.negative, positives_above)):
                n = int(np.count_nonzero(share))
                influence += share * (placement - auc) * np.sqrt(n / max(n - 1, 1))
            # Sample.standard_error makes its own small-sample correction.
            return Linearised(auc, influence * np.sqrt(1 - 1 / self.size))

        return self._averaged(in_fold)

    def sensitivity_at(self, specificity: float) -> Linearised:
        """The best sensitivity with at least this specificity. The threshold's own error is allowed for."""

        def in_fold(fold: _Fold) -> Linearised:
            allowed = 1 - specificity
            point = np.searchsorted(fold.false_rate, allowed + 1e-12, side="right") - 1
            called = fold.level < point
            low, high = np.interp([allowed / 2, allowed * 3 / 2], fold.false_rate, fold.true_rate)
            influence = fold.positive * (called - fold.true_rate[point])
            influence -= (high - low) / allowed * fold.negative * (called - fold.false_rate[point])
            return Linearised(float(fold.true_rate[point]), influence)

        return self._averaged(in_fold)

    def curve(self, false_rates: np.ndarray) -> np.ndarray:
        return np.mean([np.interp(false_rates, fold.false_rate, fold.true_rate) for fold in self.folds], axis=0)

    def _averaged(self, statistic: Callable[[_Fold], Linearised]) -> Linearised:
        influence = np.zeros(self.size)
        if not self.folds:
            return Linearised(np.nan, influence)
        parts = [statistic(fold) for fold in self.folds]
        mean = float(np.mean([part.value for part in parts]))
        for fold, part in zip(self.folds, parts, strict=True):
            # The second term is the spread between folds, which is all there is with one cluster to a fold.
            influence[fold.rows] = part.influence + (part.value - mean) / len(fold.rows)
        return Linearised(mean, influence / len(parts))


def threshold_for_specificity(
    observed: np.ndarray, predicted: np.ndarray, weight: np.ndarray, specificity: float
) -> float:
    """The lowest threshold with at least this specificity, where a call is a prediction above it."""
    is_negative = observed == 0
    if not is_negative.any():
        return 1.0
    return float(np.quantile(predicted[is_negative], specificity, weights=weight[is_negative], method="inverted_cdf"))
