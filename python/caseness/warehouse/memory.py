"""How much memory DuckDB is given. Left alone it keeps most of the machine's as a cache; past its limit it spills."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from caseness import resources
from caseness.steps.inputs import list_files

PER_THREAD = 150 * 2**20
PER_COLUMN = 2**19  # a table that is being written holds two blocks for each column
STEP = 560 * 2**20
INPUT_SHARE, MOST_FOR_INPUTS = 0.05, 1400 * 2**20


def limits(variables: dict[str, Any]) -> Iterator[dict[str, str]]:
    """Settings to try in turn, each with more memory. Some queries cannot spill."""
    own, root = resources.current(), Path(variables["workspace"])
    size = sum((root / file).stat().st_size for reading in variables["readings"] for file in list_files(reading))
    most = own.memory_for_duckdb or 0.8 * psutil.virtual_memory().total
    limit = min(max(PER_THREAD * (max(own.cores, 2) + 0.5), min(INPUT_SHARE * size, MOST_FOR_INPUTS)), most)
    limit = min(limit + PER_COLUMN * len(variables.get("characteristics", ())), most)
    threads = max(min(own.cores, int(limit / PER_THREAD)), 1)
    while True:
        yield {"memory_limit": f"{limit:.0f}B", "threads": str(threads)}
        if limit < most:
            limit = min(1.5 * limit + STEP, most)
        elif threads > 1:
            threads = 1
        else:
            return
