"""Curves, binned, since each step of a raw one is a person."""

from collections.abc import Iterator
from itertools import product

from caseness.export.sheets import STUDY_COLUMNS, Record, Sheet, Source
from caseness.report.counts.curves import get_binned_curves
from caseness.report.performance import MODELS


def _records(source: Source) -> Iterator[Record]:
    for study in source.studies:
        for sample, outcome, model in product(study.leads, sorted(study.story.outcomes), sorted(MODELS)):
            curves = get_binned_curves(study, sample, outcome, model)
            about = [*source.about(study, sample.dataset), model, outcome, sample.split, sample.review, sample.subgroup]
            for curve in ("calibration", "net_benefit", "roc"):
                yield from ([*about, curve, round(x, 2), round(y, 2)] for x, y, *_ in curves.get(curve, []))


CURVES = Sheet(
    "curves",
    "ROC, calibration and net-benefit curves for the figures that the report leads with, in steps of enough people.",
    [*STUDY_COLUMNS, "model", "outcome", "split", "review", "subgroup", "curve", "x", "y"],
    _records,
)
