"""How much of each method runs as tasks, what a cluster would be sent, and what that predicts on 32 cores.

Each study runs at the paper's size with `--jobs 1`, so that each task is timed alone. Name methods to run only those.
"""

import pickle
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import cloudpickle
from measuring import usage_of
from sized_studies import METHODS, folder_of, write_workspace

import caseness
from caseness.methods.parallel import running_tasks_with, single_threaded_libraries

CORES = 32


@dataclass
class Meter:
    """Runs tasks in turn. `saved` is how much sooner they would have ended with a core for each."""

    work: float = 0
    saved: float = 0
    pickling: float = 0
    depth: int = 0
    sent: list[int] = field(default_factory=list)
    copied: int = 0
    returned: list[int] = field(default_factory=list)

    def now(self) -> float:
        return time.perf_counter() - self.pickling

    def size(self, dumps: Callable[[object], bytes], value: object) -> int:
        started = time.perf_counter()
        size = len(dumps(value))
        self.pickling += time.perf_counter() - started
        return size

    def __call__(self, function: Callable, tasks: list) -> Iterator:
        self.sent.append(self.size(cloudpickle.dumps, (function, tasks)))
        self.copied += self.sent[-1] * (1 + min(len(tasks), CORES))  # to the scheduler, and each worker with a task
        started, saved, longest, results = self.now(), self.saved, 0.0, []
        self.depth += 1
        for task in tasks:
            before = self.now() - self.saved
            with single_threaded_libraries():
                results.append(function(task))
            longest = max(longest, self.now() - self.saved - before)
            self.returned.append(self.size(pickle.dumps, results[-1]))
        self.depth -= 1
        self.saved = saved + self.now() - started - longest
        self.work += (self.now() - started) * (self.depth == 0)
        return iter(results)


def measure(method: str) -> None:
    folder, meter = folder_of(method, "paper"), Meter()
    shutil.rmtree(folder / ".caseness", ignore_errors=True)
    started = meter.now()
    with running_tasks_with(meter):
        caseness.run(folder, quiet=True, jobs=1)
    whole = meter.now() - started
    # Brent's bound: the longest chain of tasks, and the rest shared evenly. Sending and scheduling cost nothing here.
    gain = meter.saved * (1 - 1 / CORES)
    tasks = len(meter.returned)
    print(
        f"| `{method}` | {whole:.0f} s | {meter.work / whole:.0%} | {tasks:,} | {max(meter.sent) / 1e6:.1f} MB "
        f"| {meter.copied / tasks / 1e3:,.0f} kB | {sum(meter.returned) / tasks / 1e3:,.0f} kB "
        f"| {meter.work / (meter.work - gain):.1f} | {whole / (whole - gain):.1f} |",
        end=" ",
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["one"]:
        measure(sys.argv[2])
    elif sys.argv[1:2] == ["simulate"]:
        write_workspace(sys.argv[2], "paper", "cross_validated")
    else:
        print("Method, one core, share in tasks, tasks, largest send, sent and returned per task,", end=" ")
        print(f"speed-up of the fit and of the run on {CORES} cores, CPU over wall time", flush=True)
        for method in sys.argv[1:] or METHODS:
            usage_of(__file__, "simulate", method)
            usage = usage_of(__file__, "one", method)
            print(f"{usage.cpu_seconds / usage.seconds:.2f} |", flush=True)
