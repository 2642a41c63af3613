"""Reads a dataset's files on the warehouse's own connection."""

import json
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb
from sqlglot import exp

from caseness import resources
from caseness.erased_ids import Erased
from caseness.errors import UserError
from caseness.fingerprints import file_hash, short_hash
from caseness.progress import track_step
from caseness.sources.files import source_files
from caseness.sources.inputs import read_input
from caseness.sources.tables import Reader
from caseness.steps.caches import smaller_cache
from caseness.workspace.datasets import Source
from caseness.workspace.instruments import Instrument
from caseness.workspace.paths import Workspace


def _sources(reading: dict[str, Any]) -> list[Source]:
    return [Source.model_validate(source) for source in reading["sources"]]


@lru_cache(maxsize=4096)
def _hash(path: Path, state: tuple[int, ...]) -> str:
    """Hashing gigabytes of claims takes as long as reading them, so it is done again only if the file was touched."""
    return file_hash(path)


def _current_hash(path: Path) -> str:
    status = path.stat()
    return _hash(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def list_files(reading: dict[str, Any]) -> list[str]:
    root = Path(reading["workspace"])
    return list(dict.fromkeys(name for source in _sources(reading) for name in source_files(root, source)))


def file_hashes(reading: dict[str, Any]) -> dict[str, str]:
    """Return each file's SHA-256, under its name as the readers give it: without an erased person's id."""
    names, erased, hashes = list_files(reading), Erased(**reading["erased"] or {}), dict[str, str]()
    with ThreadPoolExecutor(resources.current().cores) as pool:
        digests = pool.map(_current_hash, [Path(reading["workspace"], name) for name in names])
        for name, digest in zip(names, digests, strict=True):
            label = erased.redact_file_name(name, keeps_order=True)
            hashes[label] = short_hash([hashes[label], digest]) if label in hashes else digest
    return hashes


def schema_for(table: str) -> str:
    return f"stored_{table}"


def read(connection: duckdb.DuckDBPyConnection, settings: str, table: str) -> Iterator[exp.Query]:
    """Stores the rows in a schema that goes with this version of the model's table."""
    reading, schema = json.loads(settings), schema_for(table)
    workspace = Workspace.at(reading["workspace"])
    instruments = {name: Instrument.model_validate(fields) for name, fields in reading["instruments"].items()}
    erased = Erased(**reading["erased"] or {})
    step = track_step(f"Reading {reading['input']} of {reading['dataset']}") if reading["sources"] else nullcontext()
    connection.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}")
    try:
        with (
            step,
            tempfile.TemporaryDirectory(dir=workspace.private("scratch")) as scratch,
            smaller_cache(connection, 0.6),
        ):
            reader = Reader(
                connection,
                workspace.root,
                Path(scratch),
                erased,
                schema=schema,
                has_enrollment=reading.get("has_enrollment", False),
            )
            query = read_input(reader, reading["dataset"], reading["input"], _sources(reading), instruments)
        # Rows stored under the hash of other contents would be reused for those contents.
        if changed := sorted(file_hashes(reading).items() ^ reading["hashes"].items()):
            raise UserError(f"{changed[0][0]} changed while it was being read. Run again once it is complete.")
    except UserError:
        connection.execute(f"DROP SCHEMA {schema} CASCADE")
        raise
    # An episodes file can be very wide, and its view would be slow to plan each time.
    kind = "TABLE" if reading["input"] == "episodes" else "VIEW"
    # Behind a name, the query's text never passes through SQLMesh.
    connection.execute(f"CREATE {kind} {schema}.result AS {query}")
    yield exp.select("*").from_(f"{schema}.result")
