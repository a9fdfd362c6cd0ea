"""The sheets of an Excel 97-2003 workbook (.xls), which xlrd reads."""

import io
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import Any

import xlrd

from deltasync.records.workbook.cells import CellValue, cell_text
from deltasync.records.workbook.sheets import Merge, Sheet, SheetRow, by_first_row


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
        return cell_text(_date_or_duration(cell.value, number_format, book.datemode))
    return cell_text(cell.value, number_format)


def _date_or_duration(days: float, number_format: str, date_mode: int) -> CellValue:
    counts_hours = "[h" in number_format.lower()
    if days < 1 or counts_hours:
        return timedelta(days)
    moment: CellValue = xlrd.xldate_as_datetime(days, date_mode)
    return moment
