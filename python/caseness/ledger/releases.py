"""Frozen fits: what is kept under a release's name, and the check that its settings still hold."""

import datetime
import json
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import duckdb

from caseness.errors import UserError

Study = dict[str, Any]  # as in warehouse/study_variables.py
INPUT_RULES = "input_rules"  # the `table_name` under which `release_findings` holds them


def changes(old: Any, new: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each key that `old` has and `new` does not match. A key that a later version adds is no change."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from changes(old[key], new.get(key), f"{path}.{key}".lstrip("."))
    elif old != new:
        yield path, old, new


def frozen_version(ledger: duckdb.DuckDBPyConnection, study: Study, is_preview: bool) -> str | None:
    """The model_version that the study's release froze, if it has. A preview of other settings is fitted afresh."""
    stored = ledger.execute(
        "SELECT model_version, settings FROM ledger.main.releases WHERE study = ? AND release = ?",
        [study["study"], study["release"]],
    ).fetchone()
    if stored is None:
        return None
    rules = _read_input_rules(ledger, study) or {}
    # A source that has since been replaced by other files may be coded differently.
    sources = {
        name: coding for name, coding in rules.pop("sources", {}).items() if name in study[INPUT_RULES]["sources"]
    }
    changed = next(changes(json.loads(stored[1]), study["frozen_settings"]), None) or next(
        changes({**rules, "sources": sources}, study[INPUT_RULES]), None
    )
    if changed and not is_preview:
        key, old, new = changed
        raise UserError(
            f"caseness.yaml: studies.{study['study']}: release `{study['release']}` is frozen, but `{key}` has "
            f"changed from {json.dumps(old)[:200]} to {json.dumps(new)[:200]}. Change it back, or give `release` a "
            "new name to fit again."
        )
    return None if changed else stored[0]


def _read_input_rules(ledger: duckdb.DuckDBPyConnection, study: Study) -> dict[str, Any] | None:
    stored = ledger.execute(
        "SELECT record FROM ledger.main.release_findings WHERE study = ? AND release = ? AND table_name = ?",
        [study["study"], study["release"], INPUT_RULES],
    ).fetchone()
    return json.loads(stored[0]) if stored else None


def freeze_input_rules(connection: duckdb.DuckDBPyConnection, study: Study) -> None:
    """Store the settings that decide the inputs and labels of the study's release, unless it has them already."""
    if _read_input_rules(connection, study) is not None:
        return
    rules, used = study[INPUT_RULES], set(study["named_instruments"])
    if study["constants"].get("uses_totals") or study["constants"].get("uses_items"):
        measured = connection.execute(f"SELECT DISTINCT instrument FROM study_{study['study']}.measures").fetchall()
        used |= {instrument for (instrument,) in measured}
    rules = rules | {"instruments": {name: fields for name, fields in rules["instruments"].items() if name in used}}
    connection.execute(
        "INSERT INTO ledger.main.release_findings VALUES (?, ?, ?, ?)",
        [study["study"], study["release"], INPUT_RULES, json.dumps(rules)],
    )


def freeze(connection: duckdb.DuckDBPyConnection, study: Study, now: datetime.datetime) -> None:
    """From the warehouse's tables to the attached ledger."""
    schema, name = f"study_{study['study']}", [study["study"], study["release"]]
    connection.execute(
        f"""INSERT INTO ledger.main.releases
            SELECT ?, ?, model_version, ?, (SELECT as_of FROM core.datasets WHERE dataset = ?), ?, ?, model, parameters
            FROM {schema}.fit WHERE fold = 0""",
        [*name, now, study["dataset"], version("caseness"), json.dumps(study["frozen_settings"])],
    )
    connection.execute(
        f"""INSERT INTO ledger.main.release_predictions
            SELECT ?, ?, dataset, person_id, episode_id, review, day, outcome, split, scores.fold, part, predicted,
                is_called, predicted_class, scores.observed, scores.weight, is_trainable AND list_contains(?, status)
            FROM {schema}.scores AS scores
            JOIN {schema}.cohort USING (episode_number)
            JOIN {schema}.labels USING (episode_number, outcome)
            WHERE model = 'served' ORDER BY episode_number, review, outcome""",
        [*name, study["learns_from"]],
    )
    connection.execute(f"INSERT INTO ledger.main.release_findings SELECT ?, ?, * FROM {schema}.findings", name)
