"""Methods that fit several candidate models, and serve the best of those that clearly beat the comparator."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, stdtrit

from caseness.methods.base import Method, State
from caseness.methods.comparator import COMPARATOR, compute_linear_predictor, fit_comparator, predict_comparator
from caseness.methods.data import Features, Prediction, Predictions, Targets
from caseness.methods.parallel import in_parallel
from caseness.methods.splits import FEWEST_TO_RESAMPLE, cluster_groups
from caseness.stats.calibration import platt_scaling
from caseness.stats.intervals import Sample
from caseness.stats.regression import log_losses, with_intercept

FAMILYWISE_ERROR_RATE = 0.05  # of replacing the comparator where no candidate is better


class ContestMethod(Method):
    """Its state has `candidates` and `served`. A candidate has a member for each inner split, and averages them.

    Where `served` is the comparator, the state has `comparator` too.
    """

    def fit_candidates(
        self,
        models: list[str],
        validating: list[np.ndarray],
        targets: Targets,
        fit_member: Callable[[str, int], tuple[State, np.ndarray]],
    ) -> dict[str, np.ndarray]:
        """`fit_member` gives a model's fit in one split, and its log odds on the rows that validate it.

        Returns each candidate's log odds on those rows, and NaN elsewhere. Models listed last start first.
        """
        tasks = [(model, split) for model in reversed(models) for split in range(len(validating))]
        fitted = dict(zip(tasks, in_parallel(lambda task: fit_member(*task), tasks), strict=True))
        scores = {model: np.full(len(targets.weight), np.nan) for model in models}
        for model in models:
            members = []
            for split, rows in enumerate(validating):
                member, scores[model][rows] = fitted[model, split]
                members.append(member)
            self.state["candidates"][model] = {"members": members, **self._calibrated(scores[model], targets)}
        return scores

    def _calibrated(self, scores: np.ndarray, targets: Targets) -> State:
        rows = _find_validated_rows(scores, targets)
        design, event = with_intercept(scores[rows]), targets.observed["event"][rows]
        weight = targets.weight[rows] / targets.weight.mean()
        line = np.array([0.0, 1.0]) if self.design.is_as_published else platt_scaling(scores[rows], event, weight)
        return {
            "calibration": line,
            "log_loss": np.average(log_losses(event, design @ line), weights=weight),
            "threshold": self.threshold(event, expit(design @ line), weight),
        }

    def choose_served(
        self,
        papers_choice: str,
        scores: dict[str, np.ndarray],
        validating: list[np.ndarray],
        features: Features,
        targets: Targets,
    ) -> pd.DataFrame:
        """Set `served`, and return a row for each candidate. `scores` is what `fit_candidates` returned."""
        fits = self.state["candidates"]
        if self.design.is_as_published:
            table = _tabulate_candidates(fits)
            served = papers_choice if papers_choice in fits else table["log_loss"].idxmin()
        else:
            comparator_scores = self._validate_comparator(validating, features, targets)
            fits = {COMPARATOR: self._calibrated(comparator_scores, targets), **fits}
            gains = _compare_log_losses(fits, {COMPARATOR: comparator_scores, **scores}, features, targets)
            table = _tabulate_candidates(fits).join(gains)
            better = table["log_loss"][table["gain_lower"] > 0]
            served = better.idxmin() if len(better) else COMPARATOR
            # The comparator's calibration only makes its log loss comparable. It is served as it was fitted.
            threshold = self._compute_threshold(comparator_scores, targets)
            table.loc[COMPARATOR, ["intercept", "slope", "threshold"]] = [0.0, 1.0, threshold]
            if served == COMPARATOR:
                fit = fit_comparator(self, features, targets)["event"]
                self.state[COMPARATOR] = {"event": {**fit, "threshold": threshold}}
        self.state["served"] = served
        return table.assign(is_served=table.index == served).reset_index(names="model")

    def _validate_comparator(self, validating: list[np.ndarray], features: Features, targets: Targets) -> np.ndarray:
        """Return the comparator's log odds on the rows that validate each inner split, and NaN elsewhere."""
        scores = np.full(len(features), np.nan)
        for rows in validating:
            event = np.where(rows, np.nan, targets.observed["event"])
            if not np.isnan(event).all():
                fit = fit_comparator(self, features, replace(targets, observed={"event": event}))["event"]
                scores[rows] = compute_linear_predictor(self, fit, features)[rows]
        return scores

    def _compute_threshold(self, scores: np.ndarray, targets: Targets) -> float:
        rows = _find_validated_rows(scores, targets)
        return self.threshold(targets.observed["event"][rows], expit(scores[rows]), targets.weight[rows])

    def risk(self, model: str, scores: np.ndarray) -> np.ndarray:
        return expit(with_intercept(scores) @ self.state["candidates"][model]["calibration"])

    def called(self, model: str, risk: np.ndarray) -> Prediction:
        return Prediction.above(risk, self.state["candidates"][model]["threshold"])

    def with_served(self, by_model: dict[str, Prediction], features: Features) -> Predictions:
        if self.state["served"] == COMPARATOR:
            served = predict_comparator(self, self.state[COMPARATOR], features)[COMPARATOR, "event"]
        else:
            served = by_model[self.state["served"]]
        return {(model, "event"): prediction for model, prediction in {"served": served, **by_model}.items()}

    @property
    def served_model(self) -> str:
        """Calibration takes away the slope of a candidate that has found nothing."""
        served = self.state["served"]
        return served if served == COMPARATOR or self.state["candidates"][served]["calibration"][1] > 0 else "base_rate"

    def cautions(self, metrics: pd.DataFrame) -> Iterator[tuple[str, str]]:
        if self.state["served"] == COMPARATOR:
            yield (
                "comparator_served",
                "No candidate was clearly better than the comparator on inner validation data, so the study serves "
                "the comparator, which uses none of the `predictors`.",
            )


def _find_validated_rows(scores: np.ndarray, targets: Targets) -> np.ndarray:
    return ~np.isnan(scores) & ~np.isnan(targets.observed["event"])


def _tabulate_candidates(fits: dict[str, State]) -> pd.DataFrame:
    rows = [(fit["log_loss"], *fit["calibration"], fit["threshold"]) for fit in fits.values()]
    return pd.DataFrame(rows, index=list(fits), columns=["log_loss", "intercept", "slope", "threshold"])


def _compare_log_losses(
    fits: dict[str, State], scores: dict[str, np.ndarray], features: Features, targets: Targets
) -> pd.DataFrame:
    """Return each candidate's paired `gain` in calibrated log loss over the comparator, and `gain_lower`.

    `gain_lower` is a one-sided, cluster-robust confidence bound with Bonferroni's correction over the candidates.
    With too few clusters to estimate a variance, episodes are the independent units.
    """
    rows = _find_validated_rows(scores[COMPARATOR], targets)
    event, unit = targets.observed["event"][rows], cluster_groups(targets.cluster[rows], fewest=1)
    if unit.max() + 1 < FEWEST_TO_RESAMPLE:
        unit = features.episode[rows]
    sample, models = Sample(event, targets.weight[rows], unit, unit), [model for model in fits if model != COMPARATOR]
    critical_value = stdtrit(sample.clusters - 1, 1 - FAMILYWISE_ERROR_RATE / len(models))

    def compute_losses(model: str) -> np.ndarray:
        return log_losses(event, with_intercept(scores[model][rows]) @ fits[model]["calibration"])

    comparator_losses, gains = compute_losses(COMPARATOR), []
    for model in models:
        gain, influence = sample.ratio((comparator_losses - compute_losses(model)).round(9))
        gains.append((gain, gain - critical_value * sample.standard_error(influence)))
    return pd.DataFrame(gains, index=models, columns=["gain", "gain_lower"])
