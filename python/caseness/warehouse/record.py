"""What a run notes about itself, so that any figure can be traced. None of it is about a patient."""

import datetime
import json
import platform
import time
import uuid
from dataclasses import dataclass, field
from importlib.metadata import version

import duckdb

from caseness import resources

LIBRARIES = ("duckdb", "sqlmesh", "numpy", "pandas", "scipy", "scikit-learn", "statsmodels", "numba", "torch")


def utc_now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC).replace(tzinfo=None)


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}


@dataclass
class Run:
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    started_at: datetime.datetime = field(default_factory=utc_now)
    stages: dict[str, dict[str, float]] = field(default_factory=dict)
    _marked: float = field(default_factory=time.perf_counter)

    def mark(self, stage: str) -> None:
        """Charges the time since the last mark to this stage."""
        now, before = time.perf_counter(), self.stages.get(stage, {"seconds": 0, "peak_mb": 0})
        peak = max(before["peak_mb"], round(resources.current().take_peak() / 1e6))
        self.stages[stage] = {"seconds": round(before["seconds"] + now - self._marked, 3), "peak_mb": peak}
        self._marked = now

    def store(self, connection: duckdb.DuckDBPyConnection, hashes: dict[str, str], inputs: str, models: str) -> None:
        libraries = library_versions()
        times = [self.run_id, self.started_at, utc_now(), version("caseness")]
        connection.execute(
            "INSERT INTO ledger.main.runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [*times, hashes["settings"], hashes["code"], inputs, models, *map(json.dumps, (libraries, self.stages))],
        )


def models_served(connection: duckdb.DuckDBPyConnection) -> str:
    studies = connection.execute("SELECT study, model_version, release FROM draft.main.studies").fetchall()
    return json.dumps({study: {"model_version": model, "release": release} for study, model, release in studies})
