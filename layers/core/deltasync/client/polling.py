"""Reading page after page, following a stream, and waiting for a run to end."""

from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from deltasync.clock import Clock
from deltasync.errors import StoreUnavailable
from deltasync.model.base import Input
from deltasync.model.queries import ChangesQuery, Page, RowQuery
from deltasync.model.result import Result
from deltasync.model.row import Row
from deltasync.retry import Backoff, retry


class _HasNext(Protocol):
    @property
    def next(self) -> str | None: ...


P = TypeVar("P", bound=_HasNext)
Q = TypeVar("Q", bound=Input)
R = TypeVar("R", bound=RowQuery)

OUTAGE_BACKOFF = Backoff(base_s=1, cap_s=60)
_FIRST_PAUSE_S = 0.2
_LONGEST_PAUSE_S = 5.0
_MAX_FAILED_POLLS = 5


def pages(read: Callable[[Q], P], query: Q) -> Iterator[P]:
    """Iterate over every page of a query."""

    def pages_from(page: P) -> Iterator[P]:
        yield page
        while page.next is not None:
            page = read(query.model_copy(update={"next": page.next}))
            yield page

    # The first page is read at once, so that a bad cursor is an error of the call and not of the loop.
    return pages_from(read(query))


def rows(read: Callable[[R], Page], query: R) -> Iterator[Row]:
    """Iterate over the rows of every page of a query."""
    return (row for page in pages(read, query) for row in page.rows)


def follow(
    read: Callable[[ChangesQuery], Page], query: ChangesQuery, poll_s: float, clock: Clock
) -> Iterator[Page]:
    """Yield pages of changes for ever: the first page, and then each that has rows or a new cursor."""

    def read_with_retry(page_query: ChangesQuery) -> Page:
        return retry(lambda: read(page_query), OUTAGE_BACKOFF, clock, on_retry=_log_outage)

    cursor = None
    while True:
        for page in pages(read_with_retry, query):
            if page.rows or page.cursor != cursor:
                cursor = page.cursor
                yield page
        query = query.model_copy(update={"after": page.cursor, "manifest_id": page.manifest_id})
        if page.cursor == page.head:
            clock.sleep(poll_s)


def _log_outage(error: Exception) -> None:
    import logging  # slow to load, and needed only here

    logging.getLogger("deltasync").warning("cannot read the stream, and will try again: %s", error)


def wait_for_run(
    read_status: Callable[[str], Result], clock: Clock, result: Result, wait_s: float
) -> Result:
    """Poll a run until it ends. The outcome is still `running` if `wait_s` was not enough."""
    try:
        return _poll(read_status, clock, result, clock.monotonic() + wait_s)
    except (KeyboardInterrupt, StoreUnavailable) as error:
        error.add_note(
            f"The run goes on. For its result, ask for the `status` of the runId {result.run_id}"
        )
        raise


def _poll(
    read_status: Callable[[str], Result], clock: Clock, result: Result, deadline_s: float
) -> Result:
    pause_s = _FIRST_PAUSE_S
    failed_polls = 0
    while result.outcome == "running":
        left_s = deadline_s - clock.monotonic()
        has_time = left_s > 0
        if not has_time:
            break
        clock.sleep(min(pause_s, left_s))
        pause_s = min(pause_s * 1.5, _LONGEST_PAUSE_S)
        try:
            result = read_status(result.run_id)
            failed_polls = 0
        except StoreUnavailable:
            failed_polls += 1
            if failed_polls == _MAX_FAILED_POLLS:
                raise
    return result
