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


def cut(rows: Iterable[tuple[Row, bool]], query: RowQuery) -> tuple[list[Row], Position | None]:
    """Takes rows, each with whether it is wanted at all. Returns a page, and where the next one starts."""
    page, size_bytes, cursors = list[Row](), 0, set[int]()
    for count, (row, wanted) in enumerate(rows):
        cursors.add(row.cursor)
        if count >= PAGE_READS or len(cursors) > PAGE_COMMITS:
            return page, (row.cursor, row.seq)
        if (
            wanted
            and query.source in (None, row.source)
            and (not query.event or row.event in query.event)
        ):
            shown = row if query.text else row.model_copy(update=SUMMARY)
            size_bytes += len(shown.model_dump_json().encode()) + 1
            if page and size_bytes > query.max_bytes:
                return page, (row.cursor, row.seq)
            page.append(shown)
    return page, None


def take(entries: Iterable[M], limit: int) -> tuple[list[M], bool]:
    """As many as fit a page, but at least one; and whether there are more."""
    page, size_bytes = list[M](), 0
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
    """The query that a token was made for. Only the page size may change on the way."""
    if query.next is None:
        return query, None
    try:
        kind, given, *marks = json.loads(base64.urlsafe_b64decode(query.next + "=="))
        bookmark, sized = (
            Bookmark(*marks),
            query.model_dump(include=query.model_fields_set & {"max_bytes"}),
        )
        if (
            kind != type(query).__name__
            or not all(map(_is_count, bookmark[:3]))
            or not 0 < bookmark.cursor <= bookmark.end
        ):
            raise ValueError(kind)
        return type(query).parse({**given, **sized, "next": None}), bookmark
    except (ValueError, TypeError, RecursionError, InvalidRequest):
        raise InvalidRequest(
            "next: not a token of this kind of read; pass the `next` of the page before"
        ) from None


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 10**12
