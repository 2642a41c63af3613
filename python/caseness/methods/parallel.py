"""Runs independent tasks, on this machine's cores or on a cluster.

Each task uses one thread and has its own seed, so results do not depend on where it ran. A task may start others.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from queue import SimpleQueue
from typing import Any

import pyarrow as pa
from threadpoolctl import ThreadpoolController

from caseness import resources

Runner = Callable[[Callable[[Any], Any], list[Any]], Iterator[Any]]

_thread = threading.local()


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes longer than many tasks do."""
    import scipy.linalg  # noqa: F401  (loads the BLAS that numba uses)

    return ThreadpoolController()


def single_threaded_libraries() -> AbstractContextManager[Any]:
    """It takes effect at once. Used as a context, it is undone at the end."""
    return _libraries().limit(limits=1, user_api="blas")


@contextmanager
def libraries_within_jobs() -> Iterator[None]:
    """For the work between tasks."""
    threads = pa.cpu_count()
    pa.set_cpu_count(resources.current().cores)
    try:
        with single_threaded_libraries():
            yield
    finally:
        pa.set_cpu_count(threads)


@contextmanager
def running_tasks_with(runner: Runner) -> Iterator[None]:
    previous, _thread.runner = getattr(_thread, "runner", None), runner
    try:
        yield
    finally:
        _thread.runner = previous


def in_parallel[T, R](function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    """Results come in order. The function, and all that it refers to, may be sent to another machine."""
    return (getattr(_thread, "runner", None) or on_cores)(function, list(tasks))


def on_cores[T, R](function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    """However deeply tasks nest, no more run at once than there are jobs: one that waits lends its core."""
    own, waiting = resources.current(), deque(tasks)
    if free_cores := getattr(_thread, "free_cores", None):
        free_cores.put(None)
        try:
            yield from _in_threads(function, waiting, free_cores)
        finally:
            free_cores.get()
        return
    while waiting:
        free_cores = SimpleQueue[None]()
        for _ in range(own.cores):
            free_cores.put(None)
        try:
            with single_threaded_libraries():
                for result in _in_threads(function, list(waiting), free_cores):
                    waiting.popleft()
                    yield result
        except resources.Interrupted:
            if own.cores == 1 or not waiting:
                raise
        if waiting:  # out here, the stopped tasks' rows are no longer held
            own.halve_jobs()


def _in_threads[T, R](function: Callable[[T], R], tasks: Iterable[T], free_cores: SimpleQueue[None]) -> Iterator[R]:
    own = resources.current()

    def run(task: T) -> R:
        _thread.free_cores = free_cores
        free_cores.get()
        try:
            with own.interruptible():
                return function(task)
        finally:
            free_cores.put(None)

    with ThreadPoolExecutor(own.cores) as pool:
        try:
            yield from pool.map(run, tasks)
        except KeyboardInterrupt:
            own.stop_tasks()
            raise
