"""A model's ROC, calibration and net-benefit curves, binned."""

from dataclasses import replace
from typing import TYPE_CHECKING

from caseness.report.counts.metrics import AT_SPECIFICITY
from caseness.report.tables import Row, grouped
from caseness.report.words import is_number
from caseness.results.curves import Point, bin_event_calibration, bin_net_benefit, bin_roc, bin_score_calibration

if TYPE_CHECKING:
    from caseness.report.study import Sample, Study

CALIBRATION_BINS = 10


def get_binned_curves(study: Study, sample: Sample, outcome: str, model: str) -> dict[str, list[Point]]:
    """Return the points of each curve; nothing if the sample's numbers with and without the event are hidden."""
    counts, rules = study.counts.metrics, study.disclosure.auditor.rules
    if sample not in counts.sizes:
        return {}
    rows = study.select("curves", "x", outcome=outcome, model=model, **sample._asdict())
    curves = grouped((row for row in rows if is_number(row.y)), "curve")
    row_count, bins = counts.sizes[sample].value, curves.get("calibration", [])
    calibration = [(row.x, row.y, row.y_lower, row.y_upper) for row in bins]
    if outcome == "score":
        return {"calibration": bin_score_calibration(calibration, [row_count / len(bins) for _ in bins], rules)}
    if not counts.are_classes_shown(sample, outcome):
        return {}

    def list_points(curve: str) -> list[Point]:
        return [(row.x, row.y) for row in curves.get(curve, [])]

    thresholds, sensitivities = counts.get_thresholds(sample, outcome, model)
    # Each fold has its own model, so only without folds is a bin's edge nested with the other thresholds.
    has_folds = sample.split == "test" and not study.is_as_published
    edges = replace(thresholds, shown=[]) if has_folds else thresholds
    binned = {"calibration": bin_event_calibration(calibration, _estimate_bin_sizes(bins, row_count), edges)}
    roc = bin_roc(list_points("roc"), thresholds)
    roc += [(round(1 - AT_SPECIFICITY[metric], 2), y) for metric, y in sensitivities.items()]
    if (confusion := counts.get_confusion(sample, outcome, model)) and study.disclosure.auditor.release(*confusion):
        hits, false_positives = confusion.true_positive.value, confusion.false_positive.value
        is_interior = 0 < false_positives < thresholds.non_events and thresholds.events
        roc += [(false_positives / thresholds.non_events, hits / thresholds.events)] if is_interior else []
    binned["roc"] = [(0, 0), *sorted(set(roc)), (1, 1)] if roc and "roc" in curves else []
    for curve in ("net_benefit", "net_benefit_of_all"):
        binned[curve] = bin_net_benefit(list_points(curve), row_count, rules)
    return binned


def _estimate_bin_sizes(bins: list[Row], row_count: int) -> list[float]:
    """Return equal sizes, unless ties have merged bins. Then each size is solved from the bin's Wilson interval."""
    weights = [1.0] * len(bins)
    if len(bins) < CALIBRATION_BINS and all(is_number(row.y_lower) and row.y_upper > row.y_lower for row in bins):
        limits = [row.y_upper if row.y <= 0.5 else row.y_lower for row in bins]
        weights = [limit * (1 - limit) / (row.y - limit) ** 2 for row, limit in zip(bins, limits, strict=True)]
    return [row_count * weight / sum(weights) for weight in weights]
