"""`caseness forget`: erases one person from what the product stored, and keeps them out of later runs."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import duckdb

from caseness.database import connect
from caseness.errors import UserError, suggestion
from caseness.ledger import erasures
from caseness.ledger.file import reading
from caseness.progress import show_progress
from caseness.sources.fields import clean_id
from caseness.sources.files import source_files
from caseness.sources.inputs import read_input
from caseness.sources.tables import Reader
from caseness.warehouse import housekeeping
from caseness.warehouse.erasure import erase_person
from caseness.warehouse.record import Run
from caseness.warehouse.run import build_and_publish
from caseness.workspace.checks import refuse_row_number_ids
from caseness.workspace.datasets import INPUTS, Source
from caseness.workspace.paths import Workspace
from caseness.workspace.settings import Settings, load_settings


def forget(path: Path, dataset: str, person_id: str, quiet: bool = False) -> None:
    workspace = Workspace.at(path)
    settings = load_settings(workspace)
    with housekeeping.exclusively(workspace), show_progress(quiet):
        housekeeping.verify_ledger_if_changed(workspace)
        with reading(workspace) as ledger:
            [(person_id,)] = ledger.execute(
                f"SELECT {clean_id('id')} FROM (SELECT trim(?) AS id)", [person_id]
            ).fetchall()
            stored = "SELECT dataset FROM ledger.main.issued UNION SELECT dataset FROM ledger.main.release_predictions"
            known = [*settings.datasets, *(name for (name,) in ledger.execute(stored).fetchall())]
            has_releases = bool(ledger.execute("SELECT 1 FROM ledger.main.releases").fetchone())
            trained = erasures.releases_trained_on(ledger, dataset, person_id)
        if dataset not in known:
            raise UserError(f"There is no dataset `{dataset}`. {suggestion(dataset, known)}")
        if not person_id:
            raise UserError("The person's id is empty.")
        refuse_row_number_ids(settings, dataset, "forget")
        # Redacting a fit needs the remaining people's values, which only the published file has.
        needs_second_pass = has_releases and not workspace.published.exists()
        rows = erase_person(workspace, settings, dataset, person_id)
        for line in _account(workspace, settings, dataset, person_id, rows, trained):
            print(line, flush=True)
        try:
            build_and_publish(workspace, settings, Run())
            if needs_second_pass:
                erase_person(workspace, settings, dataset, person_id)
                needs_second_pass = False
                build_and_publish(workspace, settings, Run())
        except UserError as error:
            if needs_second_pass:
                raise UserError(f"Frozen fits still hold the person's values. Fix this, and repeat: {error}") from None
            raise UserError(f"The person is erased, but the results could not be rebuilt. {error}") from None


def _account(
    workspace: Workspace, settings: Settings, dataset: str, person_id: str, rows: int, trained: list[tuple[str, str]]
) -> Iterator[str]:
    yield f"Erased {rows:,} stored rows. The person will be left out of `{dataset}` from now on."
    files = list(_files_naming(workspace, settings, dataset, person_id)) if dataset in settings.datasets else []
    if files:
        yield "These source files still name them. caseness never edits your files:"
        yield from (f"  {file}" for file in files)
    elif not rows:
        yield "No stored row or source file has this id. Check its spelling, and any leading zeros."
    if re.search(rf"(?<![^\W_]){re.escape(person_id)}(?![^\W_])", workspace.settings.read_text(encoding="utf-8-sig")):
        yield "caseness.yaml has that id too, and runs store the settings. If it is theirs, remove it and repeat this."
    if trained:
        yield "These releases were trained on them. To fit without them, give `release` a new name:"
        yield from (f"  {study}: {release}" for study, release in trained)
    yield "Backups, and any copy of the published file or of a caseload page, are yours to erase."


def _files_naming(workspace: Workspace, settings: Settings, dataset: str, person_id: str) -> Iterator[str]:
    for name in INPUTS:
        for source in getattr(settings.datasets[dataset], name):
            # Earlier extracts, and rows that are left out, name them just the same.
            whole = source.model_copy(update={"latest_only": False, "where": None})
            try:
                files = [] if whole.query else source_files(workspace.root, whole)
                for part in [whole.model_copy(update={"files": [file]}) for file in files] or [whole]:
                    yield from _naming(workspace, settings, name, part, person_id)
            except UserError:
                yield f"(perhaps a file under `{name}` that could not be found)"


def _naming(workspace: Workspace, settings: Settings, name: str, source: Source, person_id: str) -> list[str]:
    with tempfile.TemporaryDirectory(dir=workspace.private("scratch")) as scratch, connect(scratch) as connection:
        reader = Reader(connection, workspace.root, Path(scratch))
        try:
            query = f"FROM ({read_input(reader, '', name, [source], settings.instruments)}) WHERE person_id = ?"
            return source_files(workspace.root, source) if connection.execute(query, [person_id]).fetchone() else []
        except UserError, duckdb.Error:
            return [f"{file} (perhaps: it could not be read alone)" for file in source_files(workspace.root, source)]
