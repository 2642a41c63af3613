"""Excel and OpenDocument workbooks."""

from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from caseness.errors import UserError, format_cell, suggestion
from caseness.sources.containers.delimited import HEADER_SEARCH_LINES, open_rows
from caseness.sources.containers.merged_cells import fill_merged_rows, find_ods_ranges
from caseness.sources.containers.opening import Opening
from caseness.sources.names import same_names, squashed
from caseness.sources.raw import RawTable

Rows = list[list[object]]


def sheets(opening: Opening) -> dict[str, Rows]:
    """The sheet that the source names, or else every visible one that is not empty."""
    try:
        with CalamineWorkbook.from_path(opening.path) as workbook:
            if opening.sheet is None:
                names = [
                    sheet.name
                    for sheet in workbook.sheets_metadata
                    if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
                ]
            elif not (names := same_names(opening.sheet, workbook.sheet_names)):
                hint = suggestion(opening.sheet, workbook.sheet_names)
                raise UserError(f"{opening.file} has no sheet `{opening.sheet}`. {hint}")
            found = {name: _read_rows(opening, workbook, name) for name in names}
    except CalamineError as error:
        raise UserError(
            f"{opening.file} cannot be read as a workbook: {format_cell(error)}. Remove any password, or save it "
            "again as .xlsx."
        ) from None
    return {name: rows for name, rows in found.items() if rows}


def _read_rows(opening: Opening, workbook: CalamineWorkbook, name: str) -> Rows:
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merged_ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        merged_ranges = list(find_ods_ranges(opening.path, name))
    rows: Rows = [list(row) for row in sheet.to_python()]
    fill_merged_rows(rows, merged_ranges, sheet.start or (0, 0))
    return rows


def open_spreadsheet(opening: Opening) -> RawTable:
    """Without `sheet`, takes the only one with any of the expected columns, so that notes can sit beside it."""
    found, wanted = sheets(opening), {squashed(name) for name in opening.expected} - {""}
    matches = {
        name: max(len(wanted & {squashed(str(cell)) for cell in row}) for row in rows[:HEADER_SEARCH_LINES])
        for name, rows in found.items()
    }
    likely = [name for name, count in matches.items() if count >= min(2, max(matches.values()))]
    if len(likely) > 1:
        raise UserError(
            f"{opening.file} has several sheets that could be meant: {', '.join(likely)}. Say which with the "
            "source's `sheet`. To read more than one, give each its own source."
        )
    return open_rows(opening, found[likely[0]] if likely else [])
