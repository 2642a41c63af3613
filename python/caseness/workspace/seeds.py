"""The seed files, for the code that needs them before the warehouse exists."""

import csv
from functools import cache

from caseness.fingerprints import short_hash
from caseness.workspace.paths import PROJECT


@cache
def seed(name: str) -> list[dict[str, str]]:
    with (PROJECT / "seeds" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def seeds_hash(*names: str) -> str:
    return short_hash([seed(name) for name in names])
