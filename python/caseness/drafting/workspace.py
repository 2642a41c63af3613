"""Gathers what the files give into datasets, and writes the draft."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from caseness.database import connect
from caseness.drafting.draft import DraftSource, Finding, Line, guess
from caseness.drafting.first_study import first_study
from caseness.drafting.recognition import CLAIMS_FAMILY, by_its_columns, header_of, known_layout
from caseness.drafting.samples import data_files, is_text, shortened
from caseness.errors import UserError
from caseness.sources.blame import blamed_on
from caseness.sources.containers.opening import Opening
from caseness.sources.names import snake_case
from caseness.workspace.datasets import INPUTS, known_codec
from caseness.workspace.instruments import Instrument, built_in_instruments
from caseness.workspace.paths import Workspace
from caseness.workspace.schema import settings_schema

SCHEMA = ".caseness/schema.json"
OPENING = f"""# yaml-language-server: $schema={SCHEMA}
# Drafted by `caseness init`. Check each line marked GUESS. A line marked DECIDE is off until you remove its first #.
"""
Instruments = dict[str, Instrument]


def write_draft(workspace: Workspace, encoding: str = "utf-8") -> str:
    """Returns the draft. An existing caseness.yaml is never touched."""
    if not workspace.root.is_dir():
        raise UserError(f"{workspace.root} is not a folder.")
    if workspace.settings.exists() or workspace.settings.is_symlink():
        raise UserError(f"{workspace.settings} exists already. Edit it, or move it away to get a new draft.")
    instruments = built_in_instruments()
    try:
        findings, unread = _look(workspace, known_codec(encoding), instruments)
    except (ValueError, PermissionError) as error:
        raise UserError(str(error)) from None
    groups = _grouped(findings)
    datasets = [group for group in groups if any(s.input != "episodes" for f in group for s in f.sources)]
    unread += [
        f"{f.sources[0].files[0]}: no scores or claims go with it." for g in groups if g not in datasets for f in g
    ]
    if not datasets:
        raise UserError("\n".join([f"No questionnaires or claims were recognised in {workspace.root}.", *unread[:20]]))
    draft = _written(workspace, _named(datasets), unread, instruments)
    (workspace.private().parent / SCHEMA).write_text(settings_schema(), encoding="utf-8")
    with workspace.settings.open("x", encoding="utf-8") as file:
        file.write(draft)
    return draft


def _look(workspace: Workspace, encoding: str, instruments: Instruments) -> tuple[list[Finding], list[str]]:
    """What the files give, and a sentence for each that gives nothing."""
    findings: list[Finding] = []
    unread = []
    tables: dict[tuple[str, ...], list[Opening]] = {}
    with connect() as connection, tempfile.TemporaryDirectory(dir=workspace.private("scratch")) as scratch:
        for file in data_files(workspace.root):
            opening = Opening(connection, file, workspace.root / file, Path(scratch), encoding=encoding)
            if not is_text(file):
                opening = replace(opening, encoding="utf-8")
            try:
                with blamed_on(file):
                    found = _look_at(opening, tables)
                findings += [found] if found else []
            except UserError as error:
                unread.append(str(error).replace("set the source's `encoding`", "give `init` its `--encoding`"))
        for heads in tables.values():
            files = [head.file for head in heads]
            try:
                with blamed_on(files[0]):
                    if not (found := by_its_columns(heads, instruments)):
                        raise UserError(f"{', '.join(files[:3])}: no columns were recognised.")
                findings.append(found)
            except UserError as error:
                unread.append(str(error))
    for source in [source for finding in findings for source in finding.sources]:
        if encoding != "utf-8" and is_text(source.files[0]):
            source.settings.insert(0, Line("encoding", encoding))
    return findings, unread


def _look_at(opening: Opening, tables: dict[tuple[str, ...], list[Opening]]) -> Finding | None:
    """A file of no known layout is put with the others that have its header."""
    try:
        head = shortened(opening)
    except UnicodeError:
        if found := known_layout(opening, None):
            return found
        raise
    found = known_layout(opening, head)
    if not found:
        tables.setdefault(tuple(header_of(head)), []).append(head)
    return found


def _grouped(findings: list[Finding]) -> list[list[Finding]]:
    """Files from different studies must not share a dataset, where id 1 of one would be id 1 of the other."""

    def has_claims(finding: Finding) -> bool:
        return any(source.input in ("claims", "enrollment") for source in finding.sources)

    def belong_together(one: Finding, other: Finding) -> bool:
        if CLAIMS_FAMILY in (one.family, other.family) and all(
            has_claims(f) or f.family == CLAIMS_FAMILY for f in (one, other)
        ):
            return True
        return one.family == other.family or 2 * len(one.ids & other.ids) > min(len(one.ids), len(other.ids)) > 0

    groups: list[list[Finding]] = []
    for finding in findings:
        joined = [group for group in groups if any(belong_together(finding, other) for other in group)]
        groups = [group for group in groups if group not in joined]
        groups.append([*(other for group in joined for other in group), finding])
    return groups


def _named(groups: list[list[Finding]]) -> dict[str, list[Finding]]:
    if len(groups) == 1:
        return {"data": groups[0]}
    names = [
        re.sub(r"^[^a-z]*|[^a-z0-9_]", "", snake_case(Path(g[0].sources[0].files[0]).stem))[:30].strip("_") or "data"
        for g in groups
    ]
    return {
        n if names.count(n) == 1 else f"{n}_{p}": group
        for p, (n, group) in enumerate(zip(names, groups, strict=True), 1)
    }


def _merged(sources: list[DraftSource]) -> list[DraftSource]:
    """Sources that differ only in their files become one."""
    merged: dict[tuple[tuple[Line, ...], ...], DraftSource] = {}
    for source in sources:
        same = merged.setdefault((tuple(source.settings), tuple(source.columns)), replace(source, files=[]))
        same.files += source.files
    return list(merged.values())


def _written(
    workspace: Workspace, datasets: dict[str, list[Finding]], unread: list[str], instruments: Instruments
) -> str:
    lines = [OPENING, "datasets:"]
    studies = []
    for name, findings in datasets.items():
        shared_ids = f"  # {guess('an id means the same person in each of these files')}" * (len(findings) > 1)
        lines.append(f"  {name}:{shared_ids}")
        for input_name in INPUTS:
            sources = _merged([s for finding in findings for s in finding.sources if s.input == input_name])
            lines += [f"    {input_name}:"] * bool(sources)
            lines += [line for source in sources for line in source.written(6)]
        study = first_study(workspace, name, findings, instruments)
        if isinstance(study, str):
            studies.append(f"  # None for `{name}`: {study}.")
        else:
            studies += [f"  {'first' if len(datasets) == 1 else name}:", *(line.written(4) for line in study)]
    notes = [f"# Not read: {''.join(c if c.isprintable() else ' ' for c in reason)}" for reason in unread]
    return "\n".join([*lines, "", "studies:", *studies, *([""] if notes else []), *notes, ""])
