import gzip
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import duckdb

import caseness
from caseness.database import OFFLINE
from caseness.warehouse.project_files import KINDS
from caseness.warehouse.published import connect_published

ROOT = Path(__file__).parents[1]


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        data = content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
        (folder / name).write_bytes(data)
    return folder


def built(folder, files=None):
    caseness.run(write(folder, files or {}), quiet=True)
    return folder


def clinic_copy(folder, **edits):
    """The example clinic, unbuilt. Each edit adds a key to its study."""
    shutil.copytree(ROOT / "examples/clinic", folder, ignore=shutil.ignore_patterns(".caseness", "*.duckdb", "*.html"))
    with (folder / "caseness.yaml").open("a") as settings:
        settings.writelines(f"    {key}: {text}\n" for key, text in edits.items())
    return folder


def copy_product(directory):
    """Copy the package and its SQLMesh project to `directory`, without bytecode or compiled kernels, and return it."""
    for name in ("python", *KINDS):
        shutil.copytree(ROOT / name, directory / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "config.yaml", directory)
    return directory


def edited(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def rows(folder, query):
    with connect_published(folder) as connection:
        return connection.execute(query).fetchall()


def value(folder, query):
    [(only,)] = rows(folder, query)
    return only


def frame(folder, query):
    with connect_published(folder) as connection:
        return connection.execute(query).df()


def command(*arguments, cwd=None, env=None):
    return subprocess.run(
        [sys.executable, "-m", "caseness", *map(str, arguments)], capture_output=True, text=True, cwd=cwd, env=env
    )


def find_files_containing(folder, text):
    def content(path):  # SQLMesh's caches are gzipped
        data = path.read_bytes()
        return gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data

    return {path.name for path in folder.rglob("*") if path.is_file() and text.encode() in content(path)}


def find_tables_containing(path, text):
    """Compression can hide text from a search of the bytes."""
    with duckdb.connect(path, read_only=True, config=OFFLINE) as connection:
        tables = connection.execute("SELECT schema_name, table_name FROM duckdb_tables()").fetchall()
        return [
            name
            for schema, name in tables
            if connection.execute(f'FROM "{schema}"."{name}" AS t WHERE contains(t::TEXT, ?)', [text]).fetchone()
        ]
