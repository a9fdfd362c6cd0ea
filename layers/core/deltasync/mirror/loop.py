"""The one loop: read the table's cursor, apply whole commits, and save the new cursor, all in one transaction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NoReturn, TypeVar

from deltasync.client.backend import StreamQueries
from deltasync.clock import Clock
from deltasync.errors import CursorGap, InvalidRequest, StoreUnavailable
from deltasync.mirror.table import MirrorTable, SavedCursor, Target
from deltasync.model.queries import PAGE_BYTES, ChangesQuery, Page, RowQuery, SnapshotQuery

Q = TypeVar("Q", bound=RowQuery)
COMMITS_PER_TRANSACTION = 100
_LONGEST_PAUSE_S = 60.0


@dataclass
class MirrorProgress:
    """The cursor that a mirror has reached, and the rows that this call applied."""

    cursor: int = 0
    added: int = 0
    removed: int = 0


def catch_up(feed: StreamQueries, target: Target, *, rebuild: bool = False) -> MirrorProgress:
    """Bring the target at least to the head as it is now."""
    progress, goal = MirrorProgress(), feed.health().last_cursor
    while True:
        with target() as table:
            # The cursor is read under the table's lock, so a second mirror goes on from where the first one got to.
            mark = table.mark()
            if mark is None or rebuild:
                reached = _load(feed, table, mark, progress)
            else:
                reached = _advance(feed, table, mark, goal, progress)
            if reached != mark or rebuild:
                table.save(reached)
        progress.cursor, rebuild = reached.cursor, False
        if reached.cursor >= goal:
            return progress


def follow(
    update: Callable[[bool], object],
    *,
    rebuild: bool,
    poll_s: float,
    warn: Callable[[str], None],
    clock: Clock,
) -> NoReturn:
    """Call `update(rebuild)` for ever, through outages. A rebuild is done once."""
    failures = 0
    while True:
        try:
            update(rebuild)
        except StoreUnavailable as error:
            warn(f"{error}\nThe mirror will try again.")
            clock.sleep(clock.backoff_s(min(failures, 10), 1.0, _LONGEST_PAUSE_S))
            failures += 1
        else:
            rebuild, failures = False, 0
            clock.sleep(poll_s)


def _load(
    feed: StreamQueries, table: MirrorTable, old: SavedCursor | None, progress: MirrorProgress
) -> SavedCursor:
    if old is None:
        table.create()
    elif old.cursor and not feed.health().last_cursor:
        raise InvalidRequest(
            "the stream has no commit, so a rebuild would empty the mirror: check --store and --stream"
        )
    else:
        table.clear()
    for page in _pages(feed.snapshot, SnapshotQuery(max_bytes=PAGE_BYTES)):
        table.insert(page.rows)
        progress.added += len(page.rows)
    return SavedCursor(page.cursor, page.manifest_id)


def _advance(
    feed: StreamQueries, table: MirrorTable, mark: SavedCursor, goal: int, progress: MirrorProgress
) -> SavedCursor:
    until = max(mark.cursor, min(goal, mark.cursor + COMMITS_PER_TRANSACTION))
    query = ChangesQuery(
        after=mark.cursor, manifest_id=mark.manifest_id, until=until, max_bytes=PAGE_BYTES
    )
    try:
        for page in _pages(feed.changes, query):
            if last := {row.chunk_id: row for row in page.rows}:
                live = [row for row in last.values() if not row.deleted]
                table.delete(list(last))
                table.insert(live)
                progress.added += len(live)
                progress.removed += len(last) - len(live)
    except CursorGap:
        raise CursorGap(
            f"the mirror {table.name!r} is at cursor {mark.cursor} of another stream, or this one was rebuilt or "
            "restored: check --store and --stream, or load the mirror afresh with --rebuild"
        ) from None
    return SavedCursor(page.cursor, page.manifest_id)


def _pages(read: Callable[[Q], Page], query: Q) -> Iterator[Page]:
    """At least one."""
    yield (page := read(query))
    while page.next:
        yield (page := read(type(query)(next=page.next)))
