"""The rows of an HTML table, with each cell in the columns that it covers."""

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
_MAX_SPAN_DIGITS = 9


class _Covered(NamedTuple):
    """A column of a cell that reaches into later rows."""

    text: str
    last_row: int
    from_left: bool


def table_rows(table: LexborNode) -> Iterator[GridRow]:
    """Yield the rows that are not blank. Those of a table inside a cell are that cell's text."""
    groups = [child for child in child_elements(table) if child.tag in _GROUP_ORDER]
    number = 0
    cell_count = 0
    for group in sorted(groups, key=lambda group: _GROUP_ORDER[str(group.tag)]):
        elements = [child for child in child_elements(group) if child.tag == "tr"]
        last_of_group = number + len(elements)
        covered: dict[int, _Covered] = {}  # No cell reaches beyond its group.
        for element in elements:
            number += 1
            row = _row(element, number, last_of_group, covered)
            cell_count += len(row.cells)
            if cell_count > MAX_TABLE_CELLS:
                raise _too_many_cells()
            if any(text for column, text in enumerate(row.cells) if column not in row.from_above):
                yield row


def _row(
    element: LexborNode, number: int, last_of_group: int, covered: dict[int, _Covered]
) -> GridRow:
    """Lay a row out around the cells from above, and add its own tall cells to `covered`."""
    above = {column: cell for column, cell in covered.items() if cell.last_row >= number}
    texts = {column: cell.text for column, cell in above.items()}
    from_left = {column for column, cell in above.items() if cell.from_left}
    own = [(cell, text_of(cell)) for cell in child_elements(element) if cell.tag in ("td", "th")]
    is_heading = _is_heading(element, own)
    if is_heading:
        own = [(cell, _heading_text(cell)) for cell, _ in own]
    first = 0
    for cell, text in own:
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
    cells = [texts.get(column, "") for column in range(max(texts, default=-1) + 1)]
    return GridRow(number, cells, frozenset(above), frozenset(from_left), is_heading)


def _is_heading(row: LexborNode, cells: list[tuple[LexborNode, str]]) -> bool:
    """Tell whether a row is in `<thead>`, or has all its text in the headers of columns."""
    if row.parent is not None and row.parent.tag == "thead":
        return True
    with_text = [cell for cell, text in cells if text]
    return all(cell.tag == "th" and cell.attributes.get("scope") != "row" for cell in with_text)


def _heading_text(cell: LexborNode) -> str:
    """Return a heading's text without the controls that sort and filter its column."""
    for menu in cell.css("select"):
        menu.remove()
    return text_of(cell).strip(_SORT_ARROWS)


def _span(cell: LexborNode, name: str) -> int:
    """Read a `colspan` or a `rowspan`, in which 0 means all the rest."""
    digits = (cell.attributes.get(name) or "").strip()
    return int(digits) if digits.isdecimal() and len(digits) <= _MAX_SPAN_DIGITS else 1


def _too_many_cells() -> SourceError:
    return SourceError("too_large", f"the table has over {MAX_TABLE_CELLS:,} cells")
