"""The rows of an HTML table, with each cell in the columns that it covers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from deltasync.errors import SourceError
from deltasync.extract.html.parsing import child_elements
from deltasync.extract.limits import MAX_TABLE_CELLS
from deltasync.records.grid import GridRow
from deltasync.records.html.values import text_of

_GROUP_ORDER = {"thead": 0, "tbody": 1, "tfoot": 2}  # as they are shown, wherever they are written
_SORT_ARROWS = " ▲▼△▽▴▾↑↓↕⇅⇵"
_MAX_COLUMN_SPAN = 1000
_SPAN = re.compile(r"\s*([0-9]{1,9})")  # Browsers ignore what follows the digits.


class _Cell(NamedTuple):
    element: LexborNode
    text: str


class _Covered(NamedTuple):
    """A column of a cell that reaches into later rows."""

    text: str
    last_row: int
    from_left: bool


def table_rows(table: LexborNode) -> Iterator[GridRow]:
    """Yield the rows that are not blank. Those of a table inside a cell are that cell's text."""
    groups = [child for child in child_elements(table) if child.tag in _GROUP_ORDER]
    previous = GridRow(0, [])
    cell_count = 0
    for group in sorted(groups, key=lambda group: _GROUP_ORDER[str(group.tag)]):
        elements = [child for child in child_elements(group) if child.tag == "tr"]
        last_of_group = previous.number + len(elements)
        covered: dict[int, _Covered] = {}  # No cell reaches beyond its group.
        for element in elements:
            cells = _own_cells(element, in_head=group.tag == "thead")
            row = _row(cells, previous.number + 1, last_of_group, covered)
            row = row._replace(is_heading=_is_heading(cells, group.tag == "thead", previous))
            previous = row
            cell_count += len(row.cells)
            if cell_count > MAX_TABLE_CELLS:
                raise _too_many_cells()
            if any(text for column, text in enumerate(row.cells) if column not in row.from_above):
                yield row


def lists_properties(table: LexborNode) -> bool:
    """Tell whether each row is a name in `<th>` and its value, as in the details of an error."""
    groups = (child for child in child_elements(table) if child.tag in _GROUP_ORDER)
    rows = (row for group in groups for row in child_elements(group))
    return all([cell.tag for cell in child_elements(row)] == ["th", "td"] for row in rows)


def _own_cells(row: LexborNode, in_head: bool) -> list[_Cell]:
    """Return a row's cells, without the controls that sort and filter a column."""
    cells = []
    for element in child_elements(row):
        if element.tag not in ("td", "th"):
            continue
        is_th = element.tag == "th"
        for menu in element.css("select") if in_head or is_th else ():
            menu.remove()
        text = text_of(element)
        cells.append(_Cell(element, text.strip(_SORT_ARROWS) if is_th else text))
    return cells


def _row(
    cells: list[_Cell], number: int, last_of_group: int, covered: dict[int, _Covered]
) -> GridRow:
    """Lay a row out around the cells from above, and add its own tall cells to `covered`."""
    above = {column: cell for column, cell in covered.items() if cell.last_row >= number}
    texts = {column: cell.text for column, cell in above.items()}
    from_left = {column for column, cell in above.items() if cell.from_left}
    first = 0
    for cell, text in cells:
        while first in texts:
            first += 1
        if first > MAX_TABLE_CELLS:
            raise _too_many_cells()
        width = min(_span(cell, "colspan") or 1, _MAX_COLUMN_SPAN)
        height = _span(cell, "rowspan")
        last_row = number + height - 1 if height else last_of_group
        columns = range(first, first + width)
        from_left.update(columns[1:])
        for column in columns:
            texts[column] = text
            if last_row > number:
                covered[column] = _Covered(text, last_row, column > first)
        first += width
    laid_out = [texts.get(column, "") for column in range(max(texts, default=-1) + 1)]
    return GridRow(number, laid_out, frozenset(above), frozenset(from_left))


def _is_heading(cells: list[_Cell], in_head: bool, previous: GridRow) -> bool:
    """Tell whether markup makes a row part of a header.

    Neither sign is enough alone: pages leave `<thead>` open, and write records in `<th>`.
    """
    if in_head and previous.number == 0:
        return True
    tags = [cell.element.tag for cell in cells if cell.text]
    is_all_th = set(tags) == {"th"}
    if in_head:
        return is_all_th
    may_start_header = previous.number == 0 or previous.is_banner
    is_below_groups = previous.is_heading and bool(previous.from_left)
    return is_all_th and (may_start_header or (is_below_groups and len(tags) > 1))


def _span(cell: LexborNode, name: str) -> int:
    """Read a `colspan` or a `rowspan`, in which 0 means all the rest."""
    digits = _SPAN.match(cell.attributes.get(name) or "")
    return int(digits[1]) if digits else 1


def _too_many_cells() -> SourceError:
    return SourceError("too_large", f"the table has over {MAX_TABLE_CELLS:,} cells")
