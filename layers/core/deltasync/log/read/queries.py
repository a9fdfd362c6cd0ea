"""The paged reads that the API, the SDK, MCP and the web page share."""

import heapq
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, islice

from deltasync.clock import timestamp
from deltasync.errors import CursorGap, InvalidRequest, NotFound
from deltasync.identity import canonical
from deltasync.identity.routes import route_of, without_route
from deltasync.log import table_keys
from deltasync.log.commit import CommitRecord, read_commits
from deltasync.log.objects import digest_of
from deltasync.log.read.history import history_ranges, rows_in
from deltasync.log.read.net_changes import NetChanges
from deltasync.log.read.paging import Bookmark, Position, cut, resume, take, token_for
from deltasync.log.read.provenance import provenance_page
from deltasync.log.read.reader import Reader
from deltasync.log.read.source_status import source_statuses
from deltasync.log.runs import recent_runs
from deltasync.log.state import State
from deltasync.model.queries import (
    ChangesQuery,
    CommitsPage,
    CommitsQuery,
    HistoryQuery,
    ManifestPage,
    ManifestQuery,
    Page,
    ProvenancePage,
    ProvenanceQuery,
    RowQuery,
    RunsPage,
    RunsQuery,
    SnapshotQuery,
    SourcesPage,
    SourcesQuery,
)
from deltasync.model.result import Health
from deltasync.model.row import Manifest, Reconciliation, Row
from deltasync.storage.ports import Store

IDS_PER_PAGE = 20_000


class LogQueries:
    def __init__(self, store: Store, stream: str) -> None:
        self._reader = Reader(store, stream)

    def health(self) -> Health:
        return self._reader.health()

    def chunk(self, chunk_id: str) -> Row:
        return self._reader.chunk(chunk_id)

    def row(self, cursor: int, seq: int) -> Row:
        commit = self._reader.commit(cursor) if cursor <= self._reader.cursor() else None
        if commit is None or seq >= commit.rows:
            raise NotFound(
                f"the stream {self._reader.stream!r} has no row {seq} at the cursor {cursor}"
            )
        return next(self._reader.rows(commit, seq))

    def changes(self, query: ChangesQuery) -> Page:
        query, bookmark = resume(query)
        after = self._reader.cursor_of(query.after)
        # The token gets the cursor, so that later pages need no search.
        query = query.model_copy(update={"after": after})
        head, end = self._span(bookmark, query.until, after)
        if end < after:
            raise InvalidRequest(f"until: {end} is below `after`, which is {after}")
        if query.manifest_id and not bookmark:
            self._check_same_log(after, query.manifest_id)
        start = bookmark.position if bookmark else (after + 1, 0)
        # Nothing cancels out within one commit, so a follower that keeps up never loads the live set.
        spans_commits = end > after + 1
        net = NetChanges(self._reader, after, end) if query.net and spans_commits else None
        candidates = (
            (net.row(stored), net.keeps(stored)) if net else (stored.row(), True)
            for stored in self._reader.stored(start, end)
        )
        rows, stop = cut(candidates, query)
        if stop is None:
            reached = end
        elif net:
            # Part of a net change is the state at no cursor, so none can be kept until its last page.
            reached = after
        else:
            reached = stop[0] - 1
        return self._page(query, rows, stop, end, reached, head)

    def snapshot(self, query: SnapshotQuery) -> Page:
        query, bookmark = resume(query)
        head, end = self._span(bookmark, query.at)
        start = bookmark.position if bookmark else (0, 0)
        rows, stop = cut(((row, True) for row in self._reader.snapshot(end, start)), query)
        return self._page(query, rows, stop, end, end, head)

    def history(self, query: HistoryQuery) -> Page:
        """Read the rows of one page or record, oldest first."""
        query, bookmark = resume(query)
        head, end = self._span(bookmark, None)
        start = bookmark.position if bookmark else (0, 0)

        def read(state: State) -> tuple[list[Row], Position | None]:
            subjects = (
                [_page_url(state, query.url)] if query.url else _section_paths(query.key or "")
            )
            histories = [self._history(state, subject, start, end) for subject in subjects]
            merged = heapq.merge(*histories, key=lambda row: (row.cursor, row.seq))
            return cut(((row, True) for row in merged), query)

        rows, stop = self._reader.from_state(read)
        return self._page(query, rows, stop, end, end, head)

    def reconcile(self, from_cursor: int | None, token: str | None = None) -> Reconciliation:
        page = self.changes(ChangesQuery(after=max(0, (from_cursor or 0) - 1), next=token))
        manifests = [
            _describe(self._reader.commit(cursor), [row.chunk_id for row in rows])
            for cursor, rows in groupby(page.rows, key=lambda row: row.cursor)
        ]
        return Reconciliation(manifests=manifests, rows=page.rows, next=page.next)

    def manifest(self, query: ManifestQuery) -> ManifestPage:
        head = self._reader.cursor()
        if query.cursor > head:
            raise NotFound(f"there is no manifest {query.cursor}: the stream's head is {head}")
        commit = self._reader.commit(query.cursor)
        stored = islice(self._reader.stored((query.cursor, query.next), query.cursor), IDS_PER_PAGE)
        manifest = _describe(commit, [row.fields["chunkId"] for row in stored])
        next_seq = query.next + IDS_PER_PAGE
        return ManifestPage(**dict(manifest), next=next_seq if next_seq < commit.rows else None)

    def provenance(self, query: ProvenanceQuery) -> ProvenancePage:
        return provenance_page(self._reader, query)

    def commits(self, query: CommitsQuery) -> CommitsPage:
        head = self._reader.cursor()
        last = head if query.before is None else max(0, min(head, query.before - 1))
        after = max(0, last - query.limit)
        commits = [
            _describe(commit, [])
            for commit in read_commits(self._reader.store, self._reader.stream, after, last)
        ]
        return CommitsPage(commits=commits[::-1], next=after + 1 if after else None, head=head)

    def sources(self, query: SourcesQuery) -> SourcesPage:
        sources, more = take(source_statuses(self._reader, query.next, query.troubled), query.limit)
        return SourcesPage(sources=sources, next=sources[-1].name if more else None)

    def runs(self, query: RunsQuery) -> RunsPage:
        cursor = self._reader.cursor()
        recent = recent_runs(self._reader.store, self._reader.stream, query.next)
        results = (run.result or run.describe(outcome="running", cursor=cursor) for run in recent)
        runs, more = take(results, query.limit)
        return RunsPage(runs=runs, next=runs[-1].run_id if more else None)

    def _span(
        self, bookmark: Bookmark | None, until: int | str | None, reaching: int = 0
    ) -> tuple[int, int]:
        """Return the head, and the last cursor that this read covers."""
        end = None
        if bookmark:
            end = bookmark.end
        elif until is not None:
            end = self._reader.cursor_of(until)
        head = self._reader.head(max(reaching, end or 0)).cursor
        if bookmark:
            self._check_same_log(bookmark.end, bookmark.manifest_id)
        return head, head if end is None else end

    def _check_same_log(self, cursor: int, manifest_id: str) -> None:
        if self._manifest_id(cursor) != manifest_id:
            raise CursorGap(
                f"the cursor {cursor} has another manifest in the stream {self._reader.stream!r}: this is another "
                "stream, or it was rebuilt or restored. Start again from a snapshot"
            )

    def _manifest_id(self, cursor: int) -> str | None:
        return digest_of(self._reader.commit(cursor).manifest) if cursor else None

    def _page(
        self,
        query: RowQuery,
        rows: list[Row],
        stop: Position | None,
        end: int,
        cursor: int,
        head: int,
    ) -> Page:
        token = (
            token_for(query, Bookmark(*stop, end, self._manifest_id(end) or "")) if stop else None
        )
        return Page(
            rows=rows, next=token, cursor=cursor, manifest_id=self._manifest_id(cursor), head=head
        )

    def _history(self, state: State, subject: str, start: Position, end: int) -> Iterator[Row]:
        """Yield the rows of a URL or section path, from `start` up to the cursor `end`."""
        for where in history_ranges(state, subject, start[0]):
            if where.cursor > end:
                return
            _, first_seq = max((where.cursor, where.first_seq), start)
            yield from rows_in(self._reader, where._replace(first_seq=first_seq))


def _page_url(state: State, url: str) -> str:
    """Return the URL under which a page's rows are: without its hash route, unless that was rendered."""
    if not route_of(url):
        return url
    prefix = table_keys.history_prefix(url)
    first_key, _ = next(iter(state.index.items(prefix)), ("", 0))
    return url if first_key.startswith(prefix) else without_route(url)


def _section_paths(key: str) -> list[str]:
    """Return the section paths that a typed key may mean: a bare `7` may be the number or the string."""
    paths = {canonical.dumps([key])}
    with suppress(ValueError):
        value = canonical.loads(key)
        paths.add(canonical.dumps(value if isinstance(value, list) else [value]))
    return sorted(paths)


def _describe(commit: CommitRecord, chunk_ids: list[str]) -> Manifest:
    return Manifest(
        manifest_id=digest_of(commit.manifest),
        cursor=commit.cursor,
        chunk_ids=chunk_ids,
        chunk_count=commit.rows,
        committed_at=timestamp(commit.committed_ms),
        run_id=commit.run_id,
        epoch=commit.epoch,
        counts=json.loads(commit.counts),
    )
