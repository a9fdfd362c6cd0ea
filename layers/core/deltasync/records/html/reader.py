"""Choosing a page's table or repeated elements, and reading their records."""

from collections.abc import Iterator
from itertools import chain

from selectolax.lexbor import LexborNode

from deltasync.errors import SourceError
from deltasync.records.bad_rows import LocatedRow, in_part
from deltasync.records.content import NEXT_LINK, RecordContent
from deltasync.records.errors import excerpt, not_records
from deltasync.records.grid import HeadedGrid, continues_grid, find_grid, grid_records, unread_part
from deltasync.records.html.page import HtmlPage
from deltasync.records.html.selectors import Selector
from deltasync.records.html.tables import lists_properties, table_rows
from deltasync.records.html.values import values_at
from deltasync.records.record import Record

_MAY_BE_AN_ERROR = "it may be an error or sign-in page"
_TO_READ_OTHER_TABLES = "give `path` and `columns` to read it, or a `path` that leaves it out"
_MAX_LISTED_TABLES = 3


def read_html(content: RecordContent) -> Iterator[LocatedRow]:
    """Yield a page's records, and fill in the envelope, whose paths are CSS selectors."""
    page = HtmlPage(content)
    for selector in content.envelope_paths:
        is_total = selector == content.options.total
        content.envelope[selector] = page.count_at(selector) if is_total else page.link_at(selector)
    content.envelope[NEXT_LINK] = page.link_at("a[rel~=next i], link[rel~=next i]")
    if content.options.fields:
        yield from _element_records(page, content)
    else:
        yield from _table_records(page, content)


def _element_records(page: HtmlPage, content: RecordContent) -> Iterator[LocatedRow]:
    selectors = {name: Selector.parse(text) for name, text in content.options.fields.items()}
    elements = _elements_at_path(page, content)
    page.check_closed(elements[-1])
    page.check_closed(elements[-1].parent or elements[-1])
    for number, element in enumerate(elements, 1):
        record: Record = {}
        for name, selector in selectors.items():
            values = values_at(selector, element, page.base_url)
            if values:
                record[name] = values if len(values) > 1 else values[0]
        yield f"element {number}", record


def _table_records(page: HtmlPage, content: RecordContent) -> Iterator[LocatedRow]:
    scopes = _elements_at_path(page, content) if content.path else [page.root]
    tables = {table.mem_id: table for scope in scopes for table in scope.css("table")}
    grids: dict[int, HeadedGrid] = {}
    last_found = None
    for number, table in enumerate(tables.values(), 1):
        has_header = content.options.columns or not lists_properties(table)
        grid = find_grid(table_rows(table), content.options) if has_header else None
        if not grid and last_found and continues_grid(table_rows(table), last_found):
            if grids:
                yield unread_part(f"table {number}", _TO_READ_OTHER_TABLES)
                continue
            # A header that stays in view on scrolling may be a table of its own.
            grid = HeadedGrid(last_found.header, table_rows(table))
        if not grid:
            continue
        page.check_closed(table)
        last_found = grid
        first_row = next(grid.body, None)
        if first_row:
            grids[number] = grid._replace(body=chain([first_row], grid.body))
    if not last_found:
        raise _no_table(page, list(tables.values()), content)
    if len(grids) > 1 and not content.path:
        fix = 'pick one with a CSS selector in `path`, or all with path: "table"'
        raise not_records(f"{len(grids)} tables could have the records: {fix}")
    for number, grid in grids.items():
        rows = grid_records(grid, content)
        yield from in_part(f"table {number}", rows) if len(grids) > 1 else rows


def _elements_at_path(page: HtmlPage, content: RecordContent) -> list[LexborNode]:
    elements = page.select(str(content.path))
    if not elements:
        problem = f"nothing matches the `path` {content.path!r} on the page {page.describe()}"
        raise not_records(f"{problem}: {_MAY_BE_AN_ERROR}")
    return elements


def _no_table(page: HtmlPage, tables: list[LexborNode], content: RecordContent) -> SourceError:
    if not tables:
        where = f" in {content.path!r}" if content.path else ""
        fix = f"{_MAY_BE_AN_ERROR}; for other elements, give `path` and `fields`"
        return not_records(f"the page {page.describe()} has no table{where}: {fix}")
    first_rows = (next(table_rows(table), None) for table in tables[:_MAX_LISTED_TABLES])
    starts = ", ".join(excerpt(row.cells) for row in first_rows if row)
    key = ", ".join(content.options.key)
    problem = f"no table's header names {key} on the page {page.describe()}"
    return not_records(f"{problem}; the tables start with {starts}: check `key`")
