"""The command line. Commands import what they need, so that `--help` and `sql` start quickly."""

import os
import sys

import click
import duckdb

from caseness.cli import reading, running, starting
from caseness.errors import UserError

app = click.Group(
    help="Validated forecasts of depression and anxiety treatment outcomes, as DuckDB tables.",
    commands=[
        *(starting.demo, starting.init, starting.schema),
        *(running.run, running.plan, running.forget),
        *(reading.sql, reading.report, reading.caseload, reading.export),
    ],
    context_settings={"max_content_width": 120},
)
click.version_option(package_name="caseness", message="%(prog)s %(version)s")(app)


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # otherwise it starts a busy thread on every core as it loads
    try:
        app(prog_name="caseness")
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except (OSError, duckdb.OperationalError, duckdb.FatalException) as error:  # the machine, such as a full disk
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
