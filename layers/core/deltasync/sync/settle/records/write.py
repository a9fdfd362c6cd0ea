"""Writing the rows and tables of the records that were admitted."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from deltasync.identity.ids import chunk_id
from deltasync.log.append import Appender
from deltasync.log.state import LiveRecord, State
from deltasync.log.table import Entry, Segment
from deltasync.model.row import Event
from deltasync.sync.observations import RecordChange
from deltasync.sync.settle.records.decide import RecordSet
from deltasync.sync.settle.records.describe import RecordDescriber
from deltasync.sync.stage.stored_records import with_old_rows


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
    for position, own_sets in groupby(record_sets, key=lambda each: each.source.position):
        written[position] = _SourceWriter(state, list(own_sets), sharing, appender).write()
    return written


class _SharedChunks:
    """Two sources with one URL can hold the very same chunk. It arrives with the first, and leaves with the last."""

    def __init__(self, record_sets: list[RecordSet]) -> None:
        # By URL and source: the hash that this run gives to each path that it changes.
        self._digests_after: defaultdict[tuple[str, str], dict[str, str | None]] = defaultdict(dict)
        for each in record_sets:
            name = each.source.name
            for change in each.changes() if each.shared_urls else ():
                self._digests_after[change.old_url or each.url, name][change.path] = None
                if change.digest:
                    self._digests_after[each.url, name][change.path] = change.digest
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


class _SourceWriter:
    """Writes the sets of one source together, since a record can pass from one to another."""

    def __init__(
        self, state: State, sets: list[RecordSet], sharing: _SharedChunks, appender: Appender
    ) -> None:
        source = sets[0].source
        self._state = state
        self._sets = {each.url: each for each in sets}
        self._sharing = sharing
        self._appender = appender
        self._source = source.name
        self._describer = RecordDescriber(source.source.records, source.records)
        # One string an entry, "path NUL value": it sorts by path, and is small enough for a million.
        self._entries: dict[str, list[str]] = {url: [] for url in self._sets}
        self._growth: Counter[str] = Counter()

    def write(self) -> list[WrittenRecordSet]:
        for record_set in self._sets.values():
            for change in with_old_rows(self._state, record_set.changes()):
                new = self._write_change(record_set, change)
                self._note_entries(record_set.url, change, new)
            self._appender.counts["SNAPSHOT_NO_DIFF"] += record_set.unchanged
        return list(self._write_tables())

    def _note_entries(self, url: str, change: RecordChange, new: LiveRecord | None) -> None:
        old_url = change.old_url or url
        if change.old:
            self._growth[old_url] -= 1
        if new:
            self._growth[url] += 1
            self._entries[url].append(f"{change.path}\0{new.stored()}")
        if new is None or old_url != url:
            self._entries[old_url].append(f"{change.path}\0")

    def _write_tables(self) -> Iterator[WrittenRecordSet]:
        for url, entries in self._entries.items():
            entries.sort()
            table = self._sets[url].table
            segments = self._appender.write_table(table, map(_entry, entries), len(entries))
            yield WrittenRecordSet(url, segments, self._growth[url], changed=bool(entries))

    def _write_change(self, record_set: RecordSet, change: RecordChange) -> LiveRecord | None:
        """Append the rows of one change, and return the record's value in the table after it."""
        old_set = self._sets[change.old_url or record_set.url]
        shared_old = change.old if old_set.shared else None
        if shared_old and not self._sharing.may_leave(old_set, change.path, shared_old):
            change = change._replace(old=None)
        if change.digest is None:
            self._leave("REMOVED", old_set.url, change)
            return None

        place = self._sharing.place_of(record_set, change) if record_set.shared else None
        if place:
            self._leave("REMOVED", old_set.url, change)
            return LiveRecord(change.digest, place)

        place = self._arrive(record_set.url, change)
        if record_set.shared:
            self._sharing.note_arrival(record_set, change, place)
        self._leave("SUPERSEDED", old_set.url, change)
        return LiveRecord(change.digest, place)

    def _arrive(self, url: str, change: RecordChange) -> str:
        assert change.digest and change.text
        event: Event = "NEW"
        body = {"text": change.text, "record": change.record}
        if change.old:
            event, changes = self._describer.update(change)
            body["replaces"] = chunk_id(change.old_url or url, change.path, change.old.digest)
            body.update(changes)
        body.update(self._describer.label(change.record or change.text))
        return self._appender.arrive(
            event, self._source, url, change.path, change.digest, body, change.cause
        )

    def _leave(self, event: Event, url: str, change: RecordChange) -> None:
        if change.old is None:
            return
        assert change.old_record
        digest, place = change.old
        body = {"record": change.old_record, **self._describer.label(change.old_record)}
        self._appender.leave(
            event, self._source, url, change.path, digest, place, change.cause, **body
        )


def _entry(packed: str) -> Entry:
    path, _, value = packed.partition("\0")
    return path, value or None
