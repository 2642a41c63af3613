"""File types. Each opens as a relation in which every column is text."""

from caseness.errors import UserError
from caseness.sources.containers import delimited, parquet, spreadsheet
from caseness.sources.containers.opening import Opening
from caseness.sources.raw import RawTable

OPENERS = {
    **dict.fromkeys((".parquet", ".pq"), parquet.open_parquet),
    **dict.fromkeys((".xls", ".xlsx", ".xlsm", ".xlsb", ".ods"), spreadsheet.open_spreadsheet),
}
NOT_TABLES = {
    **dict.fromkeys((".json", ".ndjson"), "For FHIR resources, set the source's `format: fhir`."),
    **dict.fromkeys((".zip", ".7z", ".tar"), "Unpack it, and name the files that it holds."),
}


def open_file(opening: Opening) -> RawTable:
    suffix = opening.path.suffix.lower()
    if suffix in NOT_TABLES:
        raise UserError(f"{opening.file} is not a table. {NOT_TABLES[suffix]}")
    return OPENERS.get(suffix, delimited.open_delimited)(opening)
