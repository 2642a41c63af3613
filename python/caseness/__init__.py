"""Validated forecasts of depression and anxiety treatment outcomes, as DuckDB tables."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from caseness.errors import UserError

if TYPE_CHECKING:
    from ibis.backends.duckdb import Backend

# SQLMesh reads this when it is first imported, before any config file.
os.environ["SQLMESH__DISABLE_ANONYMIZED_ANALYTICS"] = "true"
# Its loader's forked workers would outlive a killed run, and go on holding the workspace's lock.
os.environ.setdefault("MAX_FORK_WORKERS", "1")
# Importing SQLMesh calls Path.home(), which raises for an account with neither HOME nor a passwd entry.
if os.path.expanduser("~") == "~":  # noqa: PTH111
    os.environ.setdefault("SQLMESH_HOME", os.devnull)

__all__ = ["UserError", "open", "run"]


def run(
    path: str | os.PathLike[str] = ".",
    *,
    quiet: bool = False,
    jobs: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    accept_data_loss: bool = False,
) -> Path:
    """Build and publish a workspace, as `caseness run` does. Returns the path of the published file."""
    from caseness.warehouse.run import run_workspace

    return run_workspace(path, quiet, jobs, memory, scheduler, accept_data_loss)


def open(path: str | os.PathLike[str] = ".") -> "Backend":  # noqa: UP037  (inspect.signature evaluates annotations)
    """A read-only Ibis connection to a workspace's published tables."""
    import ibis

    from caseness.warehouse.published import connect_published

    return ibis.duckdb.from_connection(connect_published(path))
