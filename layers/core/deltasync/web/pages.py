"""What each page reads. Every read is bounded, however large the stream or the commit."""

from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

from deltasync.delta.word_diff import Span, word_diff
from deltasync.errors import NotFound
from deltasync.log.head import streams
from deltasync.log.read.queries import LogQueries
from deltasync.log.runs import recent_runs
from deltasync.model.base import Input
from deltasync.model.queries import ChangesQuery, CommitsQuery, Cursor, SourcesQuery
from deltasync.model.request import Stream
from deltasync.model.result import Result
from deltasync.model.row import CAUSE_WORDS, Event, Row
from deltasync.storage.ports import Store
from deltasync.web import render

COMMITS_PER_PAGE = 20
SOURCES_PER_PAGE = 100
TROUBLED_SHOWN = 10
RUNS_COUNTED = 100
DIFF_PAGE_BYTES = 60_000
# A SUPERSEDED row is shown as the old side of the row that replaces it.
EVENTS: tuple[Event, ...] = ("NEW", "UPDATED", "STATUS_CHANGE", "MOVED", "REMOVED")


class _PageParameters(Input):
    stream: Stream
    cursor: Cursor = 0
    before: Cursor | None = None
    event: Event | None = None
    next: str | None = None
    troubled: bool = False


class _RowDiff(NamedTuple):
    row: Row
    old: Row | None
    spans: list[Span]


def show(store: Store, path: str, query: dict[str, str]) -> str:
    """Read what the page at a path needs, and render it."""
    if path not in _PAGES:
        raise NotFound("there is no such page")
    template, read = _PAGES[path]
    asked = _PageParameters.parse(query)
    values = read(store, LogQueries(store, asked.stream), asked)
    return render.page(template, asked.stream, asked=asked, **values)


def _overview(store: Store, log: LogQueries, asked: _PageParameters) -> dict[str, Any]:
    recent = islice(recent_runs(store, asked.stream), RUNS_COUNTED)
    runs = [run.result or run.describe(outcome="running") for run in recent]
    done = [run for run in runs if run.outcome in ("committed", "unchanged") and not run.dry_run]
    return {
        "streams": streams(store),
        "health": log.health(),
        "timeline": log.commits(CommitsQuery(before=asked.before, limit=COMMITS_PER_PAGE)),
        "troubled": log.sources(SourcesQuery(troubled=True, limit=TROUBLED_SHOWN)),
        "runs": runs,
        "delivered": _total(done, *EVENTS),
        "unchanged": _total(done, "SNAPSHOT_NO_DIFF"),
    }


def _total(runs: list[Result], *events: str) -> int:
    return sum(run.counts.get(event, 0) for run in runs for event in events)


def _commit(store: Store, log: LogQueries, asked: _PageParameters) -> dict[str, Any]:
    found = log.commits(CommitsQuery(before=asked.cursor + 1, limit=1))
    if not 1 <= asked.cursor <= found.head:
        raise NotFound(f"there is no commit {asked.cursor}: the stream's head is {found.head}")
    events = (asked.event,) if asked.event else EVENTS
    page = log.changes(
        ChangesQuery(
            after=asked.cursor - 1,
            until=asked.cursor,
            event=events,
            next=asked.next,
            max_bytes=DIFF_PAGE_BYTES,
        )
    )
    return {
        "commit": found.commits[0],
        "page": page,
        "changes": [_row_diff(log, row) for row in page.rows if not row.cause],
        "folded": Counter(CAUSE_WORDS[row.cause] for row in page.rows if row.cause),
    }


def _row_diff(log: LogQueries, row: Row) -> _RowDiff:
    """Pair a row with the row that it replaces, and with the spans of text to show. A record has no spans."""
    if row.deleted and row.record:
        return _RowDiff(row, None, [])
    if row.deleted:
        removed_text = log.chunk(row.chunk_id).text or ""
        return _RowDiff(row, None, [Span("removed", removed_text)])
    if row.record is not None and row.event != "MOVED":
        return _RowDiff(row, None, [])
    if row.replaces is None:
        return _RowDiff(row, None, [Span("added", row.text or "")])
    old = log.chunk(row.replaces)
    if row.event == "MOVED":
        return _RowDiff(row, old, [])
    return _RowDiff(row, old, word_diff(old.text or "", row.text or ""))


def _sources(store: Store, log: LogQueries, asked: _PageParameters) -> dict[str, Any]:
    query = SourcesQuery(next=asked.next, troubled=asked.troubled, limit=SOURCES_PER_PAGE)
    return {"page": log.sources(query)}


_PAGES: dict[str, tuple[str, Callable[[Store, LogQueries, _PageParameters], dict[str, Any]]]] = {
    "/": ("overview", _overview),
    "/ui/commit": ("commit", _commit),
    "/ui/sources": ("sources", _sources),
}
