"""What every exported table is built from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from caseness.report.counts.disclosure import Disclosure
from caseness.report.study import Study
from caseness.report.tables import Row, Tables
from caseness.report.words import is_number
from caseness.results.rules import Rules

Record = list[Any]
STUDY_COLUMNS = ["study", "protocol", "dataset", "is_simulated"]


@dataclass(frozen=True)
class Sheet:
    name: str
    description: str
    columns: list[str]
    records: Callable[[Source], Iterable[Record]]


class Source:
    """The published tables, and the rules that they leave under."""

    def __init__(self, tables: Tables, rules: Rules) -> None:
        self.tables, self.rules = tables, rules
        self.disclosure = Disclosure(tables, rules, has_site_months=True)
        self.studies, self.auditor = self.disclosure.studies, self.disclosure.auditor

    def about(self, study: Study, dataset: str | None = None) -> Record:
        """The values of `STUDY_COLUMNS`."""
        name = dataset or study.dataset
        return [study.name, study.row.protocol, name, self.tables.datasets[name].is_simulated]


def fine(value: float) -> float:
    return round(value, 4)


def figures(row: Row, *columns: str, rounded: Callable[[float], float] = fine) -> Record:
    return [rounded(value) if is_number(value := getattr(row, column)) else None for column in columns]


def unless(is_hidden: bool, values: Record) -> Record:
    return [None] * len(values) if is_hidden else values
