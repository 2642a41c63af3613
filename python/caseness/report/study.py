"""One study's settings and figures, without those that describe under 11 people."""

import json
import re
from collections import Counter
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

from caseness.quoting import identifier, literal
from caseness.report.methods import Story
from caseness.report.tables import KEY, Row, Tables, matching
from caseness.report.words import FEWEST, SPLITS

if TYPE_CHECKING:
    from caseness.report.counts.disclosure import Disclosure, StudyCounts

LEVELS = 12  # a number with more values than this is never a set of groups


class Sample(NamedTuple):
    """The people that a figure was measured on."""

    dataset: str
    split: str
    subgroup: str | None = None
    review: int | None = None

    @property
    def place(self) -> str:
        return f"{self.dataset}, {SPLITS.get(self.split, self.split)}"

    @property
    def overall(self) -> Sample:
        return Sample(self.dataset, self.split)


def group_name(level: Row) -> str:
    """A row of `Study.levels`, as `metrics` would name it."""
    return f"{level.variable}={'(missing)' if level.level is None else level.level}"


class Study:
    def __init__(self, tables: Tables, row: Row, disclosure: Disclosure) -> None:
        self.tables, self.row, self.disclosure = tables, row, disclosure
        self.name: str = row.study
        self.dataset: str = row.dataset
        self.settings: dict[str, Any] = json.loads(row.settings)
        self.options: dict[str, Any] = self.settings["options"]
        self.outcome: dict[str, Any] = self.settings.get("outcome") or {}
        self.datasets: list[str] = [row.dataset, *self.settings["external"]]
        self.is_as_published = row.protocol == "as_published"
        self.marks = tables.marks(self.datasets) + ["As published: replication only"] * self.is_as_published
        # A method without a module of its own still gets everything that is common.
        module = f"caseness.report.methods.{row.method}"
        self.story: Story = (import_module(module).STORY if find_spec(module) else Story)(self)

    @classmethod
    def all(cls, tables: Tables) -> list[Study]:
        from caseness.report.counts.disclosure import Disclosure  # which imports this module

        return Disclosure(tables).studies

    @property
    def counts(self) -> StudyCounts:
        return self.disclosure.get_study_counts(self.name)

    def select(self, table: str, order: str = "ALL", **values: Any) -> list[Row]:
        return self.tables.select(table, order, study=self.name, **values)

    @cached_property
    def cautions(self) -> list[Row]:
        """Without those about a level that stands for under 11 people."""
        rows = self.select("cautions")
        return [row for row in rows if not any(map(self.names_few, re.findall("`([^`]+=[^`]+)`", row.detail)))]

    @cached_property
    def effects(self) -> list[Row]:
        """Without those that name a small level, or from which a rule's hidden counts could be solved."""
        rows = [row for row in self.select("effects") if not self.names_few(row.term)]
        if self.counts.cohort.is_rule_shown():
            return rows
        # A model of the rule's predictor alone has the same odds ratio, if that predictor has two values.
        terms = {cut.term for cut in self.select("response_rule_cuts")}
        return [row for row in rows if row.model != "rule" and row.term not in terms]

    @cached_property
    def predictors(self) -> list[str]:
        given = self.settings.get("predictors") or []
        return [name for names in given.values() for name in names] if isinstance(given, dict) else given

    @cached_property
    def characteristics(self) -> dict[str, str]:
        """The columns that describe its people, with their types. Others may hold names, so they are not read."""
        known = self.tables.columns[self.story.characteristics_table]
        return {name: known[name] for name in self.story.characteristics() if name in known}

    @cached_property
    def values(self) -> str:
        """A query for each characteristic of each episode whose outcome has been seen or lost."""
        table = self.story.characteristics_table
        cells = ", ".join(
            f"{{'variable': {literal(name)}, 'number': {column}::DOUBLE, 'text': NULL::TEXT}}"
            if kind in ("DOUBLE", "INTEGER", "BIGINT")
            else f"{{'variable': {literal(name)}, 'number': NULL::DOUBLE, 'text': {column}::TEXT}}"
            for name, kind in self.characteristics.items()
            for column in [f"facts.{identifier(name)}"]
        )
        return f"""SELECT dataset, hash(person_id) AS person, labels.observed IS NOT NULL AS has_outcome,
                unnest([{cells}]::STRUCT(variable TEXT, number DOUBLE, text TEXT)[], recursive := true)
            FROM (FROM labels WHERE {matching(study=self.name, outcome="event")} AND status <> 'open') AS labels
            JOIN {table} AS facts USING ({"study, " * ("study" in self.tables.columns[table])}{KEY})"""

    @cached_property
    def levels(self) -> list[Row]:
        """The size of each group that a characteristic makes. A NULL level is a missing value."""
        return self.tables.rows(
            f"""WITH cells AS MATERIALIZED ({self.values})
                SELECT dataset, has_outcome, variable, coalesce(text, printf('%.12g', number)) AS level,
                    number IS NOT NULL AS is_number, count(*) AS n, count(DISTINCT person) AS people
                FROM cells
                WHERE number IS NULL
                    OR variable IN (SELECT variable FROM cells GROUP BY 1 HAVING count(DISTINCT number) <= {LEVELS})
                GROUP BY dataset, has_outcome, variable, number, text ORDER BY variable, number, text"""
        )

    @cached_property
    def _small_groups(self) -> set[tuple[str, str]]:
        """With those in which nobody has an outcome, since a model can still have a term for one."""
        ordered = sorted(self.levels, key=lambda row: row.has_outcome)
        people = {(row.dataset, group_name(row)): row.people for row in ordered}
        return {group for group, n in people.items() if n < FEWEST}

    def names_few(self, term: str, dataset: str | None = None) -> bool:
        """Whether a subgroup or a term, such as `site=north` or `site is north`, stands for under 11 people."""
        forms = {term, term.replace(" is not ", "=", 1), term.replace(" is ", "=", 1)}
        return any((dataset or self.dataset, form) in self._small_groups for form in forms)

    @cached_property
    def metrics(self) -> dict[tuple[Sample, str, str, str], Row]:
        """By sample, outcome, model and metric."""
        # Pooled over reviews, `n` counts predictions, so the largest review gives the group's size.
        rows = self.tables.rows(
            f"""SELECT * FROM metrics WHERE {matching(study=self.name)}
                WINDOW every_review AS (PARTITION BY dataset, split, subgroup)
                QUALIFY least(n, max(n) FILTER (review IS NOT NULL) OVER every_review) >= {FEWEST}"""
        )
        return {
            (Sample(row.dataset, row.split, row.subgroup, row.review), row.outcome, row.model, row.metric): row
            for row in rows
            if not (row.subgroup and (row.dataset, row.subgroup) in self._small_groups)
        }

    def figure(self, sample: Sample, metric: str, outcome: str = "event", model: str = "served") -> Row | None:
        return self.metrics.get((sample, outcome, model, metric))

    @cached_property
    def sizes(self) -> Counter[Sample]:
        """How many predictions of the served model each sample has."""
        return Counter({sample: row.n for (sample, _, model, _), row in self.metrics.items() if model == "served"})

    @cached_property
    def size(self) -> str:
        """How many its figures rest on, in words. A frozen study's data has moved on since it was tested."""
        unit, format_count = self.story.unit, self.disclosure.format_count
        if self.row.release is None:
            size, events, _ = self.counts.cohort.total
            return f"{format_count(size)} {unit} with an outcome, {format_count(events)} with {self.story.name}"
        tested = self.sizes[self.lead.overall._replace(review=1)] or self.sizes[self.lead.overall]
        count = format_count(self.disclosure.declare_size(self.dataset, tested)) if tested else "few"
        return f"the {count} {unit} that it was tested on when it was frozen as `{self.row.release}`"

    def format_size(self, sample: Sample) -> str:
        return self.disclosure.format_count(self.counts.metrics.sizes[sample])

    def is_pooled(self, sample: Sample) -> bool:
        """Whether it counts a person once for each review."""
        return sample.review is None and sample.overall._replace(review=1) in self.sizes

    def list_reviews(self, pooled: Sample) -> list[Sample]:
        """Return `pooled` at each review in order, or alone if the study predicts at only one."""
        samples = (one for one in self.sizes if one._replace(review=None) == pooled and not self.is_pooled(one))
        return sorted(samples, key=lambda sample: sample.review or 0)

    @cached_property
    def leads(self) -> list[Sample]:
        """The sample to quote for each dataset and split. The study's own validation is first."""
        order = ["test", "internal", "external", "prospective"]
        overall = {sample.overall for sample in self.sizes if sample.split in order}
        ranked = sorted(overall, key=lambda sample: (order.index(sample.split), sample.dataset))
        return [self.story.lead(sample) for sample in ranked]

    @cached_property
    def lead(self) -> Sample:
        own = Sample(self.dataset, "internal" if self.is_as_published else "test")
        return self.story.lead(own)
