"""DuckDB connections that never reach the network."""

import re
from pathlib import Path

import duckdb

from caseness import resources
from caseness.errors import REDACTED, is_redacting

OFFLINE: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
# What DuckDB raises when a query or the data it reads is wrong, as opposed to the machine.
QUERY_ERRORS = (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError)
# These are about a query's text or a file as a whole. Any other error may quote a value or a line of data.
ERRORS_WITHOUT_VALUES = (
    duckdb.BinderException,
    duckdb.CatalogException,
    duckdb.ParserException,
    duckdb.IOException,
    duckdb.OutOfMemoryException,
    duckdb.PermissionException,
    OSError,
)
CANDIDATES = "Candidate bindings"  # column names follow, which in a file without a header are data


def connect(scratch: str | Path | None = None) -> duckdb.DuckDBPyConnection:
    """With a scratch folder to spill to, it keeps within the run's memory as well as its cores."""
    own, config = resources.current(), dict(OFFLINE)
    if own.jobs:
        config["threads"] = own.jobs
    if scratch:
        config["temp_directory"] = str(Path(scratch, "spilled"))
    if scratch and own.memory:
        config["memory_limit"] = f"{own.memory_for_duckdb:.0f}B"
    connection = duckdb.connect(config=config)
    connection.execute("SET enable_progress_bar = false")
    return connection


def explain(error: Exception) -> str:
    """Return DuckDB's message without its echo of generated SQL, and under `--quiet` without any cell value."""
    message = " ".join(str(error).split("\n\nLINE")[0].split())
    if not is_redacting():
        return message
    if isinstance(error, ERRORS_WITHOUT_VALUES):
        return message.partition(CANDIDATES)[0].strip()
    error_kind = re.match(r"[A-Za-z ]{1,30} Error(?=:)", message) if isinstance(error, duckdb.Error) else None
    return (
        f"{error_kind[0] if error_kind else type(error).__name__} on {REDACTED}. Run without --quiet for the details."
    )
