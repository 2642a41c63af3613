"""Writes the fixed list of tables as CSV files and one workbook."""

import hashlib
import io
import os
import tempfile
from pathlib import Path

import duckdb
import xlsxwriter

from caseness.errors import UserError, suggestion
from caseness.export import cohorts, findings
from caseness.export.curves import CURVES
from caseness.export.metrics import METRICS
from caseness.export.service import SERVICE_FIGURES
from caseness.export.sheets import Record, Source
from caseness.report.tables import Tables
from caseness.results.rules import RULES
from caseness.spreadsheet_text import write_csv
from caseness.workspace.paths import expanded

SHEETS = (
    *(cohorts.STUDIES, findings.CAUTIONS, cohorts.ATTRITION, cohorts.CHARACTERISTICS, METRICS, CURVES),
    *(findings.EFFECTS, cohorts.CASE_MIX, findings.EXPECTED_CURVES, SERVICE_FIGURES),
)
WORKBOOK, CHECKSUMS = "aggregates.xlsx", "caseness.sha256"
EXCEL_ROWS = 1_048_576


def write_export(
    connection: duckdb.DuckDBPyConnection, folder: str | os.PathLike[str], disclosure: str = "cms"
) -> list[Path]:
    """`connection` has the published tables in its default catalog. Gives the files written."""
    if disclosure not in RULES:
        raise UserError(f"There are no disclosure rules `{disclosure}`. {suggestion(disclosure, RULES)}")
    source = Source(Tables.current(connection), RULES[disclosure])
    tables = {"about": _about(source)} | {sheet.name: [sheet.columns, *sheet.records(source)] for sheet in SHEETS}
    files = {f"{name}.csv": _csv(records) for name, records in tables.items()} | {WORKBOOK: _workbook(tables)}
    folder = expanded(folder)
    try:
        _check_replaceable(folder, list(files))
        files[CHECKSUMS] = "".join(f"{_checksum(name, content)}\n" for name, content in files.items()).encode()
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as drafts:
            for name, content in files.items():
                Path(drafts, name).write_bytes(content)
            return [Path(drafts, name).replace(folder / name) for name in files]
    except OSError as error:
        raise UserError(f"The export cannot be written to {folder}: {error.strerror}.") from None


def _checksum(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {name}"


def _check_replaceable(folder: Path, names: list[str]) -> None:
    """Only an earlier export's files are replaced, and only if nobody has edited them."""
    record = folder / CHECKSUMS
    known = record.read_text(encoding="utf-8", errors="replace").splitlines() if record.is_file() else []
    for path in (folder / name for name in names):
        if os.path.lexists(path) and not (path.is_file() and _checksum(path.name, path.read_bytes()) in known):
            raise UserError(f"{path} is not an earlier export's, or has been edited. Move it, or name another folder.")


def _about(source: Source) -> list[Record]:
    run, tables = source.tables.last_run, source.tables
    return [
        ["topic", "detail"],
        ["disclosure", f"{source.rules.name}: {source.rules.description}"],
        ["hidden cells", "They are empty, in a row whose has_hidden is true. Empty never means zero."],
        [
            "limits",
            "The rules apply within this export. Two exports, or other figures on these people, can be subtracted.",
        ],
        ["protocol", "as_published follows a paper's design, flaws included. Its figures are for replication only."],
        *(["simulated", f"{name} is made up."] for name, dataset in tables.datasets.items() if dataset.is_simulated),
        *([["run", f"{run.finished_at:%Y-%m-%d %H:%M} UTC, by caseness {run.version}"]] if run else []),
        *([sheet.name, sheet.description] for sheet in SHEETS),
    ]


def _csv(records: list[Record]) -> bytes:
    text = io.StringIO()
    write_csv(text, records)
    return text.getvalue().encode()


def _workbook(tables: dict[str, list[Record]]) -> bytes:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as workbook:
        bold = workbook.add_format({"bold": True})
        for name, records in tables.items():
            if len(records) > EXCEL_ROWS:
                raise UserError(f"`{name}` has more rows than a worksheet holds. Use fewer `subgroups`, and run again.")
            sheet = workbook.add_worksheet(name)
            sheet.set_row(0, None, bold)
            sheet.freeze_panes(1, 0)
            for column, cells in enumerate(zip(*records, strict=True)):
                sheet.set_column(column, column, min(2 + max(len(str(cell)) for cell in cells[:200]), 100))
                for row, cell in enumerate(cells):
                    # `write` would take text such as =1+1 or {=A1} for a formula, and an address for a link.
                    write = sheet.write_string if isinstance(cell, str) else sheet.write
                    write(row, column, cell)
    return content.getvalue()
