"""The paper's descriptive table, rankings, ROC curves and confusion matrices."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from caseness.methods.base import State
from caseness.methods.data import Cases, Scored

VERDICTS = ["true_negative", "false_positive", "false_negative", "true_positive"]


def descriptives(predictors: pd.DataFrame, event: np.ndarray) -> Iterator[dict[str, Any]]:
    from scipy import stats

    has_event = pd.Series(event == 1, predictors.index)
    for name, values in predictors.items():
        if values.isna().all():
            continue
        if name.startswith("has_"):
            values = values.map({0: "no", 1: "yes"})
        if values.dtype.kind == "f":
            groups = values.groupby(has_event).agg(n="count", mean="mean", sd="std")
            is_testable = len(groups) == 2 and groups["n"].min() > 1 and groups["sd"].max() > 0
            figures = groups[["mean", "sd", "n"]].to_numpy().ravel()
            test = {"test": "t_test", "p_value": stats.ttest_ind_from_stats(*figures).pvalue if is_testable else None}
            for group, row in groups.iterrows():
                yield {"variable": name, "has_event": group, **row, "n": int(row["n"]), **test}
            continue
        counts = pd.crosstab(values.fillna("(missing)"), has_event)
        p_value = stats.chi2_contingency(counts, correction=False).pvalue if min(counts.shape) > 1 else None
        for (level, group), n in counts.stack().items():
            row = {"level": level, "has_event": group, "n": n, "share": n / counts[group].sum()}
            yield {"variable": name, **row, "test": "chi_squared", "p_value": p_value}


def confusion_matrices(cases: Cases, scored: Scored, rows: np.ndarray) -> Iterator[dict[str, Any]]:
    event, weight = cases.targets.observed["event"][rows].astype(int), cases.targets.weight[rows]
    for (model, _), prediction in scored.predictions.items():
        cell = 2 * event + prediction.is_called[rows]
        for verdict, n, total in zip(VERDICTS, np.bincount(cell, None, 4), np.bincount(cell, weight, 4), strict=True):
            yield {"model": model, "verdict": verdict, "n": n, "weighted_share": total / weight.sum()}


def structural_ranking(coefficients: pd.DataFrame) -> pd.DataFrame:
    """The sizes of the coefficients of standardised terms, each with its own test."""
    slopes = coefficients.query("term != 'intercept'").drop(columns=["ci_lower", "ci_upper"])
    return slopes.assign(measure="importance", value=slopes["value"].abs())


def network_ranking(members: list[State], terms: list[str]) -> pd.DataFrame:
    """Each term's summed absolute first-layer weights, with the paper's test that their mean is zero."""
    from scipy import stats

    place = {"model": "mlp", "outcome": "event", "measure": "importance"}
    if not (layers := [member["weights"][0] for member in members if member["kind"] == "mlp"]):
        return pd.DataFrame(columns=[*place, "term"])
    weights = np.hstack(layers)
    figures = {"value": np.abs(weights).sum(axis=1) / len(layers), "p_value": stats.ttest_1samp(weights.T, 0)[1]}
    return pd.DataFrame({**place, "term": terms, **figures})
