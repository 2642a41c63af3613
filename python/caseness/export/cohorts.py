"""The studies, who is in them, and how sites compare."""

from collections.abc import Iterator

from caseness.export.sheets import STUDY_COLUMNS, Record, Sheet, Source, figures, unless
from caseness.report.counts.cohort import MISSING
from caseness.report.opening import short_verdict
from caseness.report.words import FEWEST, criterion
from caseness.results.auditor import Count

CASE_MIX_FIGURES = ("observed_mean", "expected_mean", "difference", "ci_lower", "ci_upper", "shrunken_difference")


def _studies(source: Source) -> Iterator[Record]:
    for study in source.studies:
        row, total = study.row, study.counts.cohort.total
        n, events = map(source.auditor.get_shown_value, (total.size, total.events))
        about = [row.method, row.model, row.model_version, row.release, study.story.question(), short_verdict(study)]
        yield [*source.about(study), *about, n, events, None in (n, events)]


def _attrition(source: Source) -> Iterator[Record]:
    for study in source.studies:
        for dataset, flow in sorted(study.counts.cohort.flows.items()):
            for step, (text, remaining) in enumerate([*flow.steps, ("has an outcome", flow.classes.size)]):
                shown = source.auditor.get_shown_value(remaining)
                yield [*source.about(study, dataset), step, criterion(text), shown, shown is None]


def _characteristics(source: Source) -> Iterator[Record]:
    for study in source.studies:
        for (variable, (dataset, has_outcome)), counts in study.counts.cohort.variables.items():
            summary = counts.summary
            if not has_outcome or not summary.known or summary.people < FEWEST:
                continue
            cells: dict[str | None, Count] = {level: count for level, count in counts.levels.items() if count.value}
            cells = cells or {None: counts.known}
            cells |= {MISSING: counts.missing} if counts.missing.value else {}
            for level, count in cells.items():
                n, has_share = source.auditor.get_shown_value(count), source.auditor.release(counts.size, count)
                has_moments = level is None and counts.has_moments
                yield [
                    *source.about(study, dataset),
                    *(variable, level, n),
                    *unless(not has_share, [source.rules.round_rate(count.value / summary.n)]),
                    *unless(not has_moments, figures(summary, "mean", "sd", rounded=_coarse)),
                    not has_share or (level is None and not has_moments),
                ]


def _coarse(value: float) -> float:
    return float(f"{value:.3g}")


def _case_mix(source: Source) -> Iterator[Record]:
    for study in source.studies:
        for row in study.select("case_mix", "dataset, subgroup", outcome="score"):
            size = study.counts.cohort.sites.get((row.dataset, row.split, row.subgroup))
            if size and row.n >= FEWEST and not study.names_few(row.subgroup, row.dataset):
                # An interval's width gives the size, so the whole row goes.
                is_hidden = not source.auditor.release(size)
                shown = [source.rules.round_count(row.n), *figures(row, *CASE_MIX_FIGURES), row.is_outlier]
                place = [*source.about(study, row.dataset), row.split, row.subgroup.removeprefix("site=")]
                yield [*place, *unless(is_hidden, shown), is_hidden]


STUDIES = Sheet(
    "studies",
    "Each study's question and finding, and how many had an outcome.",
    [*STUDY_COLUMNS, "method", "model", "model_version", "release", "question", "finding", "n", "events", "has_hidden"],
    _studies,
)
ATTRITION = Sheet(
    "attrition",
    "How many remain after each criterion.",
    [*STUDY_COLUMNS, "step", "criterion", "remaining", "has_hidden"],
    _attrition,
)
CHARACTERISTICS = Sheet(
    "characteristics",
    "The baseline table, for those with an outcome. A row without a level is a number.",
    [*STUDY_COLUMNS, "variable", "level", "n", "share", "mean", "sd", "has_hidden"],
    _characteristics,
)
CASE_MIX = Sheet(
    "case_mix",
    "Each site's mean score against that expected from its case mix. Sites under 11 people are left out.",
    [*STUDY_COLUMNS, "split", "site", "n", *CASE_MIX_FIGURES, "is_outlier", "has_hidden"],
    _case_mix,
)
