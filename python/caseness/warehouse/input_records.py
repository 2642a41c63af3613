"""What a run read from each file, as `runs.inputs` records it."""

import json
from collections.abc import Callable
from typing import Any, NotRequired, TypedDict

import duckdb

from caseness.erased_ids import ERASED_ID, Erased

UNDATED = "undated"

type MonthlyCounts = dict[str, int]  # by `YYYY-MM`, or under UNDATED
type TableResolver = Callable[[str], str]  # from a model's name to its table


class FileRecord(TypedDict):
    dataset: str
    input: str
    file: str
    sha256: str | None
    rows: int | None
    kept_rows: NotRequired[int]  # after `where`
    unmatched_rows: NotRequired[int]
    last_date: NotRequired[str | None]
    monthly_counts: NotRequired[dict[str, MonthlyCounts]]  # by what is counted, such as "rows"


def read_last_records(ledger: duckdb.DuckDBPyConnection) -> list[FileRecord]:
    """Return the records of the last run in the attached ledger, or none before the first run."""
    last_run = ledger.execute("SELECT inputs FROM ledger.main.runs ORDER BY rowid DESC LIMIT 1").fetchone()
    return json.loads(last_run[0]) if last_run else []


def build_file_records(
    connection: duckdb.DuckDBPyConnection, readings: list[dict[str, Any]], resolve_table: TableResolver
) -> list[FileRecord]:
    """Return a record for each file of `readings`. Of files that a `query` joins, the first has its counts."""
    records = []
    for reading in (reading for reading in readings if reading["sources"]):
        counts = _count_by_file(connection, reading["dataset"], reading["input"], resolve_table)
        for label in list(counts):
            first, *others = label.split(" + ")
            counts = {name: {"rows": counts[label]["rows"], "monthly_counts": {}} for name in others} | counts
            counts.setdefault(first, counts[label])
        erased = Erased(**reading["erased"] or {})
        for file, sha256 in reading["hashes"].items():
            record = FileRecord(dataset=reading["dataset"], input=reading["input"], file=file, sha256=sha256, rows=0)
            record |= counts.get(file, {"monthly_counts": {}})  # type: ignore[typeddict-item]
            records.append(redact_record(record, erased.redact_file_name(file), is_personal=not record["rows"]))
    return records


def redact_record(record: FileRecord, redacted_name: str, is_personal: bool) -> FileRecord:
    """Return `record` under `redacted_name`. If that had an erased id and the file `is_personal`, drop the rest."""
    if ERASED_ID not in redacted_name or not is_personal:
        return record | {"file": redacted_name}
    return FileRecord(dataset=record["dataset"], input=record["input"], file=redacted_name, sha256=None, rows=None)


def _count_by_file(
    connection: duckdb.DuckDBPyConnection, dataset: str, input_name: str, resolve_table: TableResolver
) -> dict[str, dict[str, Any]]:
    rows = resolve_table(f"input_{dataset}.{input_name}")
    date = {"enrollment": "start_date", "counties": "NULL", "icd_mappings": "NULL"}.get(input_name, "date")
    measures = {"rows": "count(*) FILTER (problem IS NULL)"}
    if input_name == "episodes":  # a row for each value
        rows = f"""(SELECT file, row, NULL AS problem, max(date) FILTER (name = 'start_date') AS date
            FROM {rows} WHERE person_id IS NOT NULL GROUP BY file, row)"""
    elif input_name == "assessments":  # a row for each form or long-form answer
        measures = {
            "scores": "count(coalesce(supplied_total, answer, list_max(answers))) FILTER (problem IS NULL)",
            "self-harm answers": "count(self_harm_answer)",
        }
    kept_rows = "count(DISTINCT row)" if input_name == "assessments" else "count(*)"
    by_day = connection.execute(
        f"""SELECT file, {date}::DATE, max(row), {kept_rows} FILTER (problem IS NULL), {", ".join(measures.values())}
            FROM {rows} WHERE file IS NOT NULL GROUP BY 1, 2 ORDER BY 1, 2"""
    ).fetchall()
    [(as_of,)] = connection.execute(
        f"SELECT CASE WHEN NOT is_as_of_set THEN as_of END FROM {resolve_table('core.datasets')} WHERE dataset = ?",
        [dataset],
    ).fetchall()
    files: dict[str, dict[str, Any]] = {}
    for file, day, last_row, kept_count, *counts in by_day:
        own = files.setdefault(file, {"rows": 0, "kept_rows": 0, "unmatched_rows": 0, "monthly_counts": {}})
        own["rows"], own["kept_rows"] = max(own["rows"], last_row or 0), own["kept_rows"] + kept_count
        month = UNDATED  # and so is a stray date, which may be corrected
        if day and kept_count and day <= (as_of or day):
            month, own["last_date"] = f"{day:%Y-%m}", str(day)
        for measure, count in zip(measures, counts, strict=True):
            if count:
                by_month = own["monthly_counts"].setdefault(measure, {})
                by_month[month] = by_month.get(month, 0) + count
    if input_name in ("assessments", "interactions"):
        unmatched = f"""SELECT file, count(DISTINCT row) FROM {resolve_table("results.data_issues")}
            WHERE dataset = ? AND problem = 'belongs to no one episode' GROUP BY file"""
        for file, count in connection.execute(unmatched, [dataset]).fetchall():
            if file in files:
                files[file]["unmatched_rows"] = count
    return files
