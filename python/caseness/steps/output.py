"""Hands SQLMesh a query on the connection, which is faster than a frame and may be empty."""

from collections.abc import Iterator

import duckdb
from sqlglot import exp

from caseness.quoting import identifier


def as_result(connection: duckdb.DuckDBPyConnection, query: str) -> Iterator[exp.Query]:
    """Behind a view, the query's text never passes through SQLMesh. Its temporary tables go once it is stored."""
    connection.execute(f"CREATE OR REPLACE TEMP VIEW step_result AS {query}")
    # Rows carry their own numbers by now, and unordered they are stored on every core.
    connection.execute("SET preserve_insertion_order = false")
    yield exp.select("*").from_("step_result")
    connection.execute("RESET preserve_insertion_order")
    drop_temporary(connection)


def drop_temporary(connection: duckdb.DuckDBPyConnection) -> None:
    """This also frees whatever they had spilled to disk."""
    temporary = "SELECT table_name, table_type FROM information_schema.tables WHERE table_catalog = 'temp'"
    for name, kind in connection.execute(temporary).fetchall():
        if kind == "VIEW":
            connection.unregister(name)  # which frees a frame, but leaves a view made in SQL
            connection.execute(f"DROP VIEW IF EXISTS temp.{identifier(name)}")
        else:
            connection.execute(f"DROP TABLE temp.{identifier(name)}")
