"""Keeps the caseload pages that were written from a workspace in step with its published tables."""

import json
import logging
from contextlib import suppress
from pathlib import Path

from caseness.errors import UserError
from caseness.report.caseload import render_caseload
from caseness.report.caseload_origin import read_page_options
from caseness.report.files import is_own_page, replacing
from caseness.warehouse.published import connect_published
from caseness.workspace.paths import Workspace

log = logging.getLogger(__name__)


def _find_pages(workspace: Workspace) -> list[Path]:
    """The pages in the workspace's directory, and those that `write_caseload` wrote elsewhere from its tables."""
    paths = {path.absolute() for path in workspace.root.glob("*.htm*")}
    with suppress(OSError):
        paths |= {Path(json.loads(line)) for line in workspace.caseload_index.read_text().splitlines()}
    pages = []
    for path in sorted(paths):
        with suppress(OSError):  # another account's page
            if is_own_page(path, "caseload"):
                options = read_page_options(path)
                # Elsewhere, another workspace may since have written a page of that name.
                if path.parent == workspace.root or (options and options.workspace == str(workspace.root)):
                    pages.append(path)
    return pages


def delete_caseload_pages(workspace: Workspace) -> None:
    for path in _find_pages(workspace):
        path.unlink()
    workspace.caseload_index.unlink(missing_ok=True)


def refresh_caseload_pages(workspace: Workspace) -> None:
    """Write each page again with its own options, or delete it if they are unknown or no longer apply."""
    pages = _find_pages(workspace)
    elsewhere = [json.dumps(str(path)) + "\n" for path in pages if path.parent != workspace.root]
    if workspace.caseload_index.exists():
        workspace.caseload_index.write_text("".join(elsewhere))
    for path in pages:
        try:
            if (options := read_page_options(path)) is None:
                raise UserError("It does not record its options.")
            with connect_published(workspace.root) as connection:
                page, _ = render_caseload(connection, options.where, options.study)
            with replacing(path, "caseload", is_private=True, keeps_permissions=True) as draft:
                draft.write_text(page, encoding="utf-8")
        except UserError:
            path.unlink()
            log.warning("Deleted %s, which could not be refreshed. `caseness caseload` writes it again.", path)
