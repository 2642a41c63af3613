"""The entry point of the `caseness` process."""

import atexit
import os
import sys
from contextlib import suppress

from caseness import cli


def main() -> None:
    """Run the command line. After a success, exit once the libraries' exit handlers have run.

    That skips up to two seconds of garbage collection of SQLMesh's and PyTorch's objects. With `gc.freeze` instead,
    DuckDB aborts at exit, and triton prints each of its types as a leak.
    """
    has_succeeded = False

    @atexit.register  # before the libraries register theirs, so that it runs after them
    def exit_without_finalization() -> None:
        if has_succeeded:
            with suppress(OSError):  # finalization repeats the flush, and reports the error
                sys.stdout.flush()
                os._exit(0)

    try:
        cli.main()
    except SystemExit as error:
        has_succeeded = not error.code
        raise


if __name__ == "__main__":
    main()
