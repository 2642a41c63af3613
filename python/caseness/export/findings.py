"""The results that hold no count."""

from collections.abc import Iterator

from caseness.export.sheets import STUDY_COLUMNS, Record, Sheet, Source, figures
from caseness.report.cautions import headline

ESTIMATE = ("value", "ci_lower", "ci_upper", "p_value")
BAND = ("expected_score", "band_lower", "band_upper")


def _cautions(source: Source) -> Iterator[Record]:
    # Their details quote counts, so only the headline leaves.
    for study in source.studies:
        for caution in dict.fromkeys(row.caution for row in study.cautions):
            yield [*source.about(study), caution, headline(caution)]


def _effects(source: Source) -> Iterator[Record]:
    for study in source.studies:
        for row in study.effects:
            if row.term != "intercept":  # alone in a model, it is the event rate
                shown = figures(row, *ESTIMATE, rounded=lambda value: float(f"{value:.4g}"))
                yield [*source.about(study), row.model, row.outcome, row.term, row.measure, *shown]


def _expected_curves(source: Source) -> Iterator[Record]:
    for study in source.studies:
        for row in study.select("expected_curves", "baseline, review", fold=0):
            if row.baseline.is_integer():  # a prorated total may be one person's
                yield [*source.about(study), row.instrument, row.baseline, row.review, *figures(row, *BAND)]


CAUTIONS = Sheet(
    "cautions", "What a reader must know about each study.", [*STUDY_COLUMNS, "caution", "meaning"], _cautions
)
EFFECTS = Sheet(
    "effects",
    "Coefficients, odds ratios and importances. Levels under 11 people, and rules with a small cell, are left out.",
    [*STUDY_COLUMNS, "model", "outcome", "term", "measure", *ESTIMATE],
    _effects,
)
EXPECTED_CURVES = Sheet(
    "expected_curves",
    "The expected score at each review, with its 80% band, from each whole baseline score.",
    [*STUDY_COLUMNS, "instrument", "baseline", "review", *BAND],
    _expected_curves,
)
