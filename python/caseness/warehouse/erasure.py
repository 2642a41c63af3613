"""Removes one person from the ledger, the published file, the pages and `.caseness/`."""

import json
import logging
import shutil
from functools import cache
from pathlib import Path

import duckdb

from caseness.database import connect
from caseness.erased_ids import Erased
from caseness.errors import UserError
from caseness.ledger import erasures
from caseness.ledger.erasures import Erasure
from caseness.ledger.file import attach_draft
from caseness.ledger.restored import find_missing_records
from caseness.quoting import identifier, literal
from caseness.swapping import swap_in
from caseness.warehouse import housekeeping
from caseness.warehouse.caseload_pages import delete_caseload_pages
from caseness.warehouse.copying import copy_tables
from caseness.warehouse.input_records import FileRecord, redact_record
from caseness.warehouse.ledger_tables import RUN_TABLES
from caseness.warehouse.published import connect_published
from caseness.warehouse.record import utc_now
from caseness.workspace.paths import Workspace
from caseness.workspace.settings import Settings

MAX_PERSONAL_FILE_ROWS = 50

log = logging.getLogger(__name__)


def erase_person(workspace: Workspace, settings: Settings, dataset: str, person_id: str) -> int:
    """Erase `person_id` from `dataset`, and return the number of stored rows that were theirs."""
    unrestorable = [e for e in find_missing_records(workspace).erasures if e.dataset == dataset and not e.hash]
    # Someone who is in no published table stands for an erasure that a restored ledger lacks.
    is_repetition = unrestorable and not _is_published(workspace, dataset, person_id)
    erased_at = unrestorable[0].erased_at if is_repetition else utc_now()
    return _erase(workspace, settings, Erasure(dataset, None, erased_at), person_id)


def reconcile_ledger(workspace: Workspace, settings: Settings, accept_data_loss: bool) -> None:
    """Apply again the erasures that a restored ledger lacks. Raise `UserError` for what cannot be recovered."""
    missing = find_missing_records(workspace)
    older = f"{workspace.ledger} is older than {workspace.published.name}"
    for erasure in missing.erasures:
        if erasure.hash:
            log.warning("%s. Applying the erasure of %s again", older, f"{erasure.erased_at:%Y-%m-%d}")
            _erase(workspace, settings, erasure, None)
    if lost := [f"`{e.dataset}` on {e.erased_at:%Y-%m-%d %H:%M} UTC" for e in missing.erasures if not e.hash]:
        raise UserError(
            f"{older}, and lacks the erasures from {', '.join(lost)}. A run would bring those people back. "
            "Restore a newer ledger, or repeat `caseness forget` for each of them."
        )
    in_use = [(name, study.release) for name, study in settings.studies.items()]
    if not accept_data_loss and (lost := [f"`{r}` of {s}" for s, r in missing.releases if (s, r) in in_use]):
        raise UserError(
            f"{older}, and lacks the release {', '.join(lost)}. A run would fit another model under that name. "
            "Restore a newer ledger, give `release` a new name, or run with `--accept-data-loss`."
        )


def _is_published(workspace: Workspace, dataset: str, person_id: str) -> bool:
    with connect_published(workspace.root) as published:
        matches = _build_row_filters(published, "published", dataset, person_id)
        return any(published.execute(f"FROM {table} WHERE {sql} LIMIT 1").fetchone() for table, sql in matches.items())


def _erase(workspace: Workspace, settings: Settings, erasure: Erasure, person_id: str | None) -> int:
    """The ledger goes first: once it has the hash, any run finishes the job."""
    from caseness.warehouse.release_redaction import redact_releases  # which loads pandas

    scratch, dataset = workspace.private("scratch"), erasure.dataset
    ledger_copy, published_copy = scratch / "ledger_copy.duckdb", scratch / "published_copy.duckdb"
    with connect(scratch) as connection:
        attach_draft(connection, workspace, ledger_copy)
        if person_id is None:
            stored = erasures.restore_erasure(connection, erasure)
            person_id = erasures.find_person_id(connection, stored)
        else:
            stored = erasures.add_erasure(connection, dataset, person_id, erasure.erased_at)
        erased = Erased(**erasures.erased(connection)[dataset])
        _redact_run_records(connection, dataset, erased)
        if workspace.published.exists():
            redact_releases(connection, workspace, settings, stored, person_id, stored.erased_at != erasure.erased_at)
            shutil.copyfile(workspace.published, published_copy)
            connection.execute(f"ATTACH {literal(published_copy)} AS draft")
            _redact_published(connection, stored, person_id, erased)
    row_count = _copy_without_person(ledger_copy, workspace.ledger, dataset, person_id)
    if workspace.published.exists():
        row_count += _copy_without_person(published_copy, workspace.published, dataset, person_id)
    delete_caseload_pages(workspace)
    housekeeping.clear(workspace)
    return row_count


def _redact_run_records(ledger: duckdb.DuckDBPyConnection, dataset: str, erased: Erased) -> None:
    redact_name = cache(erased.redact_file_name)

    def redact(record: FileRecord) -> FileRecord:
        # An id such as 12 may be in the name of a file of many people, which the data-loss guard must still know.
        is_specific = redact_name(record["file"], keeps_order=True) != record["file"]
        is_personal = is_specific or (record["rows"] or 0) <= MAX_PERSONAL_FILE_ROWS
        return redact_record(record, redact_name(record["file"]), is_personal)

    for (inputs,) in ledger.execute("SELECT DISTINCT inputs FROM ledger.main.runs").fetchall():
        records = json.loads(inputs)
        redacted = [redact(r) if r["dataset"] == dataset else r for r in records]
        if redacted != records:
            ledger.execute("UPDATE ledger.main.runs SET inputs = ? WHERE inputs = ?", [json.dumps(redacted), inputs])


def _redact_published(
    connection: duckdb.DuckDBPyConnection, erasure: Erasure, person_id: str | None, erased: Erased
) -> None:
    """For the tables that stand until the rebuild succeeds."""
    connection.execute("ALTER TABLE draft.main.erasures ADD COLUMN IF NOT EXISTS hash TEXT")
    connection.execute(
        # If this ledger shares no run with the published file, it has another salt, and cannot use its hashes.
        """UPDATE draft.main.erasures SET hash = NULL
               WHERE NOT EXISTS (FROM ledger.main.runs SEMI JOIN draft.main.runs USING (run_id));
           MERGE INTO draft.main.erasures USING ledger.main.erasures USING (dataset, erased_at)
           WHEN MATCHED THEN UPDATE BY NAME WHEN NOT MATCHED THEN INSERT BY NAME"""
    )
    copy_tables(connection, RUN_TABLES)
    labels = _find_own_subgroups(connection, erasure.dataset, person_id)
    for name, column in connection.execute(
        "SELECT table_name, column_name FROM duckdb_columns() WHERE database_name = 'draft' AND data_type = 'VARCHAR'"
    ).fetchall():
        table = f"draft.main.{identifier(name)}"
        if column == "subgroup":
            connection.execute(f"DELETE FROM {table} WHERE list_contains(?::TEXT[], subgroup)", [labels])
        elif column == "file":
            for (file,) in connection.execute(f"SELECT DISTINCT file FROM {table} WHERE file IS NOT NULL").fetchall():
                if (redacted := erased.redact_file_name(file)) != file:
                    connection.execute(f"UPDATE {table} SET file = ? WHERE file = ?", [redacted, file])


def _find_own_subgroups(connection: duckdb.DuckDBPyConnection, dataset: str, person_id: str | None) -> list[str]:
    """Return the labels, as `column=value`, of the published subgroups that hold nobody else."""
    used = connection.execute("SELECT DISTINCT split_part(subgroup, '=', 1) FROM draft.main.metrics").fetchall()
    labels = []
    for column in {name for (name,) in used} & set(connection.sql("FROM draft.main.baselines").columns):
        query = f"""SELECT regexp_replace({identifier(column)}::TEXT, '\\.0$', '') FROM draft.main.baselines
            GROUP BY ALL HAVING bool_and(dataset = ? AND person_id = ?)"""
        labels += [f"{column}={level}" for (level,) in connection.execute(query, [dataset, person_id]).fetchall()]
    return labels


def _build_row_filters(
    connection: duckdb.DuckDBPyConnection, database: str, dataset: str, person_id: str | None
) -> dict[str, str]:
    """Return, for each table of `database`, a SQL condition that a row is the person's."""
    query = "SELECT table_name, list(column_name) FROM duckdb_columns() WHERE database_name = ? GROUP BY 1"
    filters = {}
    for name, columns in connection.execute(query, [database]).fetchall():
        key = {"person_id": person_id, "dataset": dataset} if person_id and "person_id" in columns else {}
        conditions = [f"{column}::TEXT = {literal(value)}" for column, value in key.items() if column in columns]
        filters[f"main.{identifier(name)}"] = " AND ".join(conditions) or "FALSE"
    return filters


def _copy_without_person(source: Path, target: Path, dataset: str, person_id: str | None) -> int:
    """Replace `target` by a new file, since deleted rows stay in a file's bytes. Return the number of rows left out."""
    draft, row_count = source.with_name(f"without_{target.name}"), 0
    with connect(source.parent) as connection:
        connection.execute(f"ATTACH {literal(source)} AS old (READ_ONLY)")
        [(size,)] = connection.execute(
            "SELECT block_size FROM pragma_database_size() WHERE database_name = 'old'"
        ).fetchall()
        connection.execute(
            f"ATTACH {literal(draft)} AS new (BLOCK_SIZE {size}); COPY FROM DATABASE old TO new (SCHEMA)"
        )
        for table, is_theirs in _build_row_filters(connection, "old", dataset, person_id).items():
            connection.execute(f"INSERT INTO new.{table} FROM old.{table} WHERE ({is_theirs}) IS NOT TRUE")
            row_count += connection.execute(f"SELECT count(*) FROM old.{table} WHERE {is_theirs}").fetchall()[0][0]
        connection.execute("CHECKPOINT new")
    swap_in(draft, target)
    return row_count
