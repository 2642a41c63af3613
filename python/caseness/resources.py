"""The cores, memory and cache directory that a run may use."""

import ctypes
import gc
import logging
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType

from caseness.errors import UserError

LEAST_MEMORY = 10**9
# Memory is read twenty times a second, and can grow in between.
SAMPLE_SECONDS, USABLE_SHARE = 0.05, 0.9
PYTHON_MEMORY = 500 * 2**20
DUCKDB_COUNTS = 0.6  # of what it uses
LOADERS = ("importlib._bootstrap", "numba.core.dispatcher")

log = logging.getLogger(__name__)


class Interrupted(BaseException):
    """Raised from outside a thread, wherever it has got to. No library may take it for an error of its own."""


@dataclass
class Resources:
    jobs: int | None = None  # None outside a run, for every core
    memory: int | None = None
    kernel_cache_directory: str | None = None  # set while a workspace is locked
    peak: int = 0
    is_over: bool = False  # no task may start
    _task_threads: set[int] = field(default_factory=set)
    _threads_to_stop: set[int] = field(default_factory=set)
    _caller_frames: set[FrameType] = field(default_factory=set)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def cores(self) -> int:
        from joblib import cpu_count  # which allows for a container's quota

        return self.jobs or cpu_count()

    @property
    def memory_for_duckdb(self) -> float | None:
        return self.memory and DUCKDB_COUNTS * (self.memory - PYTHON_MEMORY)

    def take_peak(self) -> int:
        """The most bytes in use since the last call."""
        peak, self.peak = max(self.peak, bytes_in_use()), 0
        return peak

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        try:
            with self._lock:
                if self.is_over:
                    raise Interrupted
                self._task_threads.add(threading.get_ident())
            yield
        finally:
            with self._lock:
                self._task_threads.discard(threading.get_ident())
                self._threads_to_stop.discard(threading.get_ident())

    def stop_tasks(self, *other_threads: int) -> None:
        with self._lock:
            self.is_over = True
            self._threads_to_stop |= {*self._task_threads, *other_threads}
            self._task_threads.clear()
        self.interrupt()

    def interrupt(self) -> None:
        """A thread that is importing or compiling is left for the next call. Half a library would crash the retry."""
        with self._lock:
            for thread in [thread for thread in self._threads_to_stop if not self._is_loading_code(thread)]:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Interrupted))
                self._threads_to_stop.remove(thread)

    def _is_loading_code(self, thread: int) -> bool:
        own = _frames(sys._current_frames()[thread]) - self._caller_frames
        return any(frame.f_globals.get("__name__") in LOADERS for frame in own)

    def lift_memory_bound(self) -> None:
        """For last steps, which need no more memory and should not be cut short."""
        with self.interruptible():
            self.memory = None

    def halve_jobs(self) -> None:
        """Tasks that run side by side each hold their own rows."""
        self.jobs = self.cores // 2
        log.info("Memory ran short. Going on with --jobs %d", self.jobs)
        gc.collect()
        self._threads_to_stop.clear()
        self.is_over = False


_current = Resources()


def current() -> Resources:
    return _current


def _frames(innermost: FrameType) -> set[FrameType]:
    return {frame for frame, _ in traceback.walk_stack(innermost)}


def bytes_in_use() -> int:
    import psutil

    return psutil.Process().memory_info().rss


def _size(memory: str | int) -> int:
    from pydantic import ByteSize, TypeAdapter

    try:
        size = TypeAdapter(ByteSize).validate_python(memory)
    except ValueError:
        size = ByteSize(0)
    if size < LEAST_MEMORY:
        raise UserError(f"`--memory` takes a size of 1GB or more, such as 4GB, and was given `{memory}`.")
    return int(size)


@contextmanager
def bounded(jobs: int | None = None, memory: str | int | None = None) -> Iterator[Resources]:
    """Watches this process's memory, and stops the work before it passes the bound."""
    global _current
    if jobs is not None and jobs < 1:
        raise UserError(f"`--jobs` takes a number of cores, from 1, and was given `{jobs}`.")
    cores = Resources().cores
    own = Resources(min(jobs or cores, cores), None if memory is None else _size(memory))
    own._caller_frames = _frames(sys._getframe())  # the run may itself be part of an import
    is_done, caller = threading.Event(), threading.get_ident()

    def watch() -> None:
        while not is_done.wait(SAMPLE_SECONDS):
            own.peak = max(own.peak, used := bytes_in_use())
            if own.memory and used > USABLE_SHARE * own.memory and not own.is_over:
                own.stop_tasks(caller)
            own.interrupt()

    previous, _current, watcher = _current, own, threading.Thread(target=watch, daemon=True)
    try:
        try:
            watcher.start()
            yield own
        finally:
            is_done.set()
            watcher.join()
    except Interrupted, Exception:  # which is what a library may have made of the interruption
        if own.is_over:
            raise too_little_memory() from None
        raise
    finally:
        _current = previous


def too_little_memory() -> UserError:
    return UserError(
        f"The run needs more memory than `--memory` allows ({(_current.memory or 0) / 1e9:g}GB). Raise it."
    )
