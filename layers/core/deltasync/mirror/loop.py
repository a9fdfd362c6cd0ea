"""The one loop: read the table's cursor, apply whole commits, and save the new cursor, all in one transaction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from deltasync.client.client import Client
from deltasync.client.polling import OUTAGE_BACKOFF
from deltasync.clock import Clock
from deltasync.errors import CursorGap, InvalidRequest
from deltasync.mirror.sections import save_page_orders
from deltasync.mirror.table import MirrorTable, SavedCursor, Target
from deltasync.model.queries import PAGE_BYTES, Page
from deltasync.retry import retry

COMMITS_PER_TRANSACTION = 100


@dataclass
class MirrorProgress:
    """The cursor that a mirror has reached, and the rows that this call applied."""

    cursor: int = 0
    added: int = 0
    removed: int = 0


def catch_up(client: Client, target: Target, *, rebuild: bool = False) -> MirrorProgress:
    """Bring the target at least to the head as it is now."""
    progress = MirrorProgress()
    goal = _head_cursor(client)
    while True:
        with target() as table:
            # The cursor is read under the table's lock, so a second mirror goes on from where the first one got to.
            saved = table.saved_cursor()
            if saved is None or rebuild:
                start = 0
                reached = _load(client, table, saved, progress)
            else:
                start = saved.cursor
                reached = _advance(client, table, saved, goal, progress)
            if reached != saved or rebuild:
                save_page_orders(client, table, after=start)
                table.save(reached)
        progress.cursor = reached.cursor
        rebuild = False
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

    def report_outage(error: Exception) -> None:
        warn(f"{error}\nThe mirror will try again.")

    while True:
        retry(partial(update, rebuild), OUTAGE_BACKOFF, clock, on_retry=report_outage)
        rebuild = False
        clock.sleep(poll_s)


def _head_cursor(client: Client) -> int:
    """Read the last cursor. `health` would also check the whole log and the state, which a mirror does not need."""
    return client.changes_page(after=0, until=0).head


def _load(
    client: Client, table: MirrorTable, old: SavedCursor | None, progress: MirrorProgress
) -> SavedCursor:
    """Fill the table afresh from a snapshot, and return the snapshot's cursor."""
    if old is None:
        table.create()
    elif old.cursor and not _head_cursor(client):
        raise InvalidRequest(
            "the stream has no commit, so a rebuild would empty the mirror: check --store and --stream"
        )
    else:
        table.clear()
    for page in _pages(client.snapshot_page, max_bytes=PAGE_BYTES):
        table.insert(page.rows)
        progress.added += len(page.rows)
    return SavedCursor(page.cursor, page.manifest_id)


def _advance(
    client: Client, table: MirrorTable, saved: SavedCursor, goal: int, progress: MirrorProgress
) -> SavedCursor:
    """Apply one transaction's worth of commits, and return the cursor that was reached."""
    until = max(saved.cursor, min(goal, saved.cursor + COMMITS_PER_TRANSACTION))
    pages = _pages(
        client.changes_page,
        after=saved.cursor,
        manifest_id=saved.manifest_id,
        until=until,
        max_bytes=PAGE_BYTES,
    )
    try:
        for page in pages:
            _apply(page, table, progress)
    except CursorGap:
        raise CursorGap(
            f"the mirror {table.name!r} is at cursor {saved.cursor} of another stream, or this one was rebuilt or "
            "restored: check --store and --stream, or load the mirror afresh with --rebuild"
        ) from None
    return SavedCursor(page.cursor, page.manifest_id)


def _apply(page: Page, table: MirrorTable, progress: MirrorProgress) -> None:
    """Write the last row that the page has for each chunk."""
    last_rows = {row.chunk_id: row for row in page.rows}
    if not last_rows:
        return
    live = [row for row in last_rows.values() if not row.deleted]
    table.delete(list(last_rows))
    table.insert(live)
    progress.added += len(live)
    progress.removed += len(last_rows) - len(live)


def _pages(read: Callable[..., Page], **query: Any) -> Iterator[Page]:
    """Yield every page of a query. There is always at least one."""
    page = read(**query)
    yield page
    while page.next:
        page = read(next=page.next)
        yield page
