"""The options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path, readable=False)

workspace = click.option("--workspace", type=PATH, default=".", metavar="DIR", help="The folder with caseness.yaml.")
quiet = click.option("--quiet", is_flag=True, help="Print nothing but errors.")
jobs = click.option("--jobs", type=int, metavar="N", help="Use at most this many cores. By default, all.")
memory = click.option("--memory", metavar="SIZE", help="Use at most this much memory, such as 4GB.")
