"""Opens the published tables for reading."""

import os

import duckdb

from caseness.database import connect, explain
from caseness.errors import UserError
from caseness.quoting import literal
from caseness.workspace.paths import Workspace


def connect_published(path: str | os.PathLike[str]) -> duckdb.DuckDBPyConnection:
    published = Workspace.at(path).published
    if not published.is_file():
        raise UserError(f"There is no {published} yet. Make it with `caseness run`.")
    # Attached, because connecting by path would share an older connection's view of a replaced file.
    connection = connect()
    try:
        connection.execute(f"ATTACH {literal(published)} AS published (READ_ONLY); USE published")
        connection.execute(f"SET VARIABLE caseness_workspace = {literal(published.parent)}")  # the file may be a link
    except duckdb.IOException as error:
        raise UserError(
            f"{published} cannot be opened. If another program has it open for writing, open it read-only "
            f"there; if it is damaged, delete it and run again. {explain(error)}"
        ) from None
    return connection
