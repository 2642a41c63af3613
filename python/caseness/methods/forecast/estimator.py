"""Fits every candidate, calibrates each on inner validation data, and serves the comparator or a better one."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self, get_args

import numpy as np
import pandas as pd

from caseness.errors import UserError
from caseness.methods.base import Design, State
from caseness.methods.candidates import ContestMethod
from caseness.methods.data import Features, Predictions, Targets
from caseness.methods.forecast.inputs import Inputs, benchmark_inputs, fit_inputs, sequence_inputs, vocabulary
from caseness.methods.forecast.learners import fit_learner, learner_log_odds
from caseness.methods.forecast.options import FeatureSet, ForecastOptions
from caseness.methods.splits import inner_folds, stratified_parts
from caseness.stats.discrimination import threshold_for_specificity

ENOUGH_VALIDATION_EPISODES = 3000
LSTM_NAMES = {name: "lstm" if name == "totals" else f"lstm_{name.replace('+', '_')}" for name in get_args(FeatureSet)}
FEATURE_SETS = {model: name for name, model in LSTM_NAMES.items()}


class Forecast(ContestMethod):
    Options = ForecastOptions
    views = "forecast"
    comparator_columns = ("baseline", "score")
    published_options: ClassVar[dict[str, Any]] = {"features": list(get_args(FeatureSet)), "maturity_days": 0}
    published_flaw = (
        "The paper scores every review, including the one that is the outcome, so part of its accuracy is "
        "reading the answer. Its one random split ignores clusters, and its probabilities are not calibrated."
    )
    options_after_fit = ("off_track_below", "first_review")
    lead_subgroup = "attends_again=true"

    @classmethod
    def constants(cls, design: Design) -> dict[str, Any]:
        options = design.options
        families = {family for name in options["features"] for family in name.split("+")}
        return {
            **{name: options[name] for name in ("reviews", "maturity_days", *cls.options_after_fit)},
            **{f"uses_{f}": f in families and "lstm" in options["models"] for f in ("totals", "items", "interactions")},
            "last_review": options["reviews"],
            "last_forecast_review": options["reviews"] - (not design.is_as_published),
        }

    def fit(self, features: Features, targets: Targets, is_final: bool) -> Self:
        self.state = {"inputs": fit_inputs(features), "candidates": {}}
        splits, models = self._inner_splits(features, targets), self._candidates()

        def fit_member(model: str, split: int) -> tuple[State, np.ndarray]:
            return self._fit_member(model, features, targets, splits[split], self.design.seed + split)

        scores = self.fit_candidates(models, splits, targets, fit_member)
        self.keep_tables({"forecast_candidates": self.choose_served("lstm", scores, splits, features, targets)})
        self.state["parameters"] = max(self._inputs(features.take(np.arange(1)), model).width for model in models)
        return self

    def predict(self, features: Features) -> Predictions:
        predictions = {}
        for model, candidate in self.state["candidates"].items():
            inputs = self._inputs(features, model)
            scores = np.mean([learner_log_odds(member, inputs) for member in candidate["members"]], axis=0)
            predictions[model] = self.called(model, self.risk(model, scores))
        return self.with_served(predictions, features)

    def _candidates(self) -> list[str]:
        options = self.design.options
        models = [model for model in options["models"] if model != "lstm"]
        for name in options["features"] if "lstm" in options["models"] else ():
            lacking = [family for family in name.split("+") if not self.state["inputs"]["names"][family]]
            if not lacking:
                models.append(LSTM_NAMES[name])
            elif not self.design.is_as_published:
                raise UserError(
                    f"the feature set `{name}` needs {lacking[0]}, and the training rows have none. "
                    "Add them to the dataset, or take it out of `options.features`."
                )
        if not models:
            raise UserError("the training rows have none of `options.features`.")
        return models

    def _inputs(self, features: Features, model: str) -> Inputs:
        if model in FEATURE_SETS:
            return sequence_inputs(self.state["inputs"], features, FEATURE_SETS[model])
        return benchmark_inputs(self.state["inputs"], features, model, self.design.options["reviews"])

    def _inner_splits(self, features: Features, targets: Targets) -> list[np.ndarray]:
        """Which rows validate each member of a candidate. A small sample takes turns, so all of it is used."""
        event = targets.observed["event"]
        if self.design.is_as_published:
            return [stratified_parts(features, event, [7, 2], self.design.seed + 1) == 1]
        is_large = features.is_first.sum() >= 4 * ENOUGH_VALIDATION_EPISODES
        fold = inner_folds(features, targets.cluster, event, 4 if is_large else 3)
        splits = []
        for number in np.unique(fold):
            splits.append(fold == number)
            if (features.is_first & (fold <= number)).sum() >= ENOUGH_VALIDATION_EPISODES:
                break
        return splits

    def _fit_member(
        self, model: str, features: Features, targets: Targets, validates: np.ndarray, seed: int
    ) -> tuple[State, np.ndarray]:
        def inputs_of(is_wanted: np.ndarray) -> Iterator[Inputs]:
            return (self._inputs(features.take(rows), model) for rows in features.blocks(np.flatnonzero(is_wanted)))

        train = ~validates
        review = features.columns["review"].to_numpy()[train]
        learning = Inputs.joined(inputs_of(train), review, np.float32 if model in FEATURE_SETS else float)
        event, weight = targets.observed["event"], targets.weight / targets.weight.mean()
        # 200 is the width of the first layer's gates, so it restricts nothing.
        network = {"epochs": self.design.options["epochs"], "click_width": 200 if self.design.is_as_published else 8}
        member = fit_learner(model, learning, event[train], weight[train], seed, **network)
        return member, np.concatenate([learner_log_odds(member, block) for block in inputs_of(validates)])

    def threshold(self, observed: np.ndarray, predicted: np.ndarray, weight: np.ndarray) -> float:
        return threshold_for_specificity(observed, predicted, weight, self.design.options["specificity"])

    def published_parts(self, features: Features, targets: Targets) -> np.ndarray:
        parts = np.full(len(features), "test", dtype=object)
        rest = np.flatnonzero(stratified_parts(features, targets.observed["event"], [9, 1], self.design.seed) == 0)
        parts[rest] = np.where(self._inner_splits(features.take(rest), targets.take(rest))[0], "validation", "train")
        return parts

    def needed_inputs(self, features: Features) -> set[str]:
        names = vocabulary(features)
        return {
            *super().needed_inputs(features),
            *(f"repeated {name}" for name in names["totals"]),
            *(f"{name.rpartition('_')[0]} items" for name in names["items"]),
            *(["interactions"] if names["interactions"] else []),
        }

    @property
    def candidate_parameters(self) -> int:
        return self.state["parameters"]

    def cautions(self, metrics: pd.DataFrame) -> Iterator[tuple[str, str]]:
        yield from super().cautions(metrics)
        options = self.design.options
        skipped = [name for name in options["features"] if LSTM_NAMES[name] not in self.state["candidates"]]
        if skipped and "lstm" in options["models"]:
            yield "feature_set_skipped", f"The data has nothing for these feature sets: {', '.join(skipped)}."
        auc = metrics.query("model == 'served' and split == 'test' and metric == 'auc'").dropna(subset="review")
        everyone = auc[auc["subgroup"].isna()].set_index("review")["value"]
        returning = auc[auc["subgroup"] == self.lead_subgroup].set_index("review")["value"]
        if (gap := (everyone - returning).dropna()).max() >= 0.01:
            review = gap.idxmax()
            yield (
                "dropout_flatters",
                f"A dropout's last score is also their outcome. At review {review}, AUC is "
                f"{everyone[review]:.3f} for everyone, but {returning[review]:.3f} for those who came again. "
                f"Quote subgroup `{self.lead_subgroup}`, by review.",
            )
