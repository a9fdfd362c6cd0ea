"""Writing the rows and tables of the records that were admitted."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from deltasync.delta.fields import field_changes, status_changed
from deltasync.identity import canonical
from deltasync.identity.ids import chunk_id
from deltasync.log.append import Appender
from deltasync.log.rows import record_of, stored_rows
from deltasync.log.state import LiveRecord, State
from deltasync.log.table import Entry, Segment
from deltasync.model.records import GROUP_FIELD
from deltasync.records.column_memory import ColumnMemory
from deltasync.sync.observations import RecordChange
from deltasync.sync.settle.records.decide import RecordSet

WINDOW_RECORDS = 50_000  # whose old rows are in memory at once

StoredRow = dict[str, Any]


@dataclass(frozen=True)
class WrittenRecordSet:
    url: str
    segments: list[Segment]  # of its table after the run; none if that is empty
    growth: int  # how many more records it has than before
    changed: bool


WrittenRecords = dict[int, list[WrittenRecordSet]]  # by source position


def write_records(state: State, record_sets: list[RecordSet], appender: Appender) -> WrittenRecords:
    """Append the rows of every record that changes, and write the sets' new tables."""
    sharing = _SharedChunks(record_sets)
    written: WrittenRecords = {}
    for record_set in record_sets:
        writer = _RecordSetWriter(state, record_set, sharing, appender)
        written.setdefault(record_set.source.position, []).append(writer.write())
    return written


class _SharedChunks:
    """Two sources with one URL can hold the very same chunk. It arrives with the first, and leaves with the last."""

    def __init__(self, record_sets: list[RecordSet]) -> None:
        # By URL and source: the hash that this run gives to each path that it changes.
        self._digests_after = {
            (each.url, each.source.name): {change.path: change.digest for change in each.changes()}
            for each in record_sets
            if each.shared
        }
        self._arrived: dict[tuple[str, str, str | None], str] = {}
        self._left: set[str] = set()

    def place_of(self, record_set: RecordSet, change: RecordChange) -> str | None:
        """Return where this chunk has arrived already, before this run or in it."""
        key = (record_set.url, change.path, change.digest)
        return record_set.place_if_known(change) or self._arrived.get(key)

    def note_arrival(self, record_set: RecordSet, change: RecordChange, place: str) -> None:
        self._arrived[record_set.url, change.path, change.digest] = place

    def may_leave(self, record_set: RecordSet, path: str, old: LiveRecord) -> bool:
        """Return True once, if no source has this chunk after the run."""
        for name, table in record_set.shared.items():
            digest_before = LiveRecord.parse(table[path]).digest if path in table else None
            changed = self._digests_after.get((record_set.url, name), {})
            if changed.get(path, digest_before) == old.digest:
                return False
        is_first = old.place not in self._left
        self._left.add(old.place)
        return is_first


class _StatusPaths(NamedTuple):
    """The paths that decide whether an update is a change of status, as the records' texts spell them."""

    status: list[str]
    unordered: list[str]


class _RecordSetWriter:
    def __init__(
        self, state: State, record_set: RecordSet, sharing: _SharedChunks, appender: Appender
    ) -> None:
        self._state = state
        self._set = record_set
        self._sharing = sharing
        self._appender = appender
        self._source = record_set.source.name
        self._status_paths = _status_paths(record_set)

    def write(self) -> WrittenRecordSet:
        # One string an entry, "path NUL value": it sorts by path, and is small enough for a million.
        entries = []
        growth = 0
        for change, old_row in self._changes_with_old_rows():
            new = self._write_change(change, old_row)
            entries.append(f"{change.path}\0{new.stored() if new else ''}")
            growth += (new is not None) - (change.old is not None)
        entries.sort()
        segments = self._appender.write_table(self._set.table, map(_entry, entries), len(entries))
        observation = self._set.observation
        if observation:
            changed = self._set.billed + self._set.rereads
            self._appender.counts["SNAPSHOT_NO_DIFF"] += observation.total - changed
        return WrittenRecordSet(self._set.url, segments, growth, changed=bool(entries))

    def _changes_with_old_rows(self) -> Iterator[tuple[RecordChange, StoredRow | None]]:
        changes = self._set.changes()
        while window := list(islice(changes, WINDOW_RECORDS)):
            places = (change.old.place for change in window if change.old)
            old_rows = dict(stored_rows(self._state, places))
            for change in window:
                yield change, old_rows[change.old.place] if change.old else None

    def _write_change(self, change: RecordChange, old_row: StoredRow | None) -> LiveRecord | None:
        """Append the rows of one change, and return the record's value in the table after it."""
        shared = bool(self._set.shared)
        if (
            shared
            and change.old
            and not self._sharing.may_leave(self._set, change.path, change.old)
        ):
            old_row = None
        if change.digest is None:
            self._leave("REMOVED", change, old_row)
            return None

        place = self._sharing.place_of(self._set, change) if shared else None
        if place:
            self._leave("REMOVED", change, old_row)
            return LiveRecord(change.digest, place)

        place = self._arrive(change, old_row)
        if shared:
            self._sharing.note_arrival(self._set, change, place)
        self._leave("SUPERSEDED", change, old_row)
        return LiveRecord(change.digest, place)

    def _arrive(self, change: RecordChange, old_row: StoredRow | None) -> str:
        assert change.digest and change.text
        url = self._set.url
        event = "NEW"
        body = {"text": change.text, "record": change.record}
        if old_row:
            event = "UPDATED"
            body["replaces"] = chunk_id(url, change.path, old_row["contentHash"])
        if old_row and change.cause != "reread":
            before = json.loads(change.before or old_row["text"])
            after = json.loads(change.text)
            if status_changed(before, after, *self._status_paths):
                event = "STATUS_CHANGE"
            body["changes"] = canonical.dumps(list(field_changes(before, after)))
        return self._appender.arrive(
            event, self._source, url, change.path, change.digest, body, change.cause
        )

    def _leave(self, event: str, change: RecordChange, old_row: StoredRow | None) -> None:
        if change.old is None or old_row is None:
            return
        digest, place = change.old
        self._appender.leave(
            event,
            self._source,
            self._set.url,
            change.path,
            digest,
            place,
            change.cause,
            record=record_of(old_row),
        )


def _status_paths(record_set: RecordSet) -> _StatusPaths:
    options = record_set.source.source.records
    if options is None or record_set.observation is None:
        return _StatusPaths([], [])
    columns = record_set.observation.seen["layout"]["columns"]
    options = ColumnMemory(columns=columns).respell(options)
    if options.duplicates == "group":
        return _StatusPaths([f"{GROUP_FIELD}.{path}" for path in options.status], [GROUP_FIELD])
    joined = [join.into for join in options.join]
    return _StatusPaths(list(options.status), [*options.unordered, *joined])


def _entry(packed: str) -> Entry:
    path, _, value = packed.partition("\0")
    return path, value or None
