"""One audit of every count in a report or an export, with the order in which they are released."""

from functools import cached_property
from typing import NamedTuple

from caseness.report.counts.cohort import CohortCounts
from caseness.report.counts.metrics import STAGES, MetricCounts
from caseness.report.counts.scopes import declare_size
from caseness.report.counts.service import ServiceCounts
from caseness.report.study import Study
from caseness.report.tables import Tables, grouped
from caseness.report.words import HIDDEN, NOTHING, format_count_range, percent
from caseness.results.auditor import Auditor, Count
from caseness.results.ranges import get_count_range, get_rate_range
from caseness.results.rules import CMS, Rules

MAX_RATE_RANGE = 50  # in percentage points; a wider range says nothing


class StudyCounts(NamedTuple):
    cohort: CohortCounts
    metrics: MetricCounts


class Disclosure:
    """Counts that occur in several tables are declared together, on first use. A table declares the rest itself.

    `has_site_months` says whether the output has the service figures of each site in each month.
    """

    def __init__(self, tables: Tables, rules: Rules = CMS, has_site_months: bool = False) -> None:
        self.tables, self.auditor, self._has_site_months = tables, Auditor(rules), has_site_months
        self.studies = [Study(tables, row, self) for row in tables.select("studies", "study")]

    def get_study_counts(self, name: str) -> StudyCounts:
        return self._shared_counts[0][name]

    def get_service_counts(self, dataset: str) -> ServiceCounts:
        return self._shared_counts[1][dataset]

    def declare_size(self, dataset: str, value: int, subgroup: str | None = None) -> Count:
        """Declare a further cohort size, which yields to those of the shared tables."""
        _ = self._shared_counts
        return declare_size(self.auditor, dataset, value, subgroup)

    def format_count(self, count: Count) -> str:
        """Return the count, or a range around it if it is hidden."""
        return f"{count.value:,}" if self.auditor.release(count) else format_count_range(count.value, self.seed)

    def is_visibly_large(self, count: Count) -> bool:
        """Return whether `format_count` shows that `count` is not small, so that describing its group adds nothing."""
        return count.value > 0 and (self.auditor.release(count) or get_count_range(count.value, self.seed)[0] > 0)

    def format_count_and_rate(self, count: Count, total: Count) -> str:
        if count.value and self.is_rate_shown(count, total):
            return f"{count.value:,} ({percent(count.value / total.value)})"
        return self.format_count(count)

    def is_rate_shown(self, numerator: Count, denominator: Count) -> bool:
        is_rest_small = self.auditor.rules.is_small_difference(denominator.value - numerator.value)
        if is_rest_small and self.auditor.rules.protects_differences:
            return False
        return self.auditor.release(denominator, numerator)

    def format_rate(self, numerator: Count, denominator: Count, shown: str | None = None) -> str:
        """Return `shown`, by default the rate as a percentage, or a range around the rate if it is hidden."""
        if not denominator.value:
            return NOTHING
        if self.is_rate_shown(numerator, denominator):
            return shown or percent(numerator.value / denominator.value)
        return self.format_rate_range(numerator, denominator)

    def format_rate_range(self, numerator: Count, denominator: Count) -> str:
        lower, upper = get_rate_range(numerator.value, denominator.value, self.seed)
        if upper - lower > MAX_RATE_RANGE:
            return HIDDEN
        return f"<{upper}%" if lower == 0 else f">{lower}%" if upper == 100 else f"{lower}\N{EN DASH}{upper}%"

    @cached_property
    def seed(self) -> int:
        """A hash of person-level data, which a reader of the output cannot compute."""
        [row] = self.tables.rows(
            """SELECT (SELECT coalesce(sum(hash(person_id, observed)), 0) FROM labels)
                + (SELECT coalesce(sum(hash(person_id, day, total)), 0) FROM assessments) AS seed"""
        )
        return int(row.seed)

    @cached_property
    def _shared_counts(self) -> tuple[dict[str, StudyCounts], dict[str, ServiceCounts]]:
        studies = {study.name: StudyCounts(CohortCounts(study), MetricCounts(study)) for study in self.studies}
        rows = self.tables.select("service_figures", "dataset, site NULLS FIRST, month NULLS FIRST, measure")
        rows = [row for row in rows if self._has_site_months or None in (row.site, row.month)]
        services = {name: ServiceCounts(self.auditor, name, own) for name, own in grouped(rows, "dataset").items()}
        self._release_shared_counts(list(studies.values()), list(services.values()))
        return studies, services

    def _release_shared_counts(self, studies: list[StudyCounts], services: list[ServiceCounts]) -> None:
        """Release from the most useful down: of two counts that conflict, the later is hidden."""
        auditor = self.auditor
        for cohort, _ in studies:
            auditor.release(cohort.total.size)
            auditor.release(*cohort.total)
        for _, metrics in studies:
            metrics.release_samples(metrics.study.leads)
        for service in services:
            service.release(by_site=False, by_month=False)
        for cohort, _ in studies:
            for flow in cohort.flows.values():
                auditor.release(*flow.classes)
                auditor.release_each(count for _, count in flow.steps[:1])
            cohort.is_rule_shown()
        for _, metrics in studies:
            metrics.release_samples(s for s in metrics.sizes if s.subgroup is None or s.subgroup in STAGES)
        for cohort, _ in studies:
            auditor.release_each(cohort.list_group_counts())
        for service in services:
            service.release(by_site=True, by_month=False)
            service.release(by_site=False, by_month=True)
        for _, metrics in studies:
            review, sizes = metrics.study.lead.review, metrics.study.sizes
            metrics.release_samples(sorted(metrics.sizes, key=lambda s: (s.review != review, -sizes[s])))
        for cohort, _ in studies:
            for flow in cohort.flows.values():
                auditor.release_each(count for _, count in flow.steps)
        for service in services:
            service.release(by_site=True, by_month=True)
