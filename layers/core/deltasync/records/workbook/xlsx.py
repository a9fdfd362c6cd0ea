"""The sheets of an Excel workbook (.xlsx, .xlsm), which openpyxl reads as a stream."""

import io
import re
import warnings
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache, partial
from typing import IO, Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape

from deltasync.records.errors import not_records
from deltasync.records.unpack import Opener
from deltasync.records.workbook.cells import cell_text, serial_text
from deltasync.records.workbook.sheets import Merge, Sheet, SheetRow, by_first_row

_STEP_BYTES = 1 << 20
_OVERLAP_BYTES = 1 << 14  # more than the longest formula
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)["']""")
# A formula whose result is empty text has the type `str`.
_FORMULA_WITHOUT_RESULT = re.compile(
    rb"""<c r="[A-Z]+(\d+)"(?![^>]*t="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>"""
)
# XlsxWriter, and so pandas, saves 0 as every result, and asks for a calculation on opening.
_ASKS_FOR_CALCULATION = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")
_FORMULA_WITH_RESULT = re.compile(
    rb"""<c r="[A-Z]+(\d+)"[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)<v>([^<]+)</v>"""
)
# These built-in formats depend on the reader's language, so openpyxl has none for them.
_EAST_ASIAN_DATE_FORMATS = frozenset([*range(27, 37), *range(50, 59)])
_NO_RESULT = "has a formula without its result: open the workbook in a spreadsheet, and save it"

# It warns of the styles and extensions that it would lose on saving.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


def sheets(body: bytes) -> list[Sheet]:
    reader = ExcelReader(io.BytesIO(body), read_only=True, data_only=True, keep_links=False)
    reader.read()
    parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    if not parts:
        raise not_records("the workbook is in Strict Open XML: save it as an ordinary .xlsx")
    # openpyxl would turn a number that is too large for its date format into `#VALUE!`.
    reader.wb._date_formats = set()
    may_have_placeholders = bool(
        _ASKS_FOR_CALCULATION.search(reader.archive.read("xl/workbook.xml"))
    )
    found = []
    for sheet in reader.wb.worksheets:
        open_part = partial(reader.archive.open, parts[sheet.title])
        read = partial(_rows, sheet, open_part, may_have_placeholders)
        found.append(Sheet(sheet.title, sheet.sheet_state == "visible", read))
    return found


def _rows(sheet: Any, open_part: Opener, may_have_placeholders: bool) -> Iterator[SheetRow]:
    merges, uncalculated = _survey(open_part(), may_have_placeholders)
    epoch = sheet.parent.epoch
    sheet.reset_dimensions()  # Some programs declare too small a range, which would cut rows off.
    for position, row in enumerate(sheet.iter_rows()):
        problem = _NO_RESULT if position in uncalculated else None
        cells = [_text(cell, epoch) for cell in row]
        yield SheetRow(position, cells, merges.get(position, ()), problem)


def _text(cell: Any, epoch: datetime) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return cell_text(_unescaped(value))
    number_format = cell.number_format
    is_date = _is_date_format(number_format, cell.style_array.numFmtId)
    if is_date and type(value) in (int, float):
        return serial_text(value, number_format, epoch)
    return cell_text(value, number_format)


def _unescaped(text: str) -> str:
    """Decode escapes such as `_x000D_`. An emoji is two of them, one for each UTF-16 unit."""
    if "_x" not in text:
        return text
    units: bytes = unescape(text).encode("utf-16", "surrogatepass")
    return units.decode("utf-16")


@lru_cache(1024)
def _is_date_format(number_format: str, format_id: int) -> bool:
    return format_id in _EAST_ASIAN_DATE_FORMATS or is_date_format(number_format)


def _survey(
    part: IO[bytes], may_have_placeholders: bool
) -> tuple[dict[int, list[Merge]], set[int]]:
    """Find what openpyxl's stream does not show: merges, and rows with a formula but no result."""
    references: set[bytes] = set()
    uncalculated: set[int] = set()
    rows_with_zero: set[int] = set()
    text = b""
    while block := part.read(_STEP_BYTES):
        text = text[-_OVERLAP_BYTES:] + block
        references.update(_MERGE.findall(text))
        uncalculated.update(int(row) - 1 for row in _FORMULA_WITHOUT_RESULT.findall(text))
        if may_have_placeholders:
            results = _FORMULA_WITH_RESULT.findall(text)
            may_have_placeholders = all(result == b"0" for _, result in results)
            rows_with_zero.update(int(row) - 1 for row, _ in results)
    if may_have_placeholders:
        uncalculated |= rows_with_zero
    return by_first_row(map(_merge, references)), uncalculated


def _merge(reference: bytes) -> Merge:
    left, top, right, bottom = range_boundaries(reference.decode())
    return Merge(range(top - 1, bottom), range(left - 1, right))
