"""Commands that build a workspace."""

import sys
import traceback
from pathlib import Path
from types import TracebackType

import click

import caseness
from caseness.cli import options
from caseness.resources import bounded


@click.command()
@options.workspace
@options.quiet
@options.jobs
@options.memory
@click.option("--scheduler", metavar="ADDRESS", help="Fit on this Dask cluster, which receives patient rows.")
@click.option("--accept-data-loss", is_flag=True, help="Publish although an input has lost rows since the last run.")
def run(
    workspace: Path, quiet: bool, jobs: int | None, memory: str | None, scheduler: str | None, accept_data_loss: bool
) -> None:
    """Build what has changed, and publish the results."""
    if quiet:
        sys.excepthook = print_traceback_without_values
    caseness.run(
        workspace, quiet=quiet, jobs=jobs, memory=memory, scheduler=scheduler, accept_data_loss=accept_data_loss
    )


def print_traceback_without_values(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    """Print an unexpected error without its message, in which a library may quote a cell's value."""
    lines = ["Traceback (most recent call last):\n", *traceback.format_tb(trace), *getattr(error, "__notes__", [])]
    print(f"{''.join(lines)}\n{kind.__name__}: run without --quiet to see its message.", file=sys.stderr)


@click.command()
@options.workspace
@click.option("--env", metavar="NAME", help="Build it beside production, and compare.")
@options.jobs
@options.memory
def plan(workspace: Path, env: str | None, jobs: int | None, memory: str | None) -> None:
    """Say what a run would rebuild, and why."""
    from caseness.warehouse.plan import plan

    with bounded(jobs, memory):
        plan(workspace, env)


@click.command()
@click.argument("dataset")
@click.argument("person_id")
@options.workspace
@options.jobs
@options.memory
def forget(dataset: str, person_id: str, workspace: Path, jobs: int | None, memory: str | None) -> None:
    """Erase one person, and keep them out of later runs."""
    from caseness.warehouse.forget import forget

    with bounded(jobs, memory):
        forget(workspace, dataset, person_id)
