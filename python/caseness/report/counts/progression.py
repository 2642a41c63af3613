"""The counts behind a `progression` study's own tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from caseness.report.counts.scopes import declare_classes
from caseness.report.tables import Row, grouped
from caseness.report.words import FEWEST
from caseness.results.auditor import Count
from caseness.results.curves import Point, select_steps
from caseness.results.rules import CMS

if TYPE_CHECKING:
    from caseness.report.study import Study

FLAG_LEVELS = {"yes": "true", "no": "false"}  # as the baseline table names them


def declare_descriptives(study: Study, rows: list[Row]) -> dict[str | None, list[tuple[Count, Count]]]:
    """Return, by level of one variable, its count and its class's total, with the event and then without it."""
    auditor, total = study.disclosure.auditor, study.counts.cohort.total
    levels = {}
    for level, cells in grouped(rows, "level").items():
        size, events = sum(cell.n for cell in cells), sum(cell.n for cell in cells if cell.has_event)
        subgroup = cells[0].variable if level is None else f"{cells[0].variable}={FLAG_LEVELS.get(level, level)}"
        levels[level] = declare_classes(study, study.dataset, size, events, subgroup)
    columns = list(zip(*levels.values(), strict=True))
    for whole, column in zip(total, columns, strict=True):
        auditor.declare_partition(whole, column)
    for column in columns[1:]:
        auditor.release_each(column)
    return {level: list(zip(classes[1:], total[1:], strict=True)) for level, classes in levels.items()}


def list_shown_entries(study: Study, dataset: str, rows: list[Row]) -> list[Row]:
    """Return the months of one code set's `cohort_entries` that may be drawn. Their sum is a step of the flow."""
    total = study.disclosure.declare_size(dataset, sum(row.entries for row in rows))
    counts = study.disclosure.auditor.declare_parts(total, (row.entries for row in rows))
    return [
        row for row, count in zip(rows, counts, strict=True) if row.entries and study.disclosure.auditor.release(count)
    ]


def bin_incidence(curves: list[list[Row]]) -> list[list[Point]]:
    """Return the curves on common days, between which each has no event or at least 11."""
    by_day = [{row.day: row for row in curve if row.at_risk >= FEWEST} for curve in curves]
    days = sorted(set.intersection(*map(set, by_day))) if curves else []
    aligned = [[rows[day] for day in days] for rows in by_day]
    indices = select_steps([list(_estimate_events(rows)) for rows in aligned], CMS)
    return [
        [(0, 0, 0, 0), *((row.day, row.incidence, row.ci_lower, row.ci_upper) for row in (rows[i] for i in indices))]
        if indices
        else []
        for rows in aligned
    ]


def _estimate_events(rows: list[Row]) -> Iterator[float]:
    """Yield a lower bound on the cumulative number of events: each adds at most 1 / `at_risk` to the incidence."""
    events = previous = 0.0
    for row in rows:
        events += (row.incidence - previous) * row.at_risk
        previous = row.incidence
        yield events
