"""Compares the ledger with the published file, to find what a ledger restored from a backup lacks."""

from dataclasses import dataclass, field

import duckdb

from caseness.ledger.erasures import Erasure
from caseness.ledger.file import reading
from caseness.quoting import literal
from caseness.workspace.paths import Workspace


@dataclass(frozen=True)
class MissingRecords:
    erasures: list[Erasure] = field(default_factory=list)  # without a hash where this ledger cannot apply it
    releases: list[tuple[str, str]] = field(default_factory=list)  # study and release


def find_missing_records(workspace: Workspace) -> MissingRecords:
    """Return the erasures and releases that the published file has, and the ledger does not."""
    if not workspace.published.exists():
        return MissingRecords()
    with reading(workspace) as connection:
        try:
            connection.execute(f"ATTACH {literal(workspace.published)} AS published (TYPE duckdb, READ_ONLY)")
            has_hashes = "hash" in connection.sql("FROM published.main.erasures").columns
        except duckdb.IOException, duckdb.CatalogException:  # the run's own check of that file names the cause
            return MissingRecords()
        # A ledger that shares no run with the published file has another salt.
        shared_run = connection.execute("FROM ledger.main.runs SEMI JOIN published.main.runs USING (run_id)").fetchone()
        digest, key = ("hash", "hash") if has_hashes and shared_run else ("NULL", "erased_at")
        erasures = connection.execute(
            f"""SELECT dataset, {digest}, erased_at FROM published.main.erasures
                ANTI JOIN ledger.main.erasures USING (dataset, {key}) ORDER BY erased_at"""
        ).fetchall()
        releases = connection.execute(
            """SELECT study, release FROM published.main.releases
               ANTI JOIN ledger.main.releases USING (study, release) ORDER BY ALL"""
        ).fetchall()
    return MissingRecords([Erasure(*row) for row in erasures], releases)
