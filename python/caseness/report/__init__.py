"""The pages that people read, made from the published tables alone."""

from caseness.report.page import write_report

__all__ = ["write_report"]
