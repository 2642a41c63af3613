"""`caseness sql`: runs a query on the published tables and prints the result."""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb

from caseness.database import QUERY_ERRORS
from caseness.errors import UserError
from caseness.spreadsheet_text import write_csv
from caseness.warehouse.published import connect_published

TABLE_ROWS = 200


def print_query(workspace: Path, query: str, style: str) -> None:
    with connect_published(workspace) as connection:
        try:
            result = connection.sql(query)
            if result is not None:
                {"table": _print_table, "csv": _print_csv, "json": _print_json}[style](result)
        except (*QUERY_ERRORS, duckdb.IOException) as error:
            raise UserError(f"The query failed. {error}") from None


def _rows(result: duckdb.DuckDBPyRelation) -> Iterator[tuple[Any, ...]]:
    while batch := result.fetchmany(10_000):
        yield from batch


def _print_table(result: duckdb.DuckDBPyRelation) -> None:
    result.show(max_rows=TABLE_ROWS, max_width=None if sys.stdout.isatty() else 10_000)


def _print_csv(result: duckdb.DuckDBPyRelation) -> None:
    write_csv(sys.stdout, chain([result.columns], _rows(result)))


def _print_json(result: duckdb.DuckDBPyRelation) -> None:
    opening = "["
    for (record,) in _rows(result.set_alias("result_row").project("to_json(result_row)")):
        sys.stdout.write(f"{opening}\n{record}")
        opening = ","
    print("[]" if opening == "[" else "\n]")
