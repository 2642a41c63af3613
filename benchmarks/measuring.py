"""Times a command in a process of its own."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def usage_of(*arguments: object, **popen: object) -> Usage:
    """Runs Python with these arguments. A child's peak memory starts from its parent's, so keep the caller small."""
    started = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, arguments)], **popen)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return Usage(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def measured(name: str, *arguments: object, **popen: object) -> float:
    seconds, cpu, peak = usage_of(*arguments, **popen)
    print(f"{name}: {seconds:.2f} s, {cpu:.1f} s of CPU, peak memory {peak:,.0f} MB", flush=True)
    return seconds
