"""Says why a build failed, and whether the user can put it right."""

from pathlib import Path
from typing import Any

import duckdb
from sqlglot import exp
from sqlmesh import Context

from caseness.database import QUERY_ERRORS, explain
from caseness.errors import UserError
from caseness.warehouse.copying import built_tables, strip_catalogs
from caseness.warehouse.project_files import own_files
from caseness.workspace.paths import Workspace


def own_path(thing: Any, workspace: Workspace) -> Path | None:
    """The workspace's file that defines this model or audit, if one does."""
    folder = workspace.private("project")
    return next((path for path in own_files(workspace) if folder / path == thing._path), None)


def cause_of(failure: Any, context: Context, workspace: Workspace) -> BaseException:
    """The error behind a failed model, from under SQLMesh's wrappers."""
    name, error = failure.node.snapshot_name, failure
    while not isinstance(error, UserError | OSError) and (inner := error.__cause__ or error.__context__):
        error = inner
    if isinstance(error, UserError | OSError | duckdb.OperationalError | duckdb.FatalException):
        return error
    if path := own_path(context.models.get(name) or context.standalone_audits[name], workspace):
        audits = [
            f"the audit `{audit.audit_name}` found {audit.count:,} rows" for audit in getattr(error, "errors", [])
        ]
        return UserError(f"{path}: {', '.join(audits) or explain(error)}")
    _, schema, table = name.replace('"', "").split(".")
    runs_users_sql = schema.startswith("study_") and table in ("cohort", "labels", "features")
    if runs_users_sql and isinstance(error, duckdb.DataError | duckdb.InvalidInputException):
        return UserError(
            f"caseness.yaml: studies.{schema.removeprefix('study_')}: a condition fails on the data. "
            f"{explain(error)} In `include`, `train_on` and `event`, quote a category (site = '6') and write "
            "a date as '2024-01-31'."
        )
    error.add_note(f"while building {schema}.{table}")
    return error


def check_own_audits(context: Context, workspace: Workspace, environment: str) -> None:
    """SQLMesh runs an audit only for a model that names it, and a standalone one stops nothing."""
    attached = {name for model in context.models.values() for name, _ in model.audits}
    tables = built_tables(context, environment)
    audits: dict[str, Any] = {**context._audits, **context.standalone_audits}
    for name, audit in audits.items():
        if name in attached or not (path := own_path(audit, workspace)):
            continue
        if "@this_model" in audit.query.sql("duckdb", comments=False):
            raise UserError(f"{path}: no model names the audit `{name}`, so it would never run. Add it to one.")
        if audit.skip or (not audit.blocking and name not in context.standalone_audits):
            continue
        built = _on_built_tables(audit.query, tables)
        try:
            [(count,)] = context.engine_adapter.cursor.execute(f"SELECT count(*) FROM ({built})").fetchall()
        except QUERY_ERRORS as error:
            raise UserError(f"{path}: {explain(error)}") from None
        if count:
            raise UserError(f"{path}: the audit `{name}` found {count:,} rows.")


def _on_built_tables(query: Any, tables: dict[str, str]) -> str:
    """Names this plan's own tables, which in a preview are not production's."""
    short = strip_catalogs(tables)
    query = query.copy()
    for table in query.find_all(exp.Table):
        if (name := f"{table.db}.{table.name}".lower()) in short:
            table.replace(exp.to_table(short[name]).as_(table.alias_or_name))
    return query.sql("duckdb", comments=False)
