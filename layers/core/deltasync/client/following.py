"""Turning pages, and waiting for more."""

from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from deltasync.clock import Clock
from deltasync.errors import StoreUnavailable
from deltasync.model.base import Input
from deltasync.model.queries import ChangesQuery, Page, RowQuery
from deltasync.model.row import Row


class _Paged(Protocol):
    @property
    def next(self) -> str | None: ...


P = TypeVar("P", bound=_Paged)
Q = TypeVar("Q", bound=Input)
R = TypeVar("R", bound=RowQuery)
_LONGEST_BACKOFF_S = 60
_MAX_DOUBLINGS = 10


def pages(read: Callable[[Q], P], query: Q) -> Iterator[P]:
    """The first page is read at once, so that a bad cursor is an error of the call and not of the loop."""

    def turn(page: P) -> Iterator[P]:
        yield page
        while page.next is not None:
            page = read(query.model_copy(update={"next": page.next}))
            yield page

    return turn(read(query))


def rows(read: Callable[[R], Page], query: R) -> Iterator[Row]:
    return (row for page in pages(read, query) for row in page.rows)


def follow(
    read: Callable[[ChangesQuery], Page], query: ChangesQuery, poll_s: float, clock: Clock
) -> Iterator[Page]:
    """Never ends. After the first page, gives only those with rows or a new cursor."""
    cursor = None
    while True:
        for page in pages(lambda asked: _patiently(read, asked, clock), query):
            if page.rows or page.cursor != cursor:
                cursor = page.cursor
                yield page
        query = query.model_copy(update={"after": page.cursor, "manifest_id": page.manifest_id})
        if page.cursor == page.head:
            clock.sleep(poll_s)


def _patiently(read: Callable[[ChangesQuery], Page], query: ChangesQuery, clock: Clock) -> Page:
    failures = 0
    while True:
        try:
            return read(query)
        except StoreUnavailable as error:
            import logging  # slow to load, and needed only here

            logging.getLogger("deltasync").warning(
                "cannot read the stream, and will try again: %s", error
            )
            clock.sleep(clock.backoff_s(min(failures, _MAX_DOUBLINGS), 1, _LONGEST_BACKOFF_S))
            failures += 1
