"""Clean CSV files of 10 million rows into a database file: the readers against DuckDB's own `read_csv`."""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
from workspaces import CACHE

from caseness.database import OFFLINE, connect
from caseness.steps.inputs import file_hashes, read
from caseness.workspace.instruments import built_in

ROWS = 10_000_000
ROW_COUNTS = {"episodes": 500_000}  # where it is not ROWS
FOLDER = CACHE / "reading"
PERSON = "printf('P%07d', i // 200) AS person_id"
DATE = "DATE '2020-01-01' + CAST(hash(i, 0) % 1800 AS INT)"


def pick(salt: int, *options: str) -> str:
    return f"{list(options)}[CAST(1 + hash(i, {salt}) % {len(options)} AS INT)]"


def code(salt: int) -> str:
    return f"CASE WHEN hash(i) % 5 >= {salt - 1} THEN printf('F%d', 100 + hash(i, {salt}) % 5000) END"


FILES = {
    "interactions": f"""{PERSON}, {DATE} + to_seconds(hash(i, 1) % 86400) AS date,
        {pick(2, "view", "add", "complete", "review")} AS action,
        {pick(3, "module", "tool", "journal", "message")} AS section,
        {pick(4, "getting_started", "understanding_feelings", "boosting_behaviour", "sleep")} AS topic""",
    "assessments": f"{PERSON}, {DATE} AS date, hash(i, 1) % 28 AS phq9, hash(i, 2) % 22 AS gad7",
    "episodes": f"""printf('P%07d', i) AS person_id, {DATE} AS start_date, 18 + hash(i, 1) % 60 AS age,
        {pick(2, "female", "male")} AS sex, 18 + hash(i, 3) % 200 / 10 AS bmi, hash(i, 4) % 90000 AS income,
        {pick(5, "employed", "student", "retired")} AS employment""",
    "claims": f"""{PERSON}, {DATE} AS date, printf('C%09d', i) AS claim_id,
        {", ".join(f"{code(n)} AS diagnosis_{n}" for n in range(1, 6))}""",
}


def with_duckdb(connection: duckdb.DuckDBPyConnection, name: str) -> None:
    connection.execute("CREATE TABLE stored AS FROM read_csv(?)", [str(FOLDER / f"{name}.csv")])


def settings(name: str) -> str:
    reading = {"workspace": str(FOLDER), "dataset": "simulated", "input": name, "sources": [f"{name}.csv"]}
    reading |= {"erased": {}}
    return json.dumps(reading | {"instruments": built_in(), "hashes": file_hashes(reading)})


def with_caseness(connection: duckdb.DuckDBPyConnection, name: str) -> None:
    """As the input model does it."""
    for query in read(connection, settings(name), name):
        connection.execute(f"CREATE VIEW stored AS {query.sql('duckdb')}")


def timed(load: Callable[[duckdb.DuckDBPyConnection, str], None], name: str) -> tuple[float, float]:
    """Wall and CPU seconds, under the memory limit that a run would have."""
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        connection = duckdb.connect(
            Path(folder) / "warehouse.duckdb",
            config={**OFFLINE, "memory_limit": "500MiB", "storage_compatibility_version": "latest"},
        )
        connection.execute("SET enable_progress_bar = false; SET max_vacuum_tasks = 0")
        wall, cpu = time.perf_counter(), time.process_time()
        load(connection, name)
        connection.execute("CHECKPOINT")
        seconds = time.perf_counter() - wall, time.process_time() - cpu
        assert connection.execute("SELECT count(*) FROM stored").fetchall()[0][0] >= ROW_COUNTS.get(name, ROWS)
        connection.close()
    return seconds


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[1:] or FILES:
        if not (path := FOLDER / f"{name}.csv").exists():
            connect().execute(
                f"COPY (SELECT {FILES[name]} FROM range({ROW_COUNTS.get(name, ROWS)}) AS rows(i)) TO '{path}'"
            )
        started = time.perf_counter()
        settings(name)
        print(f"{name}: {path.stat().st_size / 1e6:,.0f} MB, hashed in {time.perf_counter() - started:.1f} s")
        for clock, theirs, ours in zip(
            ("wall", "CPU"), timed(with_duckdb, name), timed(with_caseness, name), strict=True
        ):
            print(f"  {clock}: read_csv {theirs:.1f} s, caseness {ours:.1f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
