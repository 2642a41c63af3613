"""DuckDB fills its memory limit with blocks that it may want again. Steps that need the room take it back."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import duckdb
import pyarrow as pa
from pydantic import ByteSize, TypeAdapter


@contextmanager
def smaller_cache(connection: duckdb.DuckDBPyConnection, share: float) -> Iterator[None]:
    [(shown,)] = connection.execute("SELECT current_setting('memory_limit')").fetchall()
    limit = TypeAdapter(ByteSize).validate_python(shown) + 2**10  # it is shown rounded down, and must not creep
    with suppress(duckdb.OutOfMemoryException):  # what is in use stays
        connection.execute(f"SET memory_limit = '{share * limit:.0f}B'")
    release_free_memory()
    try:
        yield
    finally:
        with suppress(duckdb.Error):  # after an error of its own, which says more
            connection.execute(f"SET memory_limit = '{limit}B'")
        release_free_memory()


def release_free_memory() -> None:
    """The system's pool is also NumPy's."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()
