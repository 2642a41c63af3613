"""The counts of `service_figures`, which add up across sites and months, and are nested within each."""

import datetime
from collections.abc import Iterator

from caseness.report.counts.scopes import declare_size
from caseness.report.tables import Row, grouped
from caseness.results.auditor import Auditor, Count

Cell = tuple[str | None, datetime.date | None]  # a site and a month; None is all of them
# In order of release. `cases` is the denominator of the two recovery rates.
DENOMINATORS = {
    "finished_course": "ended",
    "cases": "finished_course",
    "recovery": "cases",
    "reliable_improvement": "finished_course",
    "reliable_recovery": "cases",
    "reliable_deterioration": "finished_course",
}
COHORTS = ("ended", "finished_course", "cases")
SUBSETS = [  # a count, and disjoint subsets of it; deterioration is first, since it is most often a hidden zero
    *(
        (whole, [part, "reliable_deterioration"])
        for whole in COHORTS[:2]
        for part in ("reliable_improvement", "reliable_recovery")
    ),
    *((whole, ["reliable_recovery"]) for whole in ("cases", "recovery", "reliable_improvement")),
    *((whole, [part]) for whole in COHORTS[:2] for part in ("cases", "recovery")),
    ("cases", ["recovery"]),
    ("ended", ["finished_course"]),
]


class ServiceCounts:
    def __init__(self, auditor: Auditor, dataset: str, rows: list[Row]) -> None:
        self.auditor = auditor
        has_outcomes = any(row.measure != "finished_course" for row in rows)
        self.names = [*DENOMINATORS, "ended"] if has_outcomes else ["ended", "finished_course"]
        self.cells: dict[Cell, dict[str, Count]] = {}
        for (site, month), measures in grouped(rows, "site", "month").items():
            values = {row.measure: row.numerator for row in measures}
            values |= {DENOMINATORS[row.measure]: row.denominator for row in measures}
            self.cells[site, month] = {
                name: declare_size(auditor, dataset, values.get(name, 0), site and f"site={site}")
                if month is None and name in COHORTS
                else auditor.declare(values.get(name, 0))
                for name in self.names
            }
        for whole_cell, part_cells in self._list_totals():
            for name in self.names:
                auditor.declare_partition(self.cells[whole_cell][name], (self.cells[c][name] for c in part_cells))
        for whole, parts in SUBSETS if has_outcomes else SUBSETS[-1:]:
            for counts in self.cells.values():
                auditor.declare_subsets(counts[whole], (counts[part] for part in parts))

    def release(self, by_site: bool, by_month: bool) -> None:
        """Release the cells of one level of aggregation."""
        cells = [
            counts
            for (site, month), counts in self.cells.items()
            if (site is not None, month is not None) == (by_site, by_month)
        ]
        for name in self.names:
            self.auditor.release_each(counts[name] for counts in cells)

    def get_fraction(self, cell: Cell, measure: str) -> tuple[Count, Count]:
        """Return the numerator and the denominator."""
        return self.cells[cell][measure], self.cells[cell][DENOMINATORS[measure]]

    def get_shown_value(self, cell: Cell, name: str) -> int | None:
        """Return a count as shown. A zero is hidden with its denominator, since it describes everyone in that."""
        count = self.cells[cell][name]
        if count.value == 0 and self.get_shown_value(cell, DENOMINATORS[name]) is None:
            return None
        return self.auditor.get_shown_value(count)

    def _list_totals(self) -> Iterator[tuple[Cell, list[Cell]]]:
        by_site: dict[Cell, list[Cell]] = {}
        by_month: dict[Cell, list[Cell]] = {}
        for site, month in self.cells:
            if site is not None:
                by_site.setdefault((None, month), []).append((site, month))
            if month is not None:
                by_month.setdefault((site, None), []).append((site, month))
        yield from (*by_site.items(), *by_month.items())
