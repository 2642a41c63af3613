"""Builds a change beside production, and compares the two. Neither the ledger nor the published file is written."""

import shlex
from collections.abc import Iterator
from typing import Any

import duckdb
from sqlmesh import Context

from caseness.errors import UserError
from caseness.quoting import literal
from caseness.swapping import swap_in
from caseness.warehouse.copying import copy_models, copy_tables
from caseness.warehouse.ledger_tables import Table
from caseness.warehouse.project import with_built_project
from caseness.warehouse.record import Run
from caseness.workspace.paths import Workspace

NAMED = 10
CELL = ["study", "dataset", "model", "outcome", "review", "subgroup", "metric"]


def _joined(table: str, keys: list[str], where: str = "TRUE") -> str:
    same = " AND ".join(f"old.{key} IS NOT DISTINCT FROM new.{key}" for key in keys)
    return (
        f"(FROM production.{table} WHERE {where}) AS old FULL JOIN (FROM draft.{table} WHERE {where}) AS new ON {same}"
    )


def _either(keys: list[str]) -> str:
    return ", ".join(f"coalesce(new.{key}, old.{key}) AS {key}" for key in keys)


KEY = ["study", "dataset", "person_id", "episode_id"]
CHANGES = {
    "cohort_changes": Table(
        "Who would enter or leave each study.",
        f"""SELECT {_either(KEY)}, CASE WHEN new.is_included THEN 'enters' ELSE 'leaves' END AS change,
                coalesce(new.exclusion_reason, old.exclusion_reason, 'not in the data or study on one side') AS reason
            FROM {_joined("cohort", KEY)} WHERE (old.is_included IS TRUE) <> (new.is_included IS TRUE) ORDER BY ALL""",
        {"change": "enters or leaves", "reason": "What excludes them on the other side"},
    ),
    "metric_changes": Table(
        "Each metric in production and in the preview. Prospective ones are left out.",
        f"""SELECT {_either([*CELL, "split"])}, old.value AS old_value, new.value AS new_value, old.n AS old_n,
                new.n AS new_n
            FROM {_joined("metrics", CELL, "split <> 'prospective'")} ORDER BY ALL""",
        {"old_value": "In production", "new_value": "In the preview"},
    ),
}


def preview(workspace: Workspace, variables: dict[str, Any], environment: str) -> Iterator[str]:
    if not workspace.published.exists():
        raise UserError("There is nothing published to compare with. Start with `caseness run`.")
    draft = workspace.private("scratch") / workspace.published.name

    def compare(context: Context) -> list[str]:
        connection = context.engine_adapter.cursor
        connection.execute(f"ATTACH {literal(draft)} AS draft")
        connection.execute(f"ATTACH {literal(workspace.published)} AS production (READ_ONLY)")
        copy_models(context, environment)
        copy_tables(connection, CHANGES)
        lines = [*_cohorts(connection), *_outcomes(connection), *_metrics(connection)]
        connection.execute("DETACH production; CHECKPOINT draft; DETACH draft")
        return lines

    lines = with_built_project(workspace, variables, Run(), compare, environment)
    folder = workspace.private("previews", environment)
    swap_in(draft, folder / draft.name)
    yield from lines
    yield "\nNothing was published. The preview's tables are kept for a week:"
    yield f'  caseness sql --workspace {shlex.quote(str(folder))} "FROM cohort_changes"'


def _cohorts(connection: duckdb.DuckDBPyConnection) -> Iterator[str]:
    moves = connection.execute(
        f"""SELECT study, dataset, change, reason, count(*), min(person_id, {NAMED}) FROM draft.cohort_changes
            GROUP BY ALL ORDER BY ALL"""
    ).fetchall()
    yield "\nCohorts:" if moves else "\nNobody enters or leaves any study."
    for study, dataset, change, reason, count, people in moves:
        more = ", ..." if count > NAMED else ""
        yield f"  {study} on {dataset}: {count:,} {change[:-1]} ({reason}): {', '.join(people)}{more}"


def _outcomes(connection: duckdb.DuckDBPyConnection) -> Iterator[str]:
    yield "Episodes with an outcome, and with the event:"
    query = f"SELECT {_either(['study'])}, old.n, new.n, old.events, new.events FROM {_joined('studies', ['study'])}"
    for study, *counts in connection.execute(f"{query} ORDER BY 1").fetchall():
        yield "  {}: {} -> {}, and {} -> {}".format(study, *("none" if n is None else f"{n:,}" for n in counts))
    off_track = ", ".join(
        f"(SELECT count(*) FROM {side}.caseload WHERE is_off_track)" for side in ("production", "draft")
    )
    [(old, new)] = connection.execute(f"SELECT {off_track}").fetchall()
    if old != new:
        yield f"Off track in the caseload: {old:,} -> {new:,}"


def _metrics(connection: duckdb.DuckDBPyConnection) -> Iterator[str]:
    yield "Metrics of the served model:"
    for study, dataset, outcome, metric, *values in connection.execute(
        """SELECT study, dataset, outcome, metric, old_value, new_value FROM draft.metric_changes
           WHERE model = 'served' AND review IS NULL AND subgroup IS NULL
               AND metric IN ('auc', 'r2', 'brier', 'calibration_slope', 'event_rate') ORDER BY ALL"""
    ).fetchall():
        old, new = ("none" if value is None else f"{value:.3f}" for value in values)
        yield f"  {study} on {dataset}, {metric} for {outcome}: {old} -> {new}"
