"""The sheets of an Excel 97-2003 workbook (.xls), which xlrd reads."""

import io
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

import xlrd

from deltasync.records.workbook.cells import cell_text, serial_text
from deltasync.records.workbook.sheets import Merge, Sheet, SheetRow, by_first_row

_EPOCHS = (datetime(1899, 12, 30), datetime(1904, 1, 1))  # by the workbook's date mode


def sheets(body: bytes) -> list[Sheet]:
    book = xlrd.open_workbook(
        file_contents=body,
        formatting_info=True,
        ragged_rows=True,
        logfile=io.StringIO(),  # By default it prints warnings to standard output.
    )
    return [
        Sheet(sheet.name, not sheet.visibility, partial(_rows, book, sheet))
        for sheet in book.sheets()
    ]


def _rows(book: Any, sheet: Any) -> Iterator[SheetRow]:
    merges = by_first_row(
        Merge(range(top, bottom), range(left, right))
        for top, bottom, left, right in sheet.merged_cells
    )
    for position in range(sheet.nrows):
        cells = [_text(book, cell) for cell in sheet.row(position)]
        yield SheetRow(position, cells, merges.get(position, ()))


def _text(book: Any, cell: Any) -> str:
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code[cell.value])
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return cell_text(bool(cell.value))
    if cell.ctype not in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
        return cell_text(cell.value)
    known_format = book.format_map.get(book.xf_list[cell.xf_index].format_key)
    number_format = (known_format and known_format.format_str) or "General"
    if cell.ctype == xlrd.XL_CELL_DATE:
        return serial_text(cell.value, number_format, _EPOCHS[book.datemode])
    return cell_text(cell.value, number_format)
