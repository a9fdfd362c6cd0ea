"""Cutting rows into pages, each bounded in what it gives and in what it reads."""

import base64
import json
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

from deltasync.errors import InvalidRequest
from deltasync.model.base import Model
from deltasync.model.queries import PAGE_BYTES, SUMMARY, RowQuery
from deltasync.model.row import Row

Q = TypeVar("Q", bound=RowQuery)
M = TypeVar("M", bound=Model)
Position = tuple[int, int]  # cursor and seq
PAGE_COMMITS = 100
PAGE_READS = 50_000  # rows looked at, whether or not a filter lets them through


class Bookmark(NamedTuple):
    """Where a read goes on. `end` is fixed by its first page, and `manifest_id` ties it to this very log."""

    cursor: int
    seq: int
    end: int
    manifest_id: str

    @property
    def position(self) -> Position:
        return self.cursor, self.seq


def cut(rows: Iterable[tuple[Row, bool]], query: RowQuery) -> tuple[list[Row], Position | None]:
    """Fill a page from rows, each given with whether it is wanted. Returns it, and where the next one starts."""
    page: list[Row] = []
    size_bytes = 0
    cursors: set[int] = set()
    for count, (row, wanted) in enumerate(rows):
        cursors.add(row.cursor)
        if count >= PAGE_READS or len(cursors) > PAGE_COMMITS:
            return page, (row.cursor, row.seq)
        if not (wanted and _passes_filters(row, query)):
            continue
        shown = row if query.text else row.model_copy(update=SUMMARY)
        size_bytes += len(shown.model_dump_json().encode()) + 1
        if page and size_bytes > query.max_bytes:
            return page, (row.cursor, row.seq)
        page.append(shown)
    return page, None


def _passes_filters(row: Row, query: RowQuery) -> bool:
    source_matches = query.source in (None, row.source)
    event_matches = not query.event or row.event in query.event
    return source_matches and event_matches


def take(entries: Iterable[M], limit: int) -> tuple[list[M], bool]:
    """Return as many entries as fit a page, but at least one, and whether there are more."""
    page: list[M] = []
    size_bytes = 0
    for entry in entries:
        size_bytes += len(entry.model_dump_json().encode())
        if len(page) == limit or (page and size_bytes > PAGE_BYTES):
            return page, True
        page.append(entry)
    return page, False


def token_for(query: RowQuery, bookmark: Bookmark) -> str:
    payload = json.dumps([type(query).__name__, query.as_given(), *bookmark], separators=(",", ":"))
    return base64.urlsafe_b64encode(payload.encode()).decode().rstrip("=")


def resume(query: Q) -> tuple[Q, Bookmark | None]:
    """Return the query that a token was made for, and its bookmark. Only the page size may change on the way."""
    if query.next is None:
        return query, None
    try:
        kind, given, *marks = json.loads(base64.urlsafe_b64decode(query.next + "=="))
        bookmark = Bookmark(*marks)
        if kind != type(query).__name__ or not _is_valid(bookmark):
            raise ValueError(kind)
        page_size = query.model_dump(include=query.model_fields_set & {"max_bytes"})
        return type(query).parse({**given, **page_size, "next": None}), bookmark
    except (ValueError, TypeError, RecursionError, InvalidRequest):
        raise InvalidRequest(
            "next: not a token of this kind of read; pass the `next` of the page before"
        ) from None


def _is_valid(bookmark: Bookmark) -> bool:
    numbers = (bookmark.cursor, bookmark.seq, bookmark.end)
    return all(map(_is_count, numbers)) and 0 < bookmark.cursor <= bookmark.end


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 10**12
