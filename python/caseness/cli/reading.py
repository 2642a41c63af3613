"""Commands that read the published tables."""

from pathlib import Path

import click

from caseness.cli import options
from caseness.workspace.paths import Workspace, expanded


@click.command()
@click.argument("query")
@options.workspace
@click.option(
    "--format", "style", type=click.Choice(["table", "csv", "json"]), default="table", help="How to print it."
)
def sql(query: str, workspace: Path, style: str) -> None:
    """Query the published tables."""
    from caseness.warehouse.query import print_query

    print_query(workspace, query, style)


@click.command()
@options.workspace
def report(workspace: Path) -> None:
    """Write report.html again, from the published tables."""
    from caseness.report import write_report
    from caseness.report.files import replacing
    from caseness.warehouse.published import connect_published

    path = Workspace.at(workspace).report
    with connect_published(workspace) as connection, replacing(path, "report", is_private=False) as draft:
        write_report(connection, draft)
    print(f"Wrote {path}")


@click.command()
@options.workspace
@click.option(
    "--where", multiple=True, metavar="COLUMN=VALUE", help="Only episodes with this baseline value. Repeatable."
)
@click.option("--study", metavar="NAME", help="Only this forecast study.")
@click.option("--output", type=options.PATH, metavar="FILE", help="By default, caseload.html in the workspace.")
def caseload(workspace: Path, where: tuple[str, ...], study: str | None, output: Path | None) -> None:
    """Write a page of open clients, which names people.

    Recent self-harm answers come first, whatever the episode's state. Each run refreshes the page.
    """
    from caseness.report.caseload import write_caseload
    from caseness.warehouse.published import connect_published

    path = expanded(output) if output else Workspace.at(workspace).caseload
    with connect_published(workspace) as connection:
        episodes = write_caseload(connection, path, list(where), study)
    print(f"Wrote {path}. Open episodes: {episodes:,}. It names people, so only you can read it.")


@click.command()
@click.argument("folder", type=options.PATH, metavar="DIR")
@options.workspace
@click.option(
    "--disclosure",
    type=click.Choice(["cms", "nhs"]),
    default="cms",
    show_default=True,
    help="The rules for small cells.",
)
def export(folder: Path, workspace: Path, disclosure: str) -> None:
    """Write aggregate tables that may leave the building.

    They go in DIR, as CSV and Excel.
    """
    from caseness.export import write_export
    from caseness.warehouse.published import connect_published

    with connect_published(workspace) as connection:
        files = write_export(connection, folder, disclosure)
    print(f"Wrote {len(files)} files to {folder}, under the {disclosure} rules. about.csv describes them.")
