"""Commands that start a workspace."""

from pathlib import Path

import click

import caseness
from caseness.cli import options
from caseness.progress import show_progress, track_step
from caseness.resources import bounded


@click.command()
@click.argument("folder", type=options.PATH, metavar="DIR")
@options.quiet
@options.jobs
@options.memory
def demo(folder: Path, quiet: bool, jobs: int | None, memory: str | None) -> None:
    """Write a simulated workspace to DIR, and run it."""
    from caseness.simulate.demo import write_demo

    with bounded(jobs, memory), show_progress(quiet), track_step(f"Simulating data in {folder}"):
        write_demo(folder)
    caseness.run(folder, quiet=quiet, jobs=jobs, memory=memory)


@click.command()
@click.option("--workspace", type=options.PATH, default=".", metavar="DIR", help="The folder with the data files.")
@click.option("--encoding", default="utf-8", show_default=True, metavar="CODEC", help="The text files' encoding.")
def init(workspace: Path, encoding: str) -> None:
    """Look at the files in the folder, and draft caseness.yaml."""
    from caseness.drafting.workspace import write_draft
    from caseness.workspace.paths import Workspace

    folder = Workspace.at(workspace)
    print(write_draft(folder, encoding))
    print(f"Wrote {folder.settings}\nCheck the lines marked GUESS and DECIDE, and then: caseness run")


@click.command()
def schema() -> None:
    """Print the JSON Schema of caseness.yaml, for an editor."""
    from caseness.workspace.schema import settings_schema

    print(settings_schema(), end="")
