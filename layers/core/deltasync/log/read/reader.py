"""Reading a stream. Every path starts at the head and goes through a commit record, so no uncommitted row is seen."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import TypeVar

import orjson

from deltasync.errors import CursorGap, InvalidRequest, MissingObject, NotFound
from deltasync.log import table_keys
from deltasync.log.commit import CommitRecord, read_commit, read_commits
from deltasync.log.head import Head, read_head
from deltasync.log.objects import Objects
from deltasync.log.rows import StoredRow
from deltasync.log.state import Place, State
from deltasync.log.table import Table
from deltasync.log.table_keys import LivePart
from deltasync.model.points import moment_ms
from deltasync.model.result import Health
from deltasync.model.row import Row
from deltasync.storage.ports import Store

T = TypeVar("T")


class Reader:
    def __init__(self, store: Store, stream: str) -> None:
        self.store = store
        self.stream = stream
        self.objects = Objects(store.objects, stream)
        # Objects never change, and a diff looks up many chunks that lie side by side.
        self._state = lru_cache(1)(partial(State, self.objects))
        self._lines = lru_cache(4)(self.objects.lines)
        self._manifest = lru_cache(4)(self.objects.json)

    def head(self, reaching: int = 0) -> Head:
        """Read the head. Raises CursorGap unless the log has come as far as the cursor `reaching`."""
        head = read_head(self.store, self.stream)
        if reaching < 0:
            raise InvalidRequest("a cursor is 0 or more")
        if reaching > head.cursor:
            looks_like_a_date = re.fullmatch(r"20[0-9]{2}[01][0-9][0-3][0-9]", str(reaching))
            hint = "; a date needs its hyphens, as in 2026-03-31" if looks_like_a_date else ""
            raise CursorGap(
                f"the cursor {reaching} is ahead of the head of the stream {self.stream!r}, which is {head.cursor}: "
                f"check the store and the stream, or start again from a snapshot{hint}"
            )
        return head

    def cursor(self) -> int:
        return self.head().cursor

    def cursor_of(self, point: int | str) -> int:
        """Return a cursor as it is, and for a date or time the last cursor committed by then, or 0."""
        if isinstance(point, int):
            return point
        cursors = range(1, self.cursor() + 1)
        return bisect_right(
            cursors, moment_ms(point), key=lambda cursor: self.commit(cursor).committed_ms
        )

    def health(self) -> Health:
        """Return how the stream is doing. Raises StoreDamaged if a local log is corrupt or leads nowhere."""
        self.store.check()
        head = self.head()
        if self.store.is_local:  # A stack's health function may read no object.
            if head.cursor:
                self.objects.stored(self.commit(head.cursor).manifest)
            self.from_state(lambda state: state.ref and self.objects.stored(state.ref))
        return head.health(self.store.clock.now_ms())

    def commit(self, cursor: int) -> CommitRecord:
        return read_commit(self.store, self.stream, cursor)

    def rows(self, commit: CommitRecord, from_seq: int = 0) -> Iterator[Row]:
        return (stored.row() for stored in self._stored(commit, from_seq))

    def rows_at(self, places: Sequence[Place]) -> list[Row]:
        """Return the rows at these places, in the order given."""
        commits = {cursor: self.commit(cursor) for cursor in {place.cursor for place in places}}
        rows = {}
        for place in sorted(places):  # so that each object is read once
            commit = commits[place.cursor]
            earlier_parts = self._manifest(commit.manifest)["parts"][: place.part]
            seq = sum(count for _, count in earlier_parts) + place.line
            rows[place] = next(self.rows(commit, seq))
        return [rows[place] for place in places]

    def stored(self, start: tuple[int, int], until: int) -> Iterator[StoredRow]:
        """Yield the log from the (cursor, seq) `start` to the end of a cursor that the head has reached."""
        for commit in read_commits(self.store, self.stream, start[0] - 1, until):
            yield from self._stored(commit, start[1] if commit.cursor == start[0] else 0)

    def changes(self, after: int | str) -> Iterator[Row]:
        cursor = self.cursor_of(after)
        return (stored.row() for stored in self.stored((cursor + 1, 0), self.head(cursor).cursor))

    def snapshot(
        self, at: int | str | None = None, start: tuple[int, int] = (0, 0)
    ) -> Iterator[Row]:
        """Yield the live rows at a cursor in log order, from the (cursor, seq) `start` on."""
        cursor = self.cursor_of(at or 0)
        head = self.head(cursor)
        if at is None:
            cursor = head.cursor
        return self._live_rows(cursor, start) if cursor else iter(())

    def chunk(self, chunk_id: str) -> Row:
        """Return the row with which this id last arrived, whether or not it is still live."""
        if found := self.from_state(lambda state: state.index.get(table_keys.chunk_key(chunk_id))):
            cursor, seq = found
            row = next(self.rows(self.commit(cursor), seq))
            if row.chunk_id == chunk_id:
                return row
        raise NotFound(
            f"the stream {self.stream!r} has never had a chunk with the id {chunk_id[:64]!r}"
        )

    def from_state(self, read: Callable[[State], T]) -> T:
        """Read the head's state. The collector may take it once a run has replaced it, and then the new one serves."""
        ref = self.head().state
        while True:
            try:
                return read(self._state(ref))
            except MissingObject:
                latest = self.head().state
                if latest == ref:
                    raise
                ref = latest

    def live(self, at: int) -> Table:
        """Return the table of the rows that are live at a cursor."""
        return Table(self.objects, self._manifest(self.commit(at).manifest)["live"] if at else ())

    def _stored(self, commit: CommitRecord, from_seq: int) -> Iterator[StoredRow]:
        first_seq = 0
        for part, (ref, count) in enumerate(self._manifest(commit.manifest)["parts"]):
            if first_seq + count > from_seq:
                lines = self._lines(ref)
                for line in range(max(0, from_seq - first_seq), count):
                    yield StoredRow(commit, part, first_seq + line, orjson.loads(lines[line]))
            first_seq += count

    def _live_rows(self, at: int, start: tuple[int, int]) -> Iterator[Row]:
        for key, value in self.live(at).items(table_keys.live_key(start[0], 0)):
            cursor, part = table_keys.parse_live_key(key)
            live = LivePart.from_value(value)
            end_seq = live.first_seq + live.mask.bit_length()
            if (cursor, end_seq) <= start:
                continue
            commit = self.commit(cursor)
            lines = self.objects.lines(live.ref)
            for line in live.lines():
                seq = live.first_seq + line
                if (cursor, seq) >= start:
                    yield StoredRow(commit, part, seq, orjson.loads(lines[line])).row()
