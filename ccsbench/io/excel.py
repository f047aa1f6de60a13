"""Reading of Excel and OpenDocument workbooks as rows of text cells."""

import logging
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO

from ccsbench.errors import InputError
from ccsbench.io.delimited import Row, open_archive
from ccsbench.io.ods_limits import validate_ods_size

logger = logging.getLogger(__name__)

MAX_SHEET_AREA = 20_000_000  # rows times columns, since the reader holds the empty cells too
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_ODS_CONTENT = re.compile(r"(?i)content\.xml")
_DECLARED_END = re.compile(rb'<dimension ref="[A-Z0-9]+:([A-Z]+)([0-9]+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^>/]*>')


def read_workbook_sheets(path: Path) -> dict[str, list[Row]]:
    """Return the rows of each visible sheet that is not empty, by sheet name."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(path):
            _validate_workbook_size(path)
        with CalamineWorkbook.from_path(path) as workbook:
            names = [
                sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            ]
            for name in workbook.sheet_names:
                if name not in names:
                    logger.warning("%s, sheet %s is not read: it is hidden.", path, name)
            sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            return {
                sheet.name: list(map(_convert_to_text_row, sheet.iter_rows()))
                for sheet in sheets
                if sheet.height
            }
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a readable workbook: {error}.") from None


def _convert_to_text_row(values: list) -> Row:
    if values.count("") == len(values):
        return []
    return [
        str(int(value)) if isinstance(value, float) and value.is_integer() else str(value) for value in values
    ]


def _validate_workbook_size(path: Path) -> None:
    with open_archive(path) as archive:
        for name in filter(_SHEET.fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                _validate_sheet_area(sheet, path)
        for name in filter(_ODS_CONTENT.fullmatch, archive.namelist()):
            with archive.open(name) as content:
                validate_ods_size(content, path, MAX_SHEET_AREA)


def _validate_sheet_area(sheet: IO[bytes], path: Path) -> None:
    head = sheet.read(4096)
    declared = _DECLARED_END.search(head)
    if declared and _compute_area(*declared.groups()) <= MAX_SHEET_AREA:
        return
    # The declared range also covers cells that are only formatted, and those use no memory.
    column, row = b"A", 1
    for cell in _FILLED_CELL.finditer(head + sheet.read()):
        row = max(row, int(cell[2]))
        column = max(column, cell[1], key=lambda letters: (len(letters), letters))
        if _compute_area(column, row) > MAX_SHEET_AREA:
            raise InputError(
                f"{path} has cells out to column {column.decode()} and row {row:,}, which span "
                f"over {MAX_SHEET_AREA:,} cells. Delete any stray cell, or save the table as CSV."
            )


def _compute_area(column: bytes, row: bytes | int) -> int:
    return int(row) * sum((letter - 64) * 26**exponent for exponent, letter in enumerate(reversed(column)))
