"""Opens the ledger. It is never written in place: a run changes a copy, and swaps that in."""

import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from caseness.database import connect, explain
from caseness.errors import UserError
from caseness.quoting import literal
from caseness.workspace.paths import Workspace

FORMAT_VERSION = 1
SCHEMA = Path(__file__).with_name("schema.sql")


@contextmanager
def reading(workspace: Workspace) -> Iterator[duckdb.DuckDBPyConnection]:
    """Its tables are in the catalog `ledger`. Before the first run they are empty."""
    with connect() as connection:
        if not workspace.ledger.exists():
            _refuse_if_lost(connection, workspace)
            connection.execute("ATTACH ':memory:' AS ledger")
            _create(connection)
        else:
            _attach(connection, workspace.ledger)
        yield connection


def attach_draft(connection: duckdb.DuckDBPyConnection, workspace: Workspace, draft: Path) -> None:
    """Attaches a copy as `ledger`, or a new one."""
    is_new = not workspace.ledger.exists()
    if not is_new:
        shutil.copyfile(workspace.ledger, draft)
    # Small blocks, since most of its tables are short.
    connection.execute(f"ATTACH {literal(draft)} AS ledger {'(BLOCK_SIZE 16384)' if is_new else ''}")
    if is_new:
        _create(connection)


def _create(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute(SCHEMA.read_text(encoding="utf-8").replace("CREATE TABLE ", "CREATE TABLE ledger.main."))
    connection.execute("INSERT INTO ledger.main.ledger VALUES (?, ?)", [FORMAT_VERSION, secrets.token_hex(16)])


def verify_ledger(workspace: Workspace) -> None:
    """Read every column of every table, so that DuckDB checks each block's checksum. Raise `UserError` on damage."""
    with reading(workspace) as ledger:
        try:
            for table in re.findall(r"CREATE TABLE (\w+)", SCHEMA.read_text(encoding="utf-8")):
                ledger.execute(f"SELECT bit_xor(hash(COLUMNS(*))) FROM ledger.main.{table}").fetchall()
        except duckdb.Error as error:
            raise _build_damage_error(workspace.ledger, error) from None


def _build_damage_error(path: Path, error: Exception) -> UserError:
    return UserError(
        f"{path} cannot be read as a ledger, and has been left as it is. If another program has it open for "
        f"writing, close that; if it is damaged, restore it from a backup. {explain(error)}"
    )


def _attach(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    try:
        connection.execute(f"ATTACH {literal(path)} AS ledger (TYPE duckdb, READ_ONLY)")
        [(version,)] = connection.execute("SELECT format_version FROM ledger.main.ledger").fetchall()
    except (duckdb.Error, ValueError) as error:
        raise _build_damage_error(path, error) from None
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format {version}, from a newer caseness. This one reads format {FORMAT_VERSION}: upgrade it."
        )


def _refuse_if_lost(connection: duckdb.DuckDBPyConnection, workspace: Workspace) -> None:
    """Starting afresh would refit under a frozen name, drop the history, and bring erased people back."""
    if not workspace.published.exists():
        return
    try:
        connection.execute(f"ATTACH {literal(workspace.published)} AS published (TYPE duckdb, READ_ONLY)")
        counts = [f"(SELECT count(*) FROM published.{name})" for name in ("releases", "prediction_history", "erasures")]
        [(kept,)] = connection.execute(f"SELECT {' + '.join(counts)}").fetchall()
    except duckdb.Error:
        return
    if kept:
        raise UserError(
            f"{workspace.ledger} is missing, but {workspace.published.name} shows that it held releases, issued "
            f"predictions or erasures. Restore it from a backup. To start afresh without them, delete "
            f"{workspace.published.name} too."
        )
