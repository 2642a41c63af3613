"""Keeps `.caseness/` sound and small: one command at a time, no half-built warehouse, nothing left over."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import duckdb
from filelock import FileLock, Timeout

from caseness import resources
from caseness.errors import UserError
from caseness.fingerprints import file_hash
from caseness.ledger.file import verify_ledger
from caseness.workspace.paths import Workspace

LOCK = "run.lock"
KERNEL_CACHE_DIRECTORY = "kernels"


@contextmanager
def exclusively(workspace: Workspace) -> Iterator[None]:
    """The operating system holds the lock, so a killed run leaves none behind."""
    try:
        lock = FileLock(workspace.private() / LOCK).acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another run is under way in {workspace.root}. Wait for it to finish.") from None
    except PermissionError:
        raise UserError(f"{workspace.root} cannot be written to. Results go beside caseness.yaml.") from None
    with lock:
        remove(workspace.private("scratch"))
        resources.current().kernel_cache_directory = str(workspace.private() / KERNEL_CACHE_DIRECTORY)
        try:
            yield
        finally:
            resources.current().kernel_cache_directory = None
            remove(workspace.private("scratch"))


def remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def clear(workspace: Workspace, keeping: tuple[str, ...] = ()) -> None:
    kept_names = (LOCK, KERNEL_CACHE_DIRECTORY, "schema.json", *keeping)
    remove(*(path for path in workspace.private().iterdir() if path.name not in kept_names))


def _read(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError, ValueError:
        return {}


@contextmanager
def sound_warehouse(workspace: Workspace, variables: dict[str, Any]) -> Iterator[None]:
    """Starts again if the last build was cut short, someone has since been erased, or the libraries have changed."""
    seal = workspace.private() / "seal.json"
    erasures, libraries = variables["hashes"]["erasures"], [version("sqlmesh"), version("duckdb")]
    whole = {"erasures": erasures, "libraries": libraries, "is_whole": True}
    if (found := _read(seal)) != whole:
        clear(workspace, keeping=("fits",) if found.get("erasures") == erasures else ())
    seal.write_text(json.dumps({**whole, "is_whole": False}))
    try:
        yield
    except UserError, duckdb.OutOfMemoryException:  # after these, what was built is still good
        seal.write_text(json.dumps(whole))
        raise
    seal.write_text(json.dumps(whole))


def drop_unused_fits(workspace: Workspace, used: set[str]) -> None:
    remove(
        *(path for path in workspace.private("fits").iterdir() if path.name.removesuffix(".safetensors") not in used)
    )


def _outputs(workspace: Workspace) -> list[str | None]:
    return [file_hash(path) if path.exists() else None for path in (workspace.ledger, workspace.published)]


def verify_ledger_if_changed(workspace: Workspace) -> None:
    """Raise `UserError` if the ledger is damaged. The bytes that the last run wrote need no check."""
    if workspace.ledger.exists() and [file_hash(workspace.ledger)] != last_run(workspace).get("outputs", [])[:1]:
        verify_ledger(workspace)


def last_run(workspace: Workspace) -> dict[str, Any]:
    return _read(workspace.private() / "last_run.json")


def remember_run(workspace: Workspace, variables: dict[str, Any]) -> None:
    state = {"variables": variables, "outputs": _outputs(workspace)}
    (workspace.private() / "last_run.json").write_text(json.dumps(state))


def is_unchanged(workspace: Workspace, variables: dict[str, Any]) -> bool:
    """Whether the files, settings and code are the last run's, and what it wrote is untouched."""
    last = last_run(workspace)
    return bool(last) and last["variables"]["hashes"] == variables["hashes"] and last["outputs"] == _outputs(workspace)
