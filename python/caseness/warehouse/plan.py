"""`caseness plan`: what a run would rebuild and why, and with an environment, what it would change."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from caseness.errors import UserError
from caseness.ledger.releases import changes
from caseness.ledger.restored import find_missing_records
from caseness.progress import show_progress
from caseness.warehouse import housekeeping
from caseness.warehouse.record import Run
from caseness.warehouse.variables import project_variables
from caseness.workspace.lines import with_line_numbers
from caseness.workspace.paths import Workspace
from caseness.workspace.settings import load_settings

Variables = dict[str, Any]


def plan(path: Path, environment: str | None, quiet: bool = False) -> None:
    if environment is not None and (environment == "prod" or not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", environment)):
        raise UserError("`--env` takes a short name of a-z, 0-9 and _ that starts with a letter, other than `prod`.")
    workspace = Workspace.at(path)
    settings = load_settings(workspace)
    with housekeeping.exclusively(workspace), with_line_numbers(workspace), show_progress(quiet):
        housekeeping.verify_ledger_if_changed(workspace)
        if environment and find_missing_records(workspace).erasures:
            raise UserError(f"{workspace.ledger} lacks erasures that were published. Run `caseness run` first.")
        variables = project_variables(workspace, settings, is_preview=environment is not None)
        if housekeeping.is_unchanged(workspace, variables) and environment is None:
            print("Nothing has changed, so a run would rebuild nothing.")
            return
        print("\n".join(_reasons(housekeeping.last_run(workspace).get("variables"), variables)), flush=True)
        if environment is None:
            print("\n".join(_rebuilds(workspace, variables)))
        else:
            from caseness.warehouse.preview import preview

            print("\n".join(preview(workspace, variables, environment)))


def _reasons(old: Variables | None, new: Variables) -> Iterator[str]:
    if old is None:
        yield "There is no earlier build here, so everything is new."
        return
    yield "Since the last run:"
    before, after = (
        {(r["dataset"], file): digest for r in variables["readings"] for file, digest in r["hashes"].items()}
        for variables in (old, new)
    )
    for place in sorted({place for place, _ in before.items() ^ after.items()}):
        yield f"  {place[1]} {'is new' if place not in before else 'has changed' if place in after else 'is gone'}"
    forward = {key: (was, now) for key, was, now in changes(old["settings"], new["settings"])}
    backward = {key: (was, now) for key, now, was in changes(new["settings"], old["settings"])}
    for key, (was, now) in (forward | backward).items():
        is_whole = isinstance(was, dict) or isinstance(now, dict)
        yield f"  {key} " + (("is new" if was is None else "is gone") if is_whole else f"was {was}, and is now {now}")
    for name, words in (
        ("code", "the code or the workspace's own models have changed"),
        ("erasures", "someone was erased"),
    ):
        if old["hashes"][name] != new["hashes"][name]:
            yield f"  {words}"
    if old["workspace"] != new["workspace"]:
        yield "  the workspace has moved"
    if old["hashes"] == new["hashes"]:
        yield "  the files, settings and code are the same"


def _rebuilds(workspace: Workspace, variables: Variables) -> Iterator[str]:
    from caseness.warehouse.project import PLAN, loaded_project

    with loaded_project(workspace, variables, Run()) as context:
        missing = context.plan_builder("prod", **PLAN).build().missing_intervals  # type: ignore[arg-type]
    names = sorted(item.snapshot_id.name.replace('"', "").split(".")[-2:] for item in missing)
    yield f"A run would rebuild {len(names)} models, and publish."
    for schema, count in Counter(name[0] for name in names).items():
        tables = [name[-1] for name in names if name[0] == schema]
        yield f"  {schema}: {', '.join(tables[:8])}" + (f" and {count - 8} more" if count > 8 else "")
    for study in variables["studies"]:
        if [f"study_{study['study']}", "fit"] not in names:
            continue
        if study["frozen"]:
            yield f"{study['study']} would only be scored, under release `{study['release']}`."
        else:
            freezing = f", and frozen as `{study['release']}`" if study["release"] else ""
            yield f"{study['study']} would be fitted (unless an identical fit is cached){freezing}."
