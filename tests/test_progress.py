"""Progress on a terminal and in a log."""

import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from caseness import progress

PROGRESS_SCRIPT = """
from caseness.progress import show_progress, track_step
with show_progress(quiet={quiet}):
    with track_step("Fitting [/bold]", "fits") as report_progress:
        report_progress(1, 4)
        print("result")
        {last_statement}
"""
HIDE_CURSOR = "\x1b[?25l"


def run_on_terminal(quiet=False, last_statement="pass"):
    """Return what PROGRESS_SCRIPT writes to a pseudo-terminal on standard error, and to a pipe on standard output."""
    controller, terminal = os.openpty()
    arguments = [sys.executable, "-c", PROGRESS_SCRIPT.format(quiet=quiet, last_statement=last_statement)]
    environment = {"TERM": "xterm", "COLUMNS": "100", "PYTHONUTF8": "1"}
    with subprocess.Popen(arguments, env=environment, stdout=subprocess.PIPE, stderr=terminal, text=True) as process:
        os.close(terminal)
        terminal_output = b""
        with os.fdopen(controller, "rb", buffering=0) as file, suppress(OSError):  # Linux signals the end with EIO
            while chunk := file.read(4096):
                terminal_output += chunk
        return terminal_output.decode(), process.stdout.read()


def test_terminal_shows_a_bar_and_does_not_redirect_piped_stdout():
    terminal_output, output = run_on_terminal()
    assert re.search(r"Fitting \[/bold\] .*━.* 1 of 4 fits", terminal_output)
    assert output == "result\n"


def test_killed_process_leaves_the_cursor_visible():
    terminal_output, _ = run_on_terminal(last_statement="import signal; signal.raise_signal(signal.SIGTERM)")
    assert "1 of 4 fits" in terminal_output and HIDE_CURSOR not in terminal_output


def test_quiet_prints_nothing_on_a_terminal():
    assert run_on_terminal(quiet=True) == ("", "result\n")


def test_steps_run_with_standard_error_closed(monkeypatch, caplog):
    monkeypatch.setattr(sys, "stderr", None)
    with progress.show_progress(quiet=False), progress.track_step("Publishing"):
        assert caplog.messages == ["Publishing"]


@pytest.mark.parametrize(("interval_seconds", "expected_counts"), [(0, [1, 2, 3]), (3600, [3])])
def test_log_has_plain_lines_at_the_interval(capsys, monkeypatch, interval_seconds, expected_counts):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", interval_seconds)
    with progress.show_progress(quiet=False), progress.track_step("Fitting 100%", "fits") as report_progress:
        for completed in (1, 2, 3):
            report_progress(completed, 3)
    messages = [line.split(" ", 1)[1] for line in capsys.readouterr().err.splitlines()]
    assert messages == ["Fitting 100%", *(f"  {count} of 3 fits" for count in expected_counts)]
