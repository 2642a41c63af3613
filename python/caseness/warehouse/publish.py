"""Writes the ledger, the published tables and the report as drafts, and only then swaps them in, in that order.

A run that dies between two swaps leaves whole files, and the next run finds its predictions already issued.
"""

import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from caseness import resources
from caseness.database import connect
from caseness.ledger import history, releases
from caseness.ledger.file import attach_draft
from caseness.quoting import literal
from caseness.report import write_report
from caseness.swapping import swap_in
from caseness.warehouse.copying import copy_models, copy_tables
from caseness.warehouse.input_records import FileRecord, read_last_records
from caseness.warehouse.ledger_tables import HISTORY_TABLES, MONITORING, RUN_TABLES
from caseness.warehouse.record import Run, models_served, utc_now
from caseness.workspace.paths import Workspace

if TYPE_CHECKING:
    from sqlmesh import Context


def publish(
    context: Context, workspace: Workspace, variables: dict[str, Any], run: Run, files: list[FileRecord]
) -> None:
    from caseness.warehouse.monitoring import monitored

    connection, now = context.engine_adapter.cursor, utc_now()
    _attach_drafts(connection, workspace)
    copy_models(context)
    for study in variables["studies"]:
        if study["release"] and not study["frozen"]:
            releases.freeze(connection, study, now)
        if study["release"]:
            releases.freeze_input_rules(connection, study | variables["releases"][study["study"]])
        history.record(connection, study, run.run_id, now)
    connection.register("monitored", monitored(connection))
    copy_tables(connection, {**HISTORY_TABLES, "monitoring": MONITORING})
    _finish(connection, workspace, variables, run, files)


def republish(workspace: Workspace, variables: dict[str, Any], run: Run) -> None:
    """Where nothing has changed since the last run, only the record of this one is new."""
    shutil.copyfile(workspace.published, _draft_of(workspace, workspace.published))
    with connect(workspace.private("scratch")) as connection:
        _attach_drafts(connection, workspace)
        _finish(connection, workspace, variables, run, read_last_records(connection))


def _draft_of(workspace: Workspace, path: Path) -> Path:
    return workspace.private("scratch") / path.name


def _attach_drafts(connection: duckdb.DuckDBPyConnection, workspace: Workspace) -> None:
    attach_draft(connection, workspace, _draft_of(workspace, workspace.ledger))
    connection.execute(f"ATTACH {literal(_draft_of(workspace, workspace.published))} AS draft")


def _finish(
    connection: duckdb.DuckDBPyConnection,
    workspace: Workspace,
    variables: dict[str, Any],
    run: Run,
    files: list[FileRecord],
) -> None:
    run.mark("publish")
    run.store(connection, variables["hashes"], json.dumps(files), models_served(connection))
    copy_tables(connection, RUN_TABLES)
    with connection.cursor() as reader:
        write_report(reader.execute("USE draft"), _draft_of(workspace, workspace.report))
    connection.execute("CHECKPOINT ledger; DETACH ledger; CHECKPOINT draft; DETACH draft")
    resources.current().lift_memory_bound()
    swap_in(_draft_of(workspace, workspace.ledger), workspace.ledger)
    swap_in(_draft_of(workspace, workspace.published), workspace.published)
    swap_in(_draft_of(workspace, workspace.report), workspace.report, new_mode=None)
