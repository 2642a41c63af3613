"""The estimator interface that every method implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from caseness.methods.data import Cases, Features, Predictions, Scored, Targets
from caseness.strict import Strict

State = dict[str, Any]  # nested dicts and lists of arrays, numbers and text


@dataclass(frozen=True)
class Design:
    """The settings that a fit depends on."""

    method: str
    protocol: str
    seed: int
    options: dict[str, Any]
    instrument: str = ""
    domains: dict[str, list[str]] = field(default_factory=dict)  # the predictors, where they come in groups
    min_score: float | None = None  # the range of `instrument`
    max_score: float | None = None

    @property
    def is_as_published(self) -> bool:
        return self.protocol == "as_published"

    def clip_scores(self, scores: np.ndarray) -> np.ndarray:
        return np.clip(scores, self.min_score, self.max_score)


class Method(ABC):
    """`fit` does everything that learns from data, and leaves it in `state`. `predict` uses `state` alone."""

    Options: ClassVar[type[Strict]]
    views: ClassVar[str] = "baseline"  # the folder under models/studies that has its feature view
    takes_domains: ClassVar[bool] = False
    learns_from: ClassVar[tuple[str, ...]] = ("observed",)  # with `lost` or `open`, `fit` is given NaN outcomes too
    metric_aliases: ClassVar[dict[tuple[str, str], str]] = {}  # the paper's name for a metric of an outcome
    outcomes: ClassVar[tuple[str, ...]] = ("event",)
    comparator_columns: ClassVar[tuple[str, ...]] = ("baseline",)
    comparator_inputs: ClassVar[str] = "severity alone"
    optional_predictors: ClassVar[dict[str, str]] = {}  # those that come from a file of their own, which this names
    published_options: ClassVar[dict[str, Any]] = {}  # defaults that differ under `as_published`
    published_flaw: ClassVar[str]
    options_after_fit: ClassVar[tuple[str, ...]] = ()  # changing one of these refits nothing
    roc_models: ClassVar[tuple[str, ...]] = ()  # candidates whose ROC curves the paper draws
    lead_subgroup: ClassVar[str | None] = None  # where a reader should look first

    def __init__(self, design: Design, state: State | None = None) -> None:
        self.design = design
        self.state: State = state or {}

    @abstractmethod
    def fit(self, features: Features, targets: Targets, is_final: bool) -> Self:
        """`is_final` is false in an outer fold, which may use fewer resamples."""

    @abstractmethod
    def predict(self, features: Features) -> Predictions:
        """Predictions for each outcome from `served`, and from each candidate."""

    @property
    @abstractmethod
    def served_model(self) -> str:
        """The final choice; `base_rate` where nothing predicts."""

    @property
    @abstractmethod
    def candidate_parameters(self) -> int:
        """How many predictor parameters were considered, for Riley's minimum."""

    def tables(self) -> dict[str, pd.DataFrame]:
        """What the final fit adds to published tables, by table name."""
        kept = self.state.get("tables", {})
        return {name: pd.DataFrame(rows) for name, rows in kept.items() if rows}

    def keep_tables(self, tables: dict[str, pd.DataFrame]) -> None:
        """Adds rows, during `fit`, to what `tables` returns."""
        for name, frame in tables.items():
            self.state.setdefault("tables", {}).setdefault(name, []).extend(frame.to_dict("records"))

    def judged_tables(self, cases: Cases, scored: Scored, subgroups: dict[str, np.ndarray]) -> dict[str, pd.DataFrame]:
        """Tables that need the held-out predictions."""
        return {}

    def cautions(self, metrics: pd.DataFrame) -> Iterator[tuple[str, str]]:
        yield from ()

    def weights(self, features: Features, targets: Targets, is_prospective: bool = False) -> np.ndarray:
        """Worked out from the training rows alone for a fit, and from a whole dataset to judge it."""
        return targets.weight

    def threshold(self, observed: np.ndarray, predicted: np.ndarray, weight: np.ndarray) -> float:
        """The probability above which an event is called."""
        return 0.5

    def needed_inputs(self, features: Features) -> set[str]:
        """The inputs that these rows supply. An external dataset must supply all that the training rows do."""
        return {name for name in features.predictors if features.predictors[name].notna().any()}

    def published_parts(self, features: Features, targets: Targets) -> np.ndarray:
        """The paper's own split of the training rows. Rows in part `test` are withheld from `fit`."""
        return np.full(len(features), "train", dtype=object)

    @classmethod
    def default_predictors(cls, protocol: str) -> list[str]:
        return []

    @classmethod
    def constants(cls, design: Design) -> dict[str, Any]:
        """Values for the study's SQL models, such as `maturity_days` and `last_review`."""
        return {}
