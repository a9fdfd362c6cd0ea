"""The sheets of an Excel workbook (.xlsx, .xlsm), which openpyxl reads as a stream."""

import io
import re
import warnings
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape

from deltasync.records.errors import not_records
from deltasync.records.unpack import Opener
from deltasync.records.workbook.cells import cell_text
from deltasync.records.workbook.sheets import Merge, Sheet, SheetRow, by_first_row

_STEP_BYTES = 1 << 20
_OVERLAP_BYTES = 1 << 14  # more than the longest formula
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)["']""")
# A formula whose result is empty text has the type `str`.
_FORMULA_WITHOUT_RESULT = re.compile(
    rb"""<c r="[A-Z]+(\d+)"(?![^>]*t="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>"""
)
_NO_RESULT = "has a formula without its result: open the workbook in a spreadsheet, and save it"

# It warns of the styles and extensions that it would lose on saving.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


def sheets(body: bytes) -> list[Sheet]:
    reader = ExcelReader(io.BytesIO(body), read_only=True, data_only=True, keep_links=False)
    reader.read()
    parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    if not parts:
        raise not_records("the workbook is in Strict Open XML: save it as an ordinary .xlsx")
    return [
        Sheet(
            name=sheet.title,
            is_visible=sheet.sheet_state == "visible",
            read=partial(_rows, sheet, partial(reader.archive.open, parts[sheet.title])),
        )
        for sheet in reader.wb.worksheets
    ]


def _rows(sheet: Any, open_part: Opener) -> Iterator[SheetRow]:
    merges, uncalculated = _survey(open_part())
    sheet.reset_dimensions()  # Some programs declare too small a range, which would cut rows off.
    for position, row in enumerate(sheet.iter_rows()):
        problem = _NO_RESULT if position in uncalculated else None
        yield SheetRow(position, list(map(_text, row)), merges.get(position, ()), problem)


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return cell_text(unescape(value))
    return cell_text(value, cell.number_format)


def _survey(part: IO[bytes]) -> tuple[dict[int, list[Merge]], set[int]]:
    """Find what openpyxl's stream does not show: merges, and rows with a formula but no result."""
    references: set[bytes] = set()
    uncalculated: set[int] = set()
    text = b""
    while block := part.read(_STEP_BYTES):
        text = text[-_OVERLAP_BYTES:] + block
        references.update(_MERGE.findall(text))
        uncalculated.update(int(row) - 1 for row in _FORMULA_WITHOUT_RESULT.findall(text))
    return by_first_row(map(_merge, references)), uncalculated


def _merge(reference: bytes) -> Merge:
    left, top, right, bottom = range_boundaries(reference.decode())
    return Merge(range(top - 1, bottom), range(left - 1, right))
