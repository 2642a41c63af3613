"""Parquet."""

from caseness.sources.containers.opening import Opening, path_literal
from caseness.sources.raw import RawTable, from_typed


def open_parquet(opening: Opening) -> RawTable:
    # An instant carries no zone of its own, and its date must not depend on this machine's.
    opening.connection.execute("SET TimeZone = 'UTC'")
    return from_typed(opening.connection, f"read_parquet({path_literal(opening.path)}, hive_partitioning = false)")
