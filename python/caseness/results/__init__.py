"""The small-cell rules that the report and the export share."""
