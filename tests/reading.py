"""Reads files as a run would, without the warehouse around it."""

import tempfile
from pathlib import Path

from caseness.database import connect
from caseness.erased_ids import Erased
from caseness.sources.inputs import read_input
from caseness.sources.tables import Reader
from caseness.workspace.datasets import Source
from caseness.workspace.paths import Workspace
from caseness.workspace.settings import Settings, load_settings
from helpers import write

INSTRUMENTS = Settings.model_validate({"datasets": {"d": {"episodes": "x"}}}).instruments


def read_sources(folder, name, sources, select, only="problem IS NULL", erased=None, instruments=INSTRUMENTS):
    with connect() as connection, tempfile.TemporaryDirectory() as scratch:
        query = read_input(
            Reader(connection, folder, Path(scratch), erased or Erased()), "d", name, sources, instruments
        )
        return connection.execute(f"SELECT {select} FROM ({query}) WHERE {only} ORDER BY ALL").fetchall()


def read_files(folder, name, content, select, only="problem IS NULL", erased=None, **source):
    """`content` is one CSV file's, or a mapping of name to content. By default every one of them is read."""
    files = content if isinstance(content, dict) else {"a.csv": content}
    write(folder, files)
    return read_sources(folder, name, [Source.model_validate({"files": list(files), **source})], select, only, erased)


def read_workspace(folder, name, select, only="problem IS NULL"):
    """One input of the only dataset in the folder's caseness.yaml."""
    [dataset] = load_settings(Workspace.at(folder)).datasets.values()
    return read_sources(folder, name, getattr(dataset, name), select, only)
