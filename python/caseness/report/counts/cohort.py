"""The counts that describe a study's cohort: its flow, its characteristics, its sites and its rule's leaves."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from caseness.report.counts.scopes import Classes, declare_classes, declare_size
from caseness.report.tables import Row, grouped, matching
from caseness.report.words import FEWEST
from caseness.results.auditor import Count, sum_counts

if TYPE_CHECKING:
    from caseness.report.study import Study

RARER = "(rarer values)"
MISSING = "(missing)"
Group = tuple[str, bool]  # a dataset, and whether the outcome is known


class FlowCounts(NamedTuple):
    steps: list[tuple[str, Count]]  # each criterion, and how many remain after it
    without_outcome: dict[str, Count]  # by status
    classes: Classes  # those with an outcome
    deaths: Count | None


class VariableCounts(NamedTuple):
    summary: Row
    size: Count
    known: Count
    missing: Count
    levels: dict[str, Count]  # empty for a number with more than two values
    has_moments: bool  # whether the mean and SD may be shown


class CohortCounts:
    def __init__(self, study: Study) -> None:
        self.study, self.auditor = study, study.disclosure.auditor
        self.total = declare_classes(study, study.dataset, study.row.n, study.row.events)
        statuses = study.tables.rows(
            f"""SELECT dataset, status, count(*) AS n, count(observed) AS known,
                    coalesce(sum(observed), 0)::INT AS events
                FROM labels WHERE {matching(study=study.name, outcome="event")} GROUP BY ALL ORDER BY ALL"""
        )
        by_dataset = grouped(statuses, "dataset")
        self.flows = {name: self._declare_flow(name, by_dataset.get(name, [])) for name in study.datasets}
        self.variables: dict[tuple[str, Group], VariableCounts] = {}
        for variable, summaries in grouped(self._query_summaries(), "variable").items():
            self._declare_variable(variable, summaries)
        self.sites = dict(self._declare_sites())
        self.leaves = self._declare_leaves()

    def list_group_counts(self) -> Iterator[Count]:
        """Yield the sizes of the sites and levels among those with an outcome."""
        yield from self.sites.values()
        for (_, (_, has_outcome)), counts in self.variables.items():
            yield from (counts.known, counts.missing, *counts.levels.values()) if has_outcome else ()

    def is_rule_shown(self) -> bool:
        """Return whether the rule's two-by-two table may be shown, which its odds ratio and interval determine."""
        return self.auditor.release(*(count for classes in self.leaves.values() for count in classes))

    def _declare_flow(self, dataset: str, statuses: list[Row]) -> FlowCounts:
        auditor = self.auditor
        steps = [
            (row.criterion, declare_size(auditor, dataset, row.remaining))
            for row in self.study.select("attrition", "step", dataset=dataset)
        ]
        known, events = sum(row.known for row in statuses), sum(row.events for row in statuses)
        classes = declare_classes(self.study, dataset, known, events)
        without_outcome = {
            row.status: auditor.declare(row.n - row.known, (row.status, dataset))
            for row in statuses
            if row.n > row.known
        }
        if steps:
            auditor.declare_subsets(steps[-1][1], [classes.size, *without_outcome.values()])
        deaths = next((auditor.declare(row.known) for row in statuses if row.status == "died" and row.known), None)
        if deaths:
            auditor.declare_subsets(classes.non_events, [deaths])
        return FlowCounts(steps, without_outcome, classes, deaths)

    def _query_summaries(self) -> list[Row]:
        return self.study.tables.rows(
            f"""SELECT dataset, has_outcome, variable, count(*) AS n, count(DISTINCT person) AS people,
                    count(text) + count(number) AS known,
                    count(DISTINCT if(number IS NULL, NULL, person)) AS known_people,
                    round(avg(number), 9) AS mean, round(stddev_samp(number), 9) AS sd
                FROM ({self.study.values}) GROUP BY dataset, has_outcome, variable ORDER BY ALL"""
        )

    def _declare_variable(self, variable: str, summaries: list[Row]) -> None:
        rows = [row for row in self.study.levels if row.variable == variable and row.level is not None]
        level_sizes, by_group = _count_levels(rows), grouped(rows, "dataset", "has_outcome")
        for summary in summaries:
            group = summary.dataset, summary.has_outcome
            size = self._declare_group(group, None, summary.n)
            known = self._declare_group(group, variable, summary.known)
            missing = self._declare_group(group, f"{variable}={MISSING}", summary.n - summary.known)
            levels = {
                level: self._declare_group(group, f"{variable}={level}", sizes[group])
                for level, sizes in level_sizes.items()
            }
            self.auditor.declare_subsets(size, [known, missing])
            if levels:
                self.auditor.declare_partition(known, levels.values())
                self.auditor.declare_subsets(size, [*levels.values(), missing])
            # The size, mean and SD of a number with three values can be solved for the three counts.
            values = by_group.get(group, [])
            is_solvable = 1 < len(values) <= 3 and any(row.n < FEWEST for row in values)
            has_moments = summary.known_people >= FEWEST and not is_solvable
            self.variables[variable, group] = VariableCounts(summary, size, known, missing, levels, has_moments)

    def _declare_group(self, group: Group, subgroup: str | None, value: int) -> Count:
        dataset, has_outcome = group
        if not value:  # an empty level has no row, so it is not a hidden cell
            return Count(0, {})
        if has_outcome:
            return declare_size(self.auditor, dataset, value, subgroup)
        if subgroup is None:
            return sum_counts(n for status, n in self.flows[dataset].without_outcome.items() if status != "open")
        return self.auditor.declare(value, ("lost", dataset, subgroup))

    def _declare_sites(self) -> Iterator[tuple[tuple[str, str, str], Count]]:
        """Yield each `case_mix` site's size, by dataset, split and subgroup."""
        rows = (row for row in self.study.select("case_mix", outcome="score") if row.subgroup.startswith("site="))
        for (dataset, split), sites in grouped(rows, "dataset", "split").items():
            sizes = {row.subgroup: declare_size(self.auditor, dataset, row.n, row.subgroup) for row in sites}
            tested = [
                n
                for sample, n in self.study.sizes.items()
                if sample == sample.overall and sample[:2] == (dataset, split)
            ]
            for n in tested:
                self.auditor.declare_partition(declare_size(self.auditor, dataset, n), sizes.values())
            yield from (((dataset, split, subgroup), size) for subgroup, size in sizes.items())

    def _declare_leaves(self) -> dict[str, Classes]:
        """Return the classes of each leaf of a `response_rule`, by its rule."""
        study = self.study
        if study.row.method != "response_rule" or not (rows := study.select("rules")):
            return {}
        leaves = {
            row.rule: declare_classes(
                study, study.dataset, row.n, round(row.n * row.event_rate), row.rule.replace(" is ", "=", 1)
            )
            for row in rows
        }
        size, events, _ = (sum(count.value for count in column) for column in zip(*leaves.values(), strict=True))
        total = declare_classes(study, study.dataset, size, events)
        for whole, parts in zip(total, zip(*leaves.values(), strict=True), strict=True):
            self.auditor.declare_partition(whole, parts)
        return leaves


def _count_levels(rows: list[Row]) -> dict[str, Counter[Group]]:
    """Return nothing for a number with over two values. Levels that are small in every group are pooled, unnamed."""
    levels = grouped(rows, "level")
    if len(levels) > 2 and all(row.is_number for row in rows):
        return {}
    counts: dict[str, Counter[Group]] = {}
    for level, groups in sorted(levels.items(), key=lambda item: max(row.people for row in item[1]) < FEWEST):
        name = level if max(row.people for row in groups) >= FEWEST else RARER
        counts.setdefault(name, Counter()).update({(row.dataset, row.has_outcome): row.n for row in groups})
    return counts
