"""Cells of a workbook that are merged over several rows."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
CellRange = tuple[tuple[int, int], tuple[int, int]]  # the first and last (row, column), from zero


def fill_merged_rows(rows: list[list[object]], ranges: list[CellRange], origin: tuple[int, int]) -> None:
    """Copy each merged cell's value into the rows below it. `origin` is the sheet position of `rows[0][0]`."""
    for (first_row, first_column), (last_row, _) in ranges:
        top, column = first_row - origin[0], first_column - origin[1]
        if 0 <= top < len(rows) and 0 <= column < len(rows[top]):
            for row in rows[top + 1 : last_row - origin[0] + 1]:
                row[column] = rows[top][column]


def find_ods_ranges(path: Path, sheet_name: str) -> Iterator[CellRange]:
    """calamine does not report an OpenDocument file's merged cells."""
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
    if b"number-rows-spanned" not in content:
        return
    for sheet in ElementTree.fromstring(content).iter(f"{TABLE}table"):
        row_index = 0
        for row in sheet.iter(f"{TABLE}table-row") if sheet.get(f"{TABLE}name") == sheet_name else ():
            column_index = 0
            for cell in row:
                if (row_count := int(cell.get(f"{TABLE}number-rows-spanned", 1))) > 1:
                    yield (row_index, column_index), (row_index + row_count - 1, column_index)
                column_index += int(cell.get(f"{TABLE}number-columns-repeated", 1))
            row_index += int(row.get(f"{TABLE}number-rows-repeated", 1))
