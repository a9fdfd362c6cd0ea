"""Tells tables of data from tables used for layout, and puts each cell in its column."""

from collections.abc import Callable

from selectolax.lexbor import LexborNode

from deltasync.extract.html.parsing import child_elements, contains_tag, tag_ids
from deltasync.extract.limits import MAX_TABLE_CELLS, too_large

Rows = list[list[LexborNode]]

_TOP_HEADINGS, _GROUPS, _CELLS = tag_ids("h1 h2"), tag_ids("thead tbody tfoot"), tag_ids("td th")
_MAX_SPAN = 1000
_MAX_DATA_CELL_CHARS = 1500


def data_rows(table: LexborNode) -> Rows | None:
    """The cells of each row, or None for a table that only arranges the page."""
    if table.attributes.get("role") in ("presentation", "none") or contains_tag(
        table, _TOP_HEADINGS
    ):
        return None
    groups = [group for group in table.iter() if group.tag_id in _GROUPS]
    rows = [cells for group in groups for row in group.iter() if (cells := _cells(row))]
    if not rows:
        return None
    if any(cell.tag == "th" for cell in rows[0]) or _is_header(rows[0]):
        return rows
    if (
        max(map(len, rows)) < 2
        or table.css_first("td table td,pre,hr,blockquote,form,h3") is not None
    ):
        return None
    if len(rows) == 1 and table.css_first("p,div,ul,br") is not None:
        return None
    if len(rows) <= 3 and any(
        len(cell.text()) > _MAX_DATA_CELL_CHARS for row in rows for cell in row
    ):
        return None
    return rows


def grid(rows: Rows, text_of: Callable[[LexborNode], str]) -> tuple[list[str], list[list[str]]]:
    """The header and the other rows. A cell that spans others leaves them empty."""
    lines: list[list[str]] = []
    taken: dict[int, int] = {}  # for each column, the first row that no cell from above covers
    count = 0
    for number, row in enumerate(rows):
        line: list[str] = []
        for cell in row:
            while taken and taken.get(len(line), 0) > number:
                line.append("")
            attributes = cell.attributes
            if "colspan" not in attributes and "rowspan" not in attributes:
                line.append(text_of(cell))
                continue
            width = _span(attributes.get("colspan"))
            if "rowspan" in attributes:
                taken.update(
                    dict.fromkeys(
                        range(len(line), len(line) + width), number + _span(attributes["rowspan"])
                    )
                )
            line += [text_of(cell), *[""] * (width - 1)]
            _check_cells(count + len(line))
        count += len(line)
        _check_cells(count)
        lines.append(line)
    return _squared(lines, _is_header(rows[0]))


def _squared(lines: list[list[str]], has_header: bool) -> tuple[list[str], list[list[str]]]:
    width = max(map(len, lines))
    _check_cells(width * len(lines))
    for line in lines:
        line += [""] * (width - len(line))
    header = lines.pop(0) if has_header else [""] * width
    return header, [line for line in lines if any(line)]


def _check_cells(count: int) -> None:
    if count > MAX_TABLE_CELLS:
        raise too_large(MAX_TABLE_CELLS, "cells in one table")


def _cells(row: LexborNode) -> list[LexborNode]:
    return [cell for cell in row.iter() if cell.tag_id in _CELLS]


def _is_header(row: list[LexborNode]) -> bool:
    group = row[0].parent and row[0].parent.parent
    if group is not None and group.tag == "thead":
        return True
    marked = [cell.tag == "th" or _is_bold(cell) for cell in row]
    return any(marked) and all(
        mark or not cell.text().strip() for mark, cell in zip(marked, row, strict=True)
    )


def _is_bold(cell: LexborNode) -> bool:
    children = child_elements(cell)
    return (
        len(children) == 1
        and children[0].tag in ("b", "strong")
        and not cell.text(deep=False).strip()
    )


def _span(value: str | None) -> int:
    digits = (value or "").strip()
    return min(max(int(digits), 1), _MAX_SPAN) if digits.isdecimal() and len(digits) < 10 else 1
