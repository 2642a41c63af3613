"""Aggregate tables that may leave the building."""

from caseness.export.writing import write_export

__all__ = ["write_export"]
