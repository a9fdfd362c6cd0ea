"""The sheets of an OpenDocument workbook (.ods), read as a stream.

The libraries for it either hold the whole document as a tree, or drop leading zeros and merges.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from xml.etree.ElementTree import Element, iterparse

from deltasync.records.errors import malformed
from deltasync.records.workbook.cells import cell_text
from deltasync.records.workbook.sheets import Merge, Sheet, SheetRow, too_many_cells

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_RESULT_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_SHEET = f"{_TABLE}table"
_ROW = f"{_TABLE}table-row"
_WHITE_SPACE = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}

_MAX_COLUMNS = 16_384
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_CODE = re.compile(r"\D*0\d.*|\d+(?:-\d+)+")


def sheets(body: bytes) -> list[Sheet]:
    archive = zipfile.ZipFile(io.BytesIO(body))
    hidden_styles = set()
    found: list[Sheet] = []
    for element in _finished_elements(archive):
        if element.tag == f"{_STYLE}style":
            if any(child.get(f"{_TABLE}display") == "false" for child in element):
                hidden_styles.add(element.get(f"{_STYLE}name"))
        elif element.tag == _SHEET:
            is_visible = element.get(f"{_TABLE}style-name") not in hidden_styles
            read = partial(_rows, archive, len(found))
            found.append(Sheet(element.get(f"{_TABLE}name", ""), is_visible, read))
    return found


def _finished_elements(archive: zipfile.ZipFile) -> Iterator[Element]:
    """Yield each element of the content at its end. A row is emptied once it has been seen."""
    for _, element in iterparse(archive.open("content.xml")):
        yield element
        if element.tag == _ROW:
            element.clear()


def _rows(archive: zipfile.ZipFile, sheets_before: int) -> Iterator[SheetRow]:
    position = 0
    for element in _finished_elements(archive):
        if element.tag == _SHEET:
            if not sheets_before:
                return
            sheets_before -= 1
        elif element.tag == _ROW and not sheets_before:
            repeats = int(element.get(f"{_TABLE}number-rows-repeated", 1))
            row = _row(element, position)
            if any(row.cells):
                yield row
                yield from (SheetRow(position + more, row.cells) for more in range(1, repeats))
            position += repeats


def _row(element: Element, position: int) -> SheetRow:
    cells: list[str] = []
    merges = []
    column = 0
    for cell in element:
        text = _text(cell)
        repeats = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        height = int(cell.get(f"{_TABLE}number-rows-spanned", 1))
        width = int(cell.get(f"{_TABLE}number-columns-spanned", 1))
        if text:
            if column + max(repeats, width) > _MAX_COLUMNS:
                raise too_many_cells()
            cells += [""] * (column - len(cells)) + [text] * repeats
            if height > 1 or width > 1:
                rows = range(position, position + height)
                merges.append(Merge(rows, range(column, column + width)))
        column += repeats
    return SheetRow(position, cells, merges)


def _text(cell: Element) -> str:
    kind = cell.get(f"{_OFFICE}value-type")
    shown = "\n".join(_inline_text(child) for child in cell if child.tag == f"{_TEXT}p")
    # LibreOffice may store a truth value as a number, and only show it as a word.
    if cell.get(_RESULT_TYPE) == "error" or shown in ("TRUE", "FALSE"):
        return shown
    if kind in ("float", "percentage", "currency"):
        number = cell_text(float(cell.attrib[f"{_OFFICE}value"]))
        return shown.strip() if _is_code(shown, number) else number
    if kind == "date":
        moment = datetime.fromisoformat(cell.attrib[f"{_OFFICE}date-value"])
        return cell_text(moment.replace(tzinfo=None))
    if kind == "time":
        return cell_text(_duration(cell.attrib[f"{_OFFICE}time-value"]))
    if kind == "boolean":
        return cell_text(cell.get(f"{_OFFICE}boolean-value") in ("true", "1"))
    return cell_text(shown or cell.get(f"{_OFFICE}string-value"))


def _inline_text(element: Element) -> str:
    if element.tag in _WHITE_SPACE:
        return _WHITE_SPACE[element.tag] * min(int(element.get(f"{_TEXT}c", 1)), _MAX_COLUMNS)
    inner = (_inline_text(child) + (child.tail or "") for child in element)
    return (element.text or "") + "".join(inner)


def _is_code(shown: str, number: str) -> bool:
    """Tell whether a number is shown as a code, such as `007`, with all of its digits."""
    if number.startswith("-") or not _CODE.fullmatch(shown):
        return False
    return re.sub(r"\D", "", shown).strip("0") == number.replace(".", "").strip("0")


def _duration(text: str) -> timedelta:
    parts = _DURATION.fullmatch(text)
    if not parts:
        raise malformed(f"the workbook has the time {text[:40]!r}, which is not ISO 8601")
    days, hours, minutes, seconds = (float(part or 0) for part in parts.groups()[1:])
    length = timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
    return -length if parts[1] else length
