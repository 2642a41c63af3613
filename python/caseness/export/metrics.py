"""Metrics. A rate beside its sample's size gives counts, so each is hidden along with the counts behind it."""

from collections.abc import Iterator
from typing import Any

from caseness.export.sheets import STUDY_COLUMNS, Record, Sheet, Source, figures, unless
from caseness.report.counts.metrics import AT_SPECIFICITY, CALL_ALIASES, CALL_FRACTIONS
from caseness.report.study import Sample, Study
from caseness.report.tables import Row
from caseness.report.words import is_number
from caseness.results.rules import Rules

# Any other metric stays behind.
OF_SCORES = {"auc", "auc_gain", "brier", "brier_gain", "log_loss", "calibration_slope", "calibration_intercept"}
OF_SCORES |= {"r2", "r2_gain", "squared_correlation", "rmse"}
RATES = {"event_rate", *CALL_FRACTIONS, *CALL_ALIASES, *AT_SPECIFICITY}


def _records(source: Source) -> Iterator[Record]:
    for study in source.studies:
        counts = study.counts.metrics
        for (sample, outcome, model, metric), row in sorted(study.metrics.items(), key=lambda item: _order(*item[0])):
            if sample not in counts.sizes or metric not in OF_SCORES | RATES:
                continue
            if not counts.is_shown(sample, metric, outcome, model):
                values: Record = [None, None, None]
            elif metric in RATES:
                values = _round_rate(row, source.rules)
            else:
                values = _round_score_metric(study, sample, row, source.rules)
            n = source.auditor.get_shown_value(counts.sizes[sample])
            yield [
                *source.about(study, sample.dataset),
                *(model, outcome, sample.split, sample.review, sample.subgroup, metric),
                *(*values, n, None in (values[0], n)),
            ]


def _round_rate(row: Row, rules: Rules) -> Record:
    has_interval = is_number(row.ci_lower) and is_number(row.ci_upper)
    interval = rules.round_interval(row.ci_lower, row.ci_upper) if has_interval else (None, None)
    return [rules.round_rate(row.value), *interval]


def _round_score_metric(study: Study, sample: Sample, row: Row, rules: Rules) -> Record:
    """AUC is a multiple of 1 / (events * non-events), so with those hidden it has two decimals, or none if small."""
    counts = study.counts.metrics
    classes = counts.get_classes(sample, row.outcome)
    decimals = 4 if classes is None or counts.are_classes_shown(sample, row.outcome) else 2
    values = figures(row, "value", "ci_lower", "ci_upper", rounded=lambda value: round(value, decimals))
    return unless(any(rules.is_small(count.value) for count in classes or ()), values)


def _order(sample: Sample, outcome: str, model: str, metric: str) -> tuple[Any, ...]:
    return (
        sample.dataset,
        sample.split,
        outcome,
        model != "served",
        model,
        sample.subgroup or "",
        sample.review or 0,
        metric,
    )


METRICS = Sheet(
    "metrics",
    "How well each model predicts. A forecast's figures are by review. Subgroups under 11 people are left out.",
    [
        *STUDY_COLUMNS,
        *(
            "model",
            "outcome",
            "split",
            "review",
            "subgroup",
            "metric",
            "value",
            "ci_lower",
            "ci_upper",
            "n",
            "has_hidden",
        ),
    ],
    _records,
)
