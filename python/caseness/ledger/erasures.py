"""People who have been erased, each kept only as a salted hash."""

import datetime
from dataclasses import dataclass
from typing import Any

import duckdb


@dataclass(frozen=True)
class Erasure:
    dataset: str
    hash: str | None  # None in a file published before hashes were
    erased_at: datetime.datetime


def erased(ledger: duckdb.DuckDBPyConnection) -> dict[str, dict[str, Any]]:
    """By dataset, as the readers take it."""
    query = """SELECT dataset, salt, list(hash ORDER BY hash) FROM ledger.main.erasures, ledger.main.ledger
        GROUP BY dataset, salt ORDER BY dataset"""
    return {dataset: {"salt": salt, "hashes": hashes} for dataset, salt, hashes in ledger.execute(query).fetchall()}


def follow_renames(
    ledger: duckdb.DuckDBPyConnection, erased_by_dataset: dict[str, dict[str, Any]], files: dict[str, set[str]]
) -> dict[str, dict[str, Any]]:
    """Return `erased_by_dataset`, with those of a former dataset under each current one that has read a file of it.

    `files` has the files of each current dataset.
    """
    recorded = ledger.execute(
        """SELECT record ->> 'dataset', list(DISTINCT record ->> 'file')
           FROM (SELECT unnest(inputs::JSON::JSON[]) AS record FROM ledger.main.runs)
           WHERE (record ->> 'input') NOT IN ('counties', 'icd_mappings') GROUP BY 1"""
    ).fetchall()
    read_by = {dataset: set(names) for dataset, names in recorded}
    result = dict(erased_by_dataset)
    for former in sorted(erased_by_dataset.keys() - files.keys()):
        for dataset in files:
            if read_by.get(former, set()) & (files[dataset] | read_by.get(dataset, set())):
                hashes = {*erased_by_dataset[former]["hashes"], *result.get(dataset, {}).get("hashes", ())}
                result[dataset] = erased_by_dataset[former] | {"hashes": sorted(hashes)}
                result.pop(former, None)
    return result


def add_erasure(
    ledger: duckdb.DuckDBPyConnection, dataset: str, person_id: str, erased_at: datetime.datetime
) -> Erasure:
    """Record the erasure of `person_id`, unless it is there already, and return it as stored."""
    [(digest,)] = ledger.execute("SELECT sha256(salt || ?) FROM ledger.main.ledger", [person_id]).fetchall()
    return restore_erasure(ledger, Erasure(dataset, digest, erased_at))


def restore_erasure(ledger: duckdb.DuckDBPyConnection, erasure: Erasure) -> Erasure:
    """Record `erasure`, unless its person is there already, and return it as stored."""
    key = [erasure.dataset, erasure.hash]
    if stored := ledger.execute("FROM ledger.main.erasures WHERE dataset = ? AND hash = ?", key).fetchone():
        return Erasure(*stored)
    ledger.execute("INSERT INTO ledger.main.erasures VALUES (?, ?, ?)", [*key, erasure.erased_at])
    return erasure


def find_person_id(ledger: duckdb.DuckDBPyConnection, erasure: Erasure) -> str | None:
    """Return the id behind `erasure`, if the ledger still has rows of that person."""
    match = ledger.execute(
        """SELECT person_id FROM ledger.main.ledger, (
               SELECT dataset, person_id FROM ledger.main.issued
               UNION SELECT dataset, person_id FROM ledger.main.release_predictions
           ) WHERE dataset = ? AND sha256(salt || person_id) = ?""",
        [erasure.dataset, erasure.hash],
    ).fetchone()
    return match[0] if match else None


def releases_trained_on(ledger: duckdb.DuckDBPyConnection, dataset: str, person_id: str) -> list[tuple[str, str]]:
    return ledger.execute(
        """SELECT DISTINCT study, release FROM ledger.main.release_predictions
           WHERE dataset = ? AND person_id = ? AND is_trained ORDER BY ALL""",
        [dataset, person_id],
    ).fetchall()
