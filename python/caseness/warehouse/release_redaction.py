"""Rewrites the frozen fits and findings of an attached ledger without an erased person's values."""

import json
import logging
import tempfile
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa

from caseness.database import connect
from caseness.erased_ids import Erased
from caseness.errors import UserError
from caseness.ledger import erasures
from caseness.methods.levels import find_nodes
from caseness.methods.redaction import FindingsRedactor, RemainingData, redact_fit, redact_rule_cut
from caseness.methods.storage import from_bytes, to_bytes
from caseness.sources.inputs import read_input
from caseness.sources.tables import Reader
from caseness.warehouse.published import connect_published
from caseness.workspace.paths import Workspace
from caseness.workspace.settings import Settings

MIN_COMMON_COUNT = 5

log = logging.getLogger(__name__)


def redact_releases(
    ledger: duckdb.DuckDBPyConnection,
    workspace: Workspace,
    settings: Settings,
    erasure: erasures.Erasure,
    person_id: str | None,
    is_repeated: bool,
) -> None:
    """Redact each release that scored `person_id`. If `is_repeated`, their rows are gone: redact all earlier ones."""
    releases = ledger.execute(
        """SELECT study, release, count(DISTINCT episode_id) FILTER (is_erased), bool_or(is_erased AND is_trained),
               count(DISTINCT (person_id, episode_id)) FILTER (is_trained)
           FROM (SELECT *, dataset = $1 AND person_id = $2 AS is_erased FROM ledger.main.release_predictions)
           JOIN ledger.main.releases USING (study, release)
           GROUP BY study, release HAVING bool_or(is_erased OR ($3 AND dataset = $1 AND fitted_at < $4))""",
        [erasure.dataset, person_id, is_repeated, erasure.erased_at],
    ).fetchall()
    for study, release, episode_count, is_trained, training_count in releases:
        key, of_release = [study, release], "WHERE study = ? AND release = ?"
        [(stored, frozen)] = ledger.execute(
            f"SELECT parameters, settings FROM ledger.main.releases {of_release}", key
        ).fetchall()
        fit, frozen = from_bytes(stored), json.loads(frozen)
        has_interactions = any(names["interactions"] for names in find_nodes(fit["method"], "interactions"))
        remaining = RemainingData(
            _read_remaining_baselines(workspace, study, frozen, erasure.dataset, person_id),
            _read_interaction_kinds(ledger, workspace, settings, frozen["dataset"]) if has_interactions else None,
            max(MIN_COMMON_COUNT, episode_count + 1),
        )
        replacements = {}
        if is_trained or is_repeated:
            redact_fit(fit, remaining, training_count)
            replacements = redact_rule_cut(fit, remaining)
        own_predictions = ledger.execute(
            f"""SELECT predicted FROM ledger.main.release_predictions {of_release}
                GROUP BY predicted HAVING bool_and(dataset = ? AND person_id = ?)""",
            [*key, erasure.dataset, person_id],
        ).fetchall()
        redactor = FindingsRedactor(
            remaining,
            [*frozen["subgroups"], "site"],
            replacements,
            (fit["method"].get("rule") or {}).get("cut"),
            {predicted for (predicted,) in own_predictions},
        )
        for table, records in fit["method"].get("tables", {}).items():
            records[:] = [record for _, record in redactor.redact((table, record) for record in records)]
        ledger.execute(f"UPDATE ledger.main.releases SET parameters = ? {of_release}", [to_bytes(fit), *key])
        findings = ledger.execute(
            f"DELETE FROM ledger.main.release_findings {of_release} RETURNING table_name, record", key
        ).fetchall()
        kept = redactor.redact((table, json.loads(record)) for table, record in findings)
        rows = [{"table_name": table, "record": json.dumps(record, ensure_ascii=False)} for table, record in kept]
        ledger.register("kept_findings", pa.Table.from_pylist(rows))
        ledger.execute("INSERT INTO ledger.main.release_findings SELECT ?, ?, * FROM kept_findings", key)


def _read_remaining_baselines(
    workspace: Workspace, study: str, frozen: dict[str, Any], dataset: str, person_id: str | None
) -> pd.DataFrame:
    table = "baselines" if frozen["outcome"] else "progression_predictors"
    with connect_published(workspace.root) as published:
        baselines = published.execute(
            f"FROM {table} WHERE list_contains(?, dataset) AND (dataset = ? AND person_id = ?) IS NOT TRUE",
            [[frozen["dataset"], *frozen["external"]], dataset, person_id],
        ).df()
    if (
        frozen["outcome"]
        and "baseline" not in baselines
        and (instrument := frozen["outcome"]["instrument"]) in baselines
    ):
        baselines["baseline"] = baselines[instrument]  # as the feature view names it
    return baselines


def _read_interaction_kinds(
    ledger: duckdb.DuckDBPyConnection, workspace: Workspace, settings: Settings, dataset: str
) -> set[str] | None:
    """No published table has them, so they come from the source files."""
    sources = settings.datasets[dataset].interactions if dataset in settings.datasets else []
    erased = erasures.erased(ledger).get(dataset, {})
    with tempfile.TemporaryDirectory(dir=workspace.private("scratch")) as scratch, connect(scratch) as connection:
        reader = Reader(connection, workspace.root, Path(scratch), Erased(**erased))
        try:
            rows = read_input(reader, dataset, "interactions", sources, {})
        except UserError:
            log.warning("The interactions of `%s` cannot be read. Once they can, repeat this command.", dataset)
            return None
        kinds = connection.execute(f"SELECT DISTINCT to_json([section, action, topic])::TEXT FROM ({rows})").fetchall()
    return {kind for (kind,) in kinds} if sources else None
