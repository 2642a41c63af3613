"""The figures that a study is quoted by, for summaries outside the report."""

from collections.abc import Iterator
from typing import NamedTuple

from caseness.report.opening import main_metric
from caseness.report.study import Sample, Study
from caseness.report.tables import Row


class LeadFigure(NamedTuple):
    sample: Sample
    served: Row  # a row of `metrics`
    comparator: Row | None


def list_lead_figures(study: Study) -> Iterator[LeadFigure]:
    """Yield AUC, or R² for a score, for each dataset, split and outcome; for a forecast, at every review."""
    for lead in study.leads:
        for outcome in study.story.outcomes:
            metric = main_metric(outcome)
            for sample in study.list_reviews(lead._replace(review=None)):
                if served := study.figure(sample, metric, outcome):
                    yield LeadFigure(sample, served, study.figure(sample, metric, outcome, "comparator"))
