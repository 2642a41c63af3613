"""What each candidate model is given, built from a row and the earlier rows of its episode."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from caseness.methods.base import State
from caseness.methods.data import Features
from caseness.methods.encoding import encoded, fit_encoding, fit_scale, scaled


@dataclass(frozen=True)
class Inputs:
    dense: np.ndarray
    review: np.ndarray
    clicks: sparse.csr_array | None = None  # counts

    @property
    def width(self) -> int:
        return self.dense.shape[1] + (0 if self.clicks is None else self.clicks.shape[1])

    @classmethod
    def joined(cls, blocks: Iterable[Inputs], review: np.ndarray, dtype: type) -> Inputs:
        """Each block is let go before the next is made."""
        start, clicks = 0, []
        for block in blocks:
            if not start:
                dense: np.ndarray = np.empty((len(review), block.dense.shape[1]), dtype)
            dense[start : start + len(block.dense)] = block.dense
            start += len(block.dense)
            clicks.append(block.clicks)
        return cls(dense, review, None if clicks[0] is None else sparse.vstack(clicks, "csr"))


def vocabulary(features: Features) -> dict[str, list[str]]:
    """The totals and items of the instruments that are repeated, and the kinds of click."""
    names = {family: list(columns.counts()) for family, columns in features.sparse.items()}
    repeated = []
    if "sittings" in names:
        most = np.nanmax(features.sparse["sittings"].dense(names["sittings"]), axis=0, initial=0)
        repeated = [name for name, count in zip(names["sittings"], most, strict=True) if count > 1]
    return {
        "totals": [name for name in names.get("totals", []) if name in repeated],
        "items": [name for name in names.get("items", []) if name.rpartition("_")[0] in repeated],
        "interactions": names.get("interactions", []),
    }


def fit_inputs(features: Features) -> State:
    names = vocabulary(features)
    return {
        "names": names,
        "predictors": fit_encoding(features.predictors),
        "scales": {f: fit_scale(features.sparse[f].dense(names[f])) for f in ("totals", "items") if names[f]},
    }


def _first_rows(features: Features) -> np.ndarray:
    return np.arange(len(features)) - features.columns["review"].to_numpy() + 1


def history(features: Features, reviews: int) -> np.ndarray:
    """Each row's scores so far, a column per review, and NaN for those to come."""
    review, score = features.columns["review"].to_numpy(), features.columns["score"].to_numpy()
    steps = np.arange(reviews)
    rows = np.minimum(_first_rows(features)[:, None] + steps, len(features) - 1)
    return np.where(steps < review[:, None], score[rows], np.nan)


def benchmark_inputs(state: State, features: Features, model: str, reviews: int) -> Inputs:
    review = features.columns["review"].to_numpy()
    if model in ("carry_forward", "ema"):
        # The rule's own answer, with a probability for it at each review.
        says = features.columns["has_event" if model == "carry_forward" else "has_event_on_average"].to_numpy(float)
        at_review = review[:, None] == np.arange(2, reviews + 1)
        return Inputs(np.column_stack([says, at_review, at_review * says[:, None]]), review)
    scores = history(features, reviews)
    own = _trajectory(scores, review) if model == "trajectory" else [np.nan_to_num(scores), ~np.isnan(scores)]
    return Inputs(np.column_stack([*own, encoded(state["predictors"], features.predictors)]), review)


def _trajectory(scores: np.ndarray, review: np.ndarray) -> list[np.ndarray]:
    baseline, current = scores[:, 0], scores[np.arange(len(scores)), review - 1]
    steps = np.where(np.isnan(scores), 0, np.arange(scores.shape[1]) - (review[:, None] - 1) / 2)
    slope = np.nansum(steps * scores, axis=1) / np.maximum((steps**2).sum(axis=1), 1e-9)
    change, lateness = current - baseline, np.log(review)
    # A given change says more the later it is seen, and more again if the earlier scores agree with it.
    usual = np.nanmean(scores, axis=1) - baseline
    return [baseline, current, change, slope, usual, lateness, change * lateness, baseline * lateness]


def sequence_inputs(state: State, features: Features, feature_set: str) -> Inputs:
    """One step of the LSTM per row."""
    families = feature_set.split("+")
    blocks = [features.is_first[:, None], encoded(state["predictors"], features.predictors)]
    for family in ("totals", "items"):
        if family in families:
            values = features.sparse[family].dense(state["names"][family])
            scale = state["scales"][family]
            change = np.nan_to_num((values - values[_first_rows(features)]) / scale["sd"])
            blocks += [scaled(scale, values), change, np.isnan(values)]
    clicks = None
    if "interactions" in families:
        clicks = features.sparse["interactions"].select(state["names"]["interactions"])
    return Inputs(np.column_stack(blocks), features.columns["review"].to_numpy(), clicks)
