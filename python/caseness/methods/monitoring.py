"""How a frozen fit is doing on data that came after it: shift in its inputs, and drift in its calibration."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from caseness.errors import UserError
from caseness.methods.base import State
from caseness.methods.data import Features

COMPLETE = "is_complete=true"
COMPLETE_SHARE, STEADY_RATIO = 0.95, 1.5
DRIFT_CHANCE, LEAST_DRIFT = 0.005, 0.1  # a high bar, since this is checked night after night
LARGE_SHIFT, FEWEST_FOR_SHIFT = 0.25, 100
MOST_LEVELS = 20
FEWEST_TO_CALL_RECODED = 20


def _inputs(features: Features) -> pd.DataFrame:
    return pd.concat([features.columns.filter(["baseline"]), features.predictors], axis=1)


def _shares(bins: State, values: pd.Series) -> np.ndarray:
    """The last two bins are for other values and for missing ones. Half a row in each keeps the logarithms finite."""
    if "cuts" in bins:
        size, place = len(bins["cuts"]) + 3, np.searchsorted(bins["cuts"], values.to_numpy(float))
    else:
        size, place = len(bins["levels"]) + 2, pd.Index(bins["levels"], dtype=object).get_indexer(values.astype(object))
    counts = np.bincount(np.where(values.isna(), size - 1, np.where(place < 0, size - 2, place)), minlength=size)
    return (counts + 0.5) / (counts + 0.5).sum()


def input_reference(features: Features) -> State:
    """Each input's distribution over the training episodes: by tenths, or by its commonest levels."""
    reference = []
    for name, values in _inputs(features)[features.is_first].items():
        if values.dtype.kind == "f":
            bins: State = {"cuts": values.quantile(np.arange(1, 10) / 10, "lower").dropna().unique()}
        else:
            counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
            bins = {"levels": list(counts.index[:MOST_LEVELS])}
        reference.append({"name": name, **bins, "shares": _shares(bins, values)})
    return {"inputs": reference}


def as_trained(reference: State, features: Features) -> Features:
    """Refuses a predictor that has been recoded since. One that is blank now, or was then, plays no part."""
    predictors = features.predictors.copy()
    for bins in reference["inputs"][len(reference["inputs"]) - predictors.shape[1] :]:
        name, was_number = bins["name"], "cuts" in bins
        values = predictors[name][features.is_first].dropna()
        was_blank = not len(bins["cuts" if was_number else "levels"])
        if was_blank or predictors[name].isna().all():
            predictors[name] = np.nan if was_number else None
        elif was_number != (predictors[name].dtype.kind == "f"):
            raise UserError(f"`{name}` was a {'number' if was_number else 'category'} at the release, and is not now.")
        elif not was_number and len(values) >= FEWEST_TO_CALL_RECODED and not values.isin(bins["levels"]).any():
            raise UserError(f"`{name}` has none of the values that it usually had at the release.")
    return replace(features, predictors=predictors)


def input_shift(reference: State, features: Features, rows: np.ndarray, months: pd.Series) -> pd.DataFrame:
    """The population stability index of these episodes' first rows: of all of them, and by month."""
    inputs, found = _inputs(features).iloc[rows], []
    groups = [(None, inputs), *inputs.groupby(months.iloc[rows].to_numpy())] if len(rows) else []
    for month, group in groups:
        for position, bins in enumerate(reference["inputs"]):
            shares = _shares(bins, group.iloc[:, position])
            found.append((month, bins["name"], len(group), (shares - bins["shares"]) @ np.log(shares / bins["shares"])))
    return pd.DataFrame(found, columns=["month", "input", "n", "stability_index"])


def is_steady(rows: pd.DataFrame) -> bool:
    """Whether about as many episodes have arrived since the release as have reached an outcome.

    The prospective rows are the slow episodes from before the release and the quick ones from after it, such as
    dropouts. With a steady flow the two make up a fair sample. `rows` has one per episode, with is_new and split.
    """
    arrived, settled = (rows["is_new"] & (rows["split"] != "unobserved")).sum(), (rows["split"] == "prospective").sum()
    return bool(settled / STEADY_RATIO <= arrived <= settled * STEADY_RATIO)


def complete_rows(rows: pd.DataFrame, horizon_days: int | None) -> np.ndarray:
    """Prospective rows from weeks in which nearly every outcome is in, and came after the release.

    They are a fair sample however the flow has changed. With a fixed horizon the few early outcomes are the
    events, so none may be missing. `rows` has dataset, week, was_seen, elapsed_days and split.
    """
    is_prospective = rows["split"] == "prospective"
    if horizon_days:
        return np.flatnonzero(is_prospective & ~rows["was_seen"] & (rows["elapsed_days"] >= horizon_days))
    counted = is_prospective.astype(float).where(rows["split"] != "unobserved")
    share = counted.groupby([rows["dataset"], rows["week"], rows["was_seen"]], dropna=False).transform("mean")
    return np.flatnonzero(is_prospective & (share >= COMPLETE_SHARE))


def monitoring_cautions(
    frozen: pd.DataFrame, latest: pd.DataFrame, shift: pd.DataFrame, is_fair_sample: bool
) -> Iterator[tuple[str, str]]:
    """From the release's own metrics, the prospective ones, and the shift."""
    now = _calibration(latest, [None if is_fair_sample else COMPLETE])
    yield from _on_drift(_calibration(frozen, ["is_trainable=true", None]), now)
    if len(latest) and not is_fair_sample:
        yield (
            "incomplete_outcomes",
            "The `prospective` outcomes so far are mostly the quickest to arrive, or the slowest, and neither are "
            f"typical. Quote subgroup `{COMPLETE}`, once it has figures.",
        )
    for row in shift[shift["month"].isna() & (shift["n"] >= FEWEST_FOR_SHIFT)].itertuples():
        if row.stability_index > LARGE_SHIFT:
            detail = f"Since the release, `{row.input}` has shifted from the training data"
            yield "input_shift", f"{detail}: its stability index is {row.stability_index:.2f} over {row.n:,} episodes."


def _calibration(metrics: pd.DataFrame, subgroups: list[str | None]) -> pd.DataFrame:
    """In the first of these subgroups that has figures."""
    rows = metrics[(metrics["model"] == "served") & metrics["review"].isna()]
    rows = rows[rows["metric"].isin(["calibration_intercept", "calibration_slope"])]
    rows = pd.concat([rows[rows["subgroup"].fillna("") == (subgroup or "")] for subgroup in subgroups])
    rows = rows.assign(error=(rows["ci_upper"].astype(float) - rows["ci_lower"].astype(float)) / 3.92)
    return rows.drop_duplicates(["dataset", "outcome", "metric"])


def _on_drift(frozen: pd.DataFrame, latest: pd.DataFrame) -> Iterator[tuple[str, str]]:
    both = latest.merge(frozen, on=["dataset", "outcome", "metric"], suffixes=("", "_then"))
    for (dataset, outcome), rows in both.groupby(["dataset", "outcome"]):
        change = rows["value"] - rows["value_then"]
        squares = (change**2 / (rows["error"] ** 2 + rows["error_then"] ** 2)).dropna()
        if chdtrc(len(squares), squares.sum()) < DRIFT_CHANCE and change.abs().max() > LEAST_DRIFT:
            moves = [
                f"its {r.metric.split('_')[1]} from {r.value_then:.2f} to {r.value:.2f}" for r in rows.itertuples()
            ]
            yield (
                "calibration_drift",
                f"On {dataset}, calibration for `{outcome}` has moved since the release: {', and '.join(moves)}. "
                "Look for a change in the service or its data, and consider a new release.",
            )
