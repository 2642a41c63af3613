"""Metrics and curves for every dataset, subgroup, review and model of a study."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from caseness.methods.base import Method
from caseness.methods.data import Cases, Scored
from caseness.methods.parallel import on_cores
from caseness.stats.intervals import Estimate, Sample
from caseness.stats.performance import EventPerformance, ScorePerformance

CELL = ["dataset", "split", "subgroup", "review", "outcome", "model"]
METRICS = [*CELL, "metric", "value", "ci_lower", "ci_upper", "n"]
CURVES = [*CELL, "curve", "x", "y", "y_lower", "y_upper"]
MAIN_MODELS = ("served", "comparator")
ROWS_FOR_THREADS = 50_000  # on small arrays, threads only queue for the interpreter
Row = tuple[Any, ...]


@dataclass(frozen=True)
class Cell:
    dataset: str
    split: str
    subgroup: str | None
    review: int | None
    rows: np.ndarray
    reach: Estimate | None = None  # the share of the subgroup's episodes that get a prediction at this review


def evaluate(
    method: Method, cases: Cases, scored: Scored, subgroups: dict[str, np.ndarray]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`subgroups` gives each one's rows. Where a method has a lead subgroup, candidates are judged in no other."""
    metrics, curves = list[Row](), list[Row]()
    fold = scored.roles["fold"].fillna(0).to_numpy(int)
    each: Any = on_cores if len(fold) >= ROWS_FOR_THREADS else map
    for outcome, observed in cases.targets.observed.items():
        everyone = Sample(observed, cases.targets.weight, cases.targets.cluster, fold)
        judge = partial(_judged, method, scored, outcome, everyone)
        for own_metrics, own_curves in each(judge, _cells(cases, scored, subgroups, everyone)):
            metrics += own_metrics
            curves += own_curves
    return (
        pd.DataFrame(metrics, columns=METRICS).astype({"review": "Int64"}),
        pd.DataFrame(curves, columns=CURVES).astype({"review": "Int64"}),
    )


def _judged(method: Method, scored: Scored, outcome: str, everyone: Sample, cell: Cell) -> tuple[list[Row], list[Row]]:
    sample, metrics, curves = everyone.take(cell.rows), list[Row](), list[Row]()
    measure: Any = ScorePerformance if outcome == "score" else EventPerformance
    shows_candidates = not method.lead_subgroup or cell.subgroup in (None, method.lead_subgroup, "part=validation")

    def performance_of(model: str) -> Any:
        prediction = scored.predictions[model, outcome]
        return measure(sample, prediction.predicted[cell.rows], prediction.is_called[cell.rows])

    comparator = performance_of("comparator")
    for model, of in scored.predictions:
        if of != outcome or not (shows_candidates or model in MAIN_MODELS):
            continue
        place = (cell.dataset, cell.split, cell.subgroup, cell.review, outcome, model)
        performance = comparator if model == "comparator" else performance_of(model)
        figures = performance.metrics()
        if model != "comparator":
            figures |= performance.gains(comparator)
        if model == "served":
            figures |= {new: figures[old] for (of, old), new in method.metric_aliases.items() if of == outcome}
        if model == "served" and cell.reach:
            figures["share_predicted"] = cell.reach
        metrics += [(*place, name, *f, len(cell.rows)) for name, f in figures.items() if np.isfinite(f.value)]
        if model in MAIN_MODELS:
            curves += [(*place, curve, x, *y) for curve, x, y in performance.curves()]
        elif model in method.roc_models and cell.subgroup is None:
            curves += [(*place, curve, x, *y) for curve, x, y in performance.roc_curve()]
    return metrics, curves


def _cells(cases: Cases, scored: Scored, subgroups: dict[str, np.ndarray], everyone: Sample) -> Iterator[Cell]:
    is_judged = scored.is_judged & ~np.isnan(everyone.observed)
    groups: dict[str | None, np.ndarray] = {None: np.flatnonzero(is_judged)}
    groups |= {name: rows[is_judged[rows]] for name, rows in subgroups.items()}
    if ((part := scored.roles["part"]) == "test").any():  # otherwise the validation part is the one that is judged
        groups["part=validation"] = np.flatnonzero((part == "validation") & ~np.isnan(everyone.observed))
    is_test, is_trainable = (
        (scored.roles["split"] == "test").to_numpy(),
        cases.about["is_trainable"].to_numpy(),
    )
    if (is_test & ~is_trainable).any():
        groups["is_trainable=true"] = np.flatnonzero(is_test & is_judged & is_trainable)
        groups["is_trainable=false"] = np.flatnonzero(is_test & is_judged & ~is_trainable)
    review, episode = cases.features.columns["review"].to_numpy(), cases.features.episode
    dataset_codes, datasets = pd.factorize(cases.about["dataset"])
    for subgroup, members in groups.items():
        for code in np.unique(dataset_codes[members]):
            rows = members[dataset_codes[members] == code]
            place = (datasets[code], scored.roles["split"].iat[rows[0]], subgroup)
            yield Cell(*place, None, rows)
            if review.max() == 1:
                continue
            episodes, firsts = np.unique(episode[rows], return_index=True)
            population = everyone.take(rows[firsts])
            for number in np.unique(review[rows]):
                at_review = rows[review[rows] == number]
                reach = population.proportion(np.isin(episodes, episode[at_review]))
                yield Cell(*place, int(number), at_review, reach)
