"""`caseness run`: plan, apply and publish."""

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from caseness.errors import UserError
from caseness.ledger.file import reading
from caseness.progress import show_progress, track_step
from caseness.report.files import is_own_page
from caseness.resources import bounded
from caseness.warehouse import housekeeping
from caseness.warehouse.caseload_pages import refresh_caseload_pages
from caseness.warehouse.data_loss import validate_inputs
from caseness.warehouse.erasure import reconcile_ledger
from caseness.warehouse.input_records import FileRecord, TableResolver, build_file_records, read_last_records
from caseness.warehouse.publish import publish, republish
from caseness.warehouse.published import connect_published
from caseness.warehouse.record import Run
from caseness.warehouse.summary import summary
from caseness.warehouse.variables import project_variables
from caseness.workspace.lines import with_line_numbers
from caseness.workspace.paths import Workspace
from caseness.workspace.settings import Settings, load_settings


def run_workspace(
    path: str | os.PathLike[str],
    quiet: bool,
    jobs: int | None,
    memory: str | int | None,
    scheduler: str | None,
    accept_data_loss: bool,
) -> Path:
    workspace, run = Workspace.at(path), Run()
    with bounded(jobs, memory), show_progress(quiet):
        settings = load_settings(workspace)
        with housekeeping.exclusively(workspace), _fitting_on(scheduler), with_line_numbers(workspace):
            build_and_publish(workspace, settings, run, accept_data_loss)
    if not quiet:
        with connect_published(workspace.root) as connection:
            print(summary(connection, workspace))
    return workspace.published


def _fitting_on(scheduler: str | None) -> AbstractContextManager[None]:
    if scheduler is None:
        return nullcontext()
    from caseness.warehouse.cluster import using_cluster

    return using_cluster(scheduler)


def build_and_publish(workspace: Workspace, settings: Settings, run: Run, accept_data_loss: bool = False) -> None:
    with track_step(f"Planning {workspace.root}"):
        _refuse_to_overwrite(workspace)
        housekeeping.verify_ledger_if_changed(workspace)
        reconcile_ledger(workspace, settings, accept_data_loss)
        variables = project_variables(workspace, settings)
    run.mark("check")
    if housekeeping.is_unchanged(workspace, variables):
        with track_step("Nothing has changed. Recording the run"):
            republish(workspace, variables, run)
            refresh_caseload_pages(workspace)
    else:
        # Imported only now: SQLMesh takes longer to load than an unchanged run does to finish.
        from caseness.warehouse.project import drop_old_versions, with_built_project

        files: list[FileRecord] = []

        def check_inputs(context: Any, resolve_table: TableResolver) -> None:
            files[:] = build_file_records(context.engine_adapter.cursor, variables["readings"], resolve_table)
            if not accept_data_loss:
                with reading(workspace) as ledger:
                    validate_inputs(read_last_records(ledger), files)

        def finish(context: Any) -> None:
            with track_step("Publishing"):
                publish(context, workspace, variables, run, files)
                refresh_caseload_pages(workspace)
                drop_old_versions(context, workspace)

        with_built_project(workspace, variables, run, finish, check_inputs=check_inputs)
    housekeeping.remember_run(workspace, variables)


def _refuse_to_overwrite(workspace: Workspace) -> None:
    if workspace.report.exists() and not is_own_page(workspace.report, "report"):
        raise UserError(f"{workspace.report} was not written by caseness. Move it, and run again.")
    if workspace.published.exists():
        with connect_published(workspace.root) as published:
            if not published.execute("FROM duckdb_tables() WHERE table_name = 'runs'").fetchall():
                raise UserError(f"{workspace.published} was not written by caseness. Move it, and run again.")
