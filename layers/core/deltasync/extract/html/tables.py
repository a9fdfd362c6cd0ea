"""Tells tables of data from tables used for layout, and puts each cell in its column."""

from collections.abc import Callable
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from deltasync.extract.html.parsing import child_elements, contains_tag, tag_ids
from deltasync.extract.limits import MAX_TABLE_CELLS, too_large

Rows = list[list[LexborNode]]

_TOP_HEADINGS = tag_ids("h1 h2")
_GROUPS = tag_ids("thead tbody tfoot")
_CELLS = tag_ids("td th")
_MAX_SPAN_DIGITS = 9
_MAX_LAYOUT_ROWS = 3
_MAX_SPAN = 1000
_MAX_DATA_CELL_CHARS = 1500


class Grid(NamedTuple):
    """The texts of a table's cells. The header and all rows have the same length."""

    header: list[str]
    rows: list[list[str]]


def data_rows(table: LexborNode) -> Rows | None:
    """Returns the cells of each row, or None for a table that only arranges the page."""
    is_presentation = table.attributes.get("role") in ("presentation", "none")
    if is_presentation or contains_tag(table, _TOP_HEADINGS):
        return None
    rows: Rows = []
    for group in table.iter():
        if group.tag_id in _GROUPS:
            rows += filter(None, map(_cells, group.iter()))
    if not rows:
        return None
    if any(cell.tag == "th" for cell in rows[0]) or _is_header(rows[0]):
        return rows
    return None if _looks_like_layout(table, rows) else rows


def to_grid(rows: Rows, text_of: Callable[[LexborNode], str]) -> Grid:
    """Puts each cell's text in its column. A cell that spans others leaves them empty."""
    lines: list[list[str]] = []
    free_from: dict[int, int] = {}  # by column, the first row that no cell from above covers
    cell_count = 0
    for row_index, row in enumerate(rows):
        line: list[str] = []
        for cell in row:
            while free_from and free_from.get(len(line), 0) > row_index:
                line.append("")
            attributes = cell.attributes
            if "colspan" not in attributes and "rowspan" not in attributes:
                line.append(text_of(cell))
                continue
            width = _span(attributes.get("colspan"))
            if "rowspan" in attributes:
                columns = range(len(line), len(line) + width)
                end_row = row_index + _span(attributes["rowspan"])
                free_from.update(dict.fromkeys(columns, end_row))
            line.append(text_of(cell))
            line += [""] * (width - 1)
            _check_cells(cell_count + len(line))
        cell_count += len(line)
        _check_cells(cell_count)
        lines.append(line)
    return _padded_grid(lines, _is_header(rows[0]))


def _looks_like_layout(table: LexborNode, rows: Rows) -> bool:
    """Whether a table without a header has the shape or the content of a page's layout."""
    if max(map(len, rows)) < 2:
        return True
    if table.css_first("td table td,pre,hr,blockquote,form,h3") is not None:
        return True
    if len(rows) == 1 and table.css_first("p,div,ul,br") is not None:
        return True
    if len(rows) > _MAX_LAYOUT_ROWS:
        return False
    return any(len(cell.text()) > _MAX_DATA_CELL_CHARS for row in rows for cell in row)


def _padded_grid(lines: list[list[str]], has_header: bool) -> Grid:
    width = max(map(len, lines))
    _check_cells(width * len(lines))
    for line in lines:
        line += [""] * (width - len(line))
    header = lines.pop(0) if has_header else [""] * width
    return Grid(header, [line for line in lines if any(line)])


def _check_cells(count: int) -> None:
    if count > MAX_TABLE_CELLS:
        raise too_large(MAX_TABLE_CELLS, "cells in one table")


def _cells(row: LexborNode) -> list[LexborNode]:
    return [cell for cell in row.iter() if cell.tag_id in _CELLS]


def _is_header(row: list[LexborNode]) -> bool:
    """Whether the row is in <thead>, or all its text is in header cells or in bold."""
    group = row[0].parent and row[0].parent.parent
    if group is not None and group.tag == "thead":
        return True
    has_header_cell = False
    for cell in row:
        if cell.tag == "th" or _is_bold(cell):
            has_header_cell = True
        elif cell.text().strip():
            return False
    return has_header_cell


def _is_bold(cell: LexborNode) -> bool:
    children = child_elements(cell)
    if len(children) != 1 or children[0].tag not in ("b", "strong"):
        return False
    return not cell.text(deep=False).strip()


def _span(value: str | None) -> int:
    """Reads a `colspan` or a `rowspan`. What is not a usable number counts as 1."""
    digits = (value or "").strip()
    if not digits.isdecimal() or len(digits) > _MAX_SPAN_DIGITS:
        return 1
    return min(max(int(digits), 1), _MAX_SPAN)
