"""Reports a command's progress on standard error: as bars on a terminal, and as plain lines in a log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from caseness.errors import redact_cell_values

LOG_INTERVAL_SECONDS = 5

type ProgressCallback = Callable[[int, int], None]  # completed, total

log = logging.getLogger("caseness")


class TerminalHandler(logging.Handler):
    """Prints log records above a progress bar for each running step."""

    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        class VisibleCursorConsole(Console):
            """Never hides the cursor, which a killed process could not restore."""

            def show_cursor(self, show: bool = True) -> bool:
                return False

        super().__init__()
        self.bars = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[count]}", markup=False),
            progress.TimeElapsedColumn(),
            console=VisibleCursorConsole(file=sys.stderr),
            refresh_per_second=4,
            transient=True,
            redirect_stdout=_is_terminal(sys.stdout),  # prints above the bars, through standard error
        )

    def emit(self, record: logging.LogRecord) -> None:
        self.bars.console.out(self.format(record), highlight=False)

    @contextmanager
    def show_bar(self, description: str, unit: str) -> Iterator[ProgressCallback]:
        task_id = self.bars.add_task(description, total=None, count="")
        try:
            self.bars.start()
            yield lambda completed, total: self.bars.update(
                task_id, completed=completed, total=total, count=f"{completed} of {total} {unit}", refresh=True
            )
        finally:
            self.bars.remove_task(task_id)
            if not self.bars.tasks:  # between steps, a command may print to standard output
                self.bars.stop()


@contextmanager
def show_progress(quiet: bool) -> Iterator[None]:
    """Write the package's log records and running steps to standard error, or nothing if `quiet`.

    If `quiet`, error messages quote no cell values either.
    """
    handler: logging.Handler = logging.NullHandler()
    if not quiet:
        handler = TerminalHandler() if _is_terminal(sys.stderr) else logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with redact_cell_values(quiet):
            yield
    finally:
        log.removeHandler(handler)


@contextmanager
def track_step(description: str, unit: str = "") -> Iterator[ProgressCallback]:
    """Log `description`, and yield a callback that takes the completed and total number of `unit`, such as "fits"."""
    log.info("%s", description)
    if terminal := next((handler for handler in log.handlers if isinstance(handler, TerminalHandler)), None):
        with terminal.show_bar(description, unit) as report_progress:
            yield report_progress
    else:
        yield _create_count_logger(unit)


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def _create_count_logger(unit: str) -> ProgressCallback:
    """Return a callback that logs the final count, and earlier ones at most every `LOG_INTERVAL_SECONDS`."""
    last_logged_at = time.monotonic()

    def log_count(completed: int, total: int) -> None:
        nonlocal last_logged_at
        if completed == total or time.monotonic() - last_logged_at >= LOG_INTERVAL_SECONDS:
            last_logged_at = time.monotonic()
            log.info("  %d of %d %s", completed, total, unit)

    return log_count
