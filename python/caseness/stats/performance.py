"""The metrics and curves of one model on one sample."""

from collections.abc import Iterator

import numpy as np

from caseness.stats import calibration
from caseness.stats.discrimination import Roc
from caseness.stats.intervals import Estimate, Linearised, Sample
from caseness.stats.regression import log_losses, log_odds

FALSE_RATES = np.r_[0, 0.01, 0.02, 0.03, 0.04, np.arange(1, 21) / 20]
THRESHOLDS = np.r_[np.arange(1, 5) / 100, np.arange(1, 20) / 20]
Point = tuple[str, float, Estimate]  # curve, x, y


class EventPerformance:
    """For probabilities of an event."""

    gain = "auc_gain"

    def __init__(self, sample: Sample, predicted: np.ndarray, is_called: np.ndarray) -> None:
        self.sample, self.predicted, self.is_called = sample, predicted, is_called
        self.roc = Roc(sample, predicted)
        self.auc = self.roc.auc()
        self.brier = sample.ratio((sample.observed - predicted) ** 2)

    def metrics(self) -> dict[str, Estimate]:
        sample, predicted, event = self.sample, self.predicted, self.sample.observed
        called = self.is_called.astype(float)
        hits, clears = event * called, (1 - event) * (1 - called)
        return {
            "auc": sample.interval(self.auc, 0, 1),
            **{f"sensitivity_at_{n}": sample.interval(self.roc.sensitivity_at(n / 100), 0, 1) for n in (90, 95, 97)},
            "accuracy": sample.proportion(hits + clears),
            "accuracy_at_half": sample.proportion((predicted > 0.5) == event),
            "sensitivity": sample.proportion(hits, event),
            "specificity": sample.proportion(clears, 1 - event),
            "ppv": sample.proportion(hits, called),
            "npv": sample.proportion(clears, 1 - called),
            "f1": sample.proportion(2 * hits, event + called),
            "brier": sample.interval(self.brier, 0, 1),
            "log_loss": sample.interval(sample.ratio(log_losses(event, log_odds(predicted))), 0),
            "calibration_slope": sample.interval(calibration.calibration_slope(sample, predicted)),
            "calibration_intercept": sample.interval(calibration.calibration_intercept(sample, predicted)),
            "net_benefit": self._net_benefit(predicted > 0.5, 0.5),
            "event_rate": sample.proportion(event),
        }

    def gains(self, comparator: EventPerformance) -> dict[str, Estimate]:
        return {
            "auc_gain": self.sample.interval(self.auc.minus(comparator.auc)),
            "brier_gain": self.sample.interval(comparator.brier.minus(self.brier)),
        }

    def roc_curve(self) -> Iterator[Point]:
        if self.roc.folds:
            yield from (("roc", x, Estimate(y)) for x, y in zip(FALSE_RATES, self.roc.curve(FALSE_RATES), strict=True))

    def curves(self) -> Iterator[Point]:
        sample = self.sample
        yield from self.roc_curve()
        for x, members in _calibration_groups(sample, self.predicted):
            yield "calibration", x, sample.proportion(sample.observed * members, members)
        for threshold in THRESHOLDS:
            yield "net_benefit", threshold, self._net_benefit(self.predicted > threshold, threshold)
            yield "net_benefit_of_all", threshold, self._net_benefit(True, threshold)

    def _net_benefit(self, is_called: np.ndarray | bool, threshold: float) -> Estimate:
        benefit = is_called * (self.sample.observed - threshold) / (1 - threshold)
        return self.sample.interval(self.sample.ratio(benefit))


class ScorePerformance:
    """For predictions of a score."""

    gain = "r2_gain"

    def __init__(self, sample: Sample, predicted: np.ndarray, is_called: np.ndarray) -> None:
        self.sample, self.predicted = sample, predicted
        self.deviation = sample.observed - sample.ratio(sample.observed).value
        self.r2 = self._share_explained(predicted)

    def _share_explained(self, predicted: np.ndarray) -> Linearised:
        unexplained = self.sample.ratio((self.sample.observed - predicted) ** 2, self.deviation**2)
        return Linearised(1 - unexplained.value, -unexplained.influence)

    def metrics(self) -> dict[str, Estimate]:
        sample, error = self.sample, self.sample.observed - self.predicted
        slope = calibration.linear_calibration_slope(sample, self.predicted)
        centred = self.predicted - sample.ratio(self.predicted).value
        recalibrated = sample.observed - self.deviation + slope.value * centred
        return {
            "r2": sample.interval(self.r2, highest=1),
            "squared_correlation": sample.interval(self._share_explained(recalibrated), 0, 1),
            "rmse": Estimate(*np.sqrt(sample.interval(sample.ratio(error**2), 0))),
            "calibration_slope": sample.interval(slope),
            "calibration_intercept": sample.interval(sample.ratio(error)),
        }

    def gains(self, comparator: ScorePerformance) -> dict[str, Estimate]:
        return {"r2_gain": self.sample.interval(self.r2.minus(comparator.r2))}

    def curves(self) -> Iterator[Point]:
        for x, members in _calibration_groups(self.sample, self.predicted):
            yield (
                "calibration",
                x,
                self.sample.interval(self.sample.ratio(self.sample.observed * members, members)),
            )


def _calibration_groups(sample: Sample, predicted: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    group = calibration.quantile_groups(predicted)
    for number in range(group.max() + 1):
        members = (group == number).astype(float)
        yield sample.ratio(predicted * members, members).value, members
