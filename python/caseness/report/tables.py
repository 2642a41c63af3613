"""Reads the published tables as plain rows."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from types import SimpleNamespace as Row
from typing import Any, Self

import duckdb

from caseness.errors import UserError
from caseness.quoting import literal

__all__ = ["KEY", "Row", "Tables", "grouped", "matching"]

KEY = "dataset, person_id, episode_id"


class Tables:
    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection

    @classmethod
    def current(cls, connection: duckdb.DuckDBPyConnection) -> Self:
        tables = cls(connection)
        if "reliably_worse_on" not in tables.columns.get("caseload", ()):
            raise UserError("An earlier version of caseness published these tables. Run `caseness run` first.")
        return tables

    def rows(self, query: str) -> list[Row]:
        """There are no parameters, since binding one makes DuckDB import pandas. Quote with `matching`."""
        result = self.connection.execute(query)
        names = [column[0] for column in result.description]
        return [Row(**dict(zip(names, values, strict=True))) for values in result.fetchall()]

    def select(self, table: str, order: str = "ALL", **values: Any) -> list[Row]:
        """Nothing from a table that is absent."""
        if table not in self.columns:
            return []
        return self.rows(f"SELECT * FROM {table} WHERE {matching(**values)} ORDER BY {order}")

    @cached_property
    def columns(self) -> dict[str, dict[str, str]]:
        """Each table's columns, with their types."""
        found = self.rows(
            """SELECT table_name, column_name, data_type FROM duckdb_columns()
               WHERE database_name = current_database() AND NOT internal ORDER BY table_name, column_index"""
        )
        by_table = grouped(found, "table_name")
        return {table: {row.column_name: row.data_type for row in rows} for table, rows in by_table.items()}

    @cached_property
    def datasets(self) -> dict[str, Row]:
        return {row.dataset: row for row in self.select("datasets")}

    @cached_property
    def instruments(self) -> dict[str, Row]:
        return {row.instrument: row for row in self.select("instruments")}

    @cached_property
    def last_run(self) -> Row | None:
        return next(iter(self.select("runs", "finished_at DESC LIMIT 1")), None)

    def simulated_note(self, dataset: str) -> str:
        """To follow a dataset's name."""
        return " (simulated)" if self.datasets[dataset].is_simulated else ""

    def marks(self, datasets: Iterable[str]) -> list[str]:
        """What to stamp on anything that comes from these datasets."""
        names = list(datasets)
        simulated = [name for name in names if self.datasets[name].is_simulated]
        if not simulated:
            return []
        return ["Simulated data" if len(simulated) == len(names) else f"Simulated data: {', '.join(simulated)}"]


def matching(**values: Any) -> str:
    """A SQL condition that each column has its value."""
    conditions = (
        f"{name} IS NULL" if value is None else f"{name} = {literal(value)}" for name, value in values.items()
    )
    return " AND ".join(conditions) or "TRUE"


def grouped(rows: Iterable[Row], *columns: str) -> dict[Any, list[Row]]:
    """By one column's value, or by a tuple of several, in the order first seen."""
    groups = defaultdict(list)
    for row in rows:
        key = tuple(getattr(row, column) for column in columns)
        groups[key if len(key) > 1 else key[0]].append(row)
    return dict(groups)
