"""Records which workspace and options a caseload page came from, so that a run can write it again."""

import html
import json
import logging
import re
from dataclasses import asdict, dataclass
from pathlib import Path

import duckdb

from caseness.workspace.paths import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PageOptions:
    workspace: str
    where: list[str]
    study: str | None

    def to_json(self) -> str:
        return json.dumps(asdict(self))


def read_page_options(path: Path) -> PageOptions | None:
    """Return the options that the page at `path` was written with, if it records them."""
    match = re.search(r'<header data-options="([^"]*)"', path.read_text(encoding="utf-8"))
    return PageOptions(**json.loads(html.unescape(match[1]))) if match else None


def get_workspace(connection: duckdb.DuckDBPyConnection) -> Workspace:
    [(root, published)] = connection.execute(
        """SELECT getvariable('caseness_workspace'), path
           FROM duckdb_databases() WHERE database_name = current_database()"""
    ).fetchall()
    return Workspace.at(root or Path(published or ".").parent)


def register_page(workspace: Workspace, path: Path) -> None:
    """Add `path` to the workspace's index of pages, unless it is in the workspace's directory."""
    if path.absolute().parent == workspace.root:
        return
    try:
        workspace.caseload_index.touch(0o600)
        with workspace.caseload_index.open("a") as index:
            print(json.dumps(str(path.absolute())), file=index)
    except OSError:
        log.warning("%s cannot be written, so no run will refresh %s.", workspace.caseload_index, path)
