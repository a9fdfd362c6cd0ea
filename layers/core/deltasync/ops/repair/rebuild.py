"""Building a state that agrees with the log.

What can still be read of the old state is kept where it agrees. The rest comes from the rows and the runs' records.
A rebuilt entry has no validators, so the next sync reads it in full and compares chunks.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from deltasync.errors import StoreDamaged
from deltasync.identity.urls import host_of
from deltasync.log.lease import Lease
from deltasync.log.objects import Writer
from deltasync.log.read.reader import Reader
from deltasync.log.rows import record_of, stored_rows
from deltasync.log.state import (
    NEVER_READ,
    DocumentState,
    LiveRecord,
    PageSeen,
    RecordsSeen,
    SourceState,
    State,
    document_from,
    source_from,
    to_value,
)
from deltasync.log.table import Segment, Table
from deltasync.ops.repair.known_sources import sources_from_runs
from deltasync.ops.repair.layout import layout_of
from deltasync.ops.repair.replay import LiveChunk, replay_log
from deltasync.sync.env import Env

UNKNOWN_CONFIG = "unknown"  # equals no fingerprint, so the next sync sets the source up

RecordTables = defaultdict[str, dict[str, dict[str, str]]]  # by source name, URL and section path


def rebuild_state(env: Env, lease: Lease, keep_lease: Callable[[], None]) -> str:
    """Write a state for the cursor at which the lease was taken, and return its reference."""
    return _Rebuilder(env, lease, keep_lease).rebuild()


class _Rebuilder:
    def __init__(self, env: Env, lease: Lease, keep_lease: Callable[[], None]) -> None:
        run = lease.run
        reader = Reader(env.store, run.stream)
        self._objects = reader.objects
        self._writer = Writer(reader.objects, run.run_id, "state")
        self._object_bytes = env.sizes.object_bytes
        self._keep_lease = keep_lease
        self._log = replay_log(reader, run.base_cursor, keep_lease)
        self._rows = State(reader.objects, None)  # only for reading live rows by their places
        self._rows.live = reader.live(run.base_cursor)

        self._old = State(reader.objects, None)
        with suppress(StoreDamaged):
            self._old = State(reader.objects, run.base_state)
        salvaged = _readable(self._old.sources)
        self._sources = {name: source_from(value) for name, value in salvaged.items()}
        if not salvaged:
            self._sources = sources_from_runs(env.store, run.stream, keep_lease)

    def rebuild(self) -> str:
        documents = self._documents()
        self._count_pages(documents)
        self._write_record_tables()
        for name, commit in self._log.last_change.items():
            source = self._sources.get(name)
            if source and source.config and source.changed_cursor is None:
                source.changed_cursor = commit.cursor
                source.changed_ms = commit.committed_ms
        root = {
            "documents": self._write({url: to_value(page) for url, page in documents.items()}),
            "sources": self._write({name: to_value(each) for name, each in self._sources.items()}),
            "live": self._rows.live.segments,
            "index": self._write(self._log.index),
        }
        return self._writer.json(root)

    def _documents(self) -> dict[str, DocumentState]:
        old = {url: document_from(value) for url, value in _readable(self._old.documents).items()}
        documents = {}
        for url in sorted(old.keys() | self._log.live.keys()):
            live = [chunk for chunk in self._log.live[url].values() if not chunk.is_record]
            chunks = [[chunk.path, chunk.digest, chunk.place] for chunk in live]
            known = old.get(url)
            if known and sorted(known.chunks) == sorted(chunks):
                documents[url] = known
            elif live:
                owners = known.owners if known else [self._owner(live[-1].source, url)]
                seen = PageSeen(reading=NEVER_READ, body=NEVER_READ)
                documents[url] = DocumentState(seen, owners, chunks=chunks)
        return documents

    def _owner(self, name: str, url: str) -> str:
        """Return the source that has a chunk now, given the one that brought it.

        A chunk that outlived its source was also another's: most likely one with that URL, or a site on its host.
        """
        source = self._sources.setdefault(name, SourceState(url=url, config=UNKNOWN_CONFIG))
        if source.config:
            return name
        standing = {other: each for other, each in self._sources.items() if each.config}
        same_url = [other for other, each in standing.items() if each.url == url]
        same_site = [
            other
            for other, each in standing.items()
            if each.method and host_of(each.url) == host_of(url)
        ]
        if same_url or same_site:
            return (same_url or same_site)[0]
        source.url = url
        source.config = UNKNOWN_CONFIG  # so that `status` lists it, and it can be forgotten again
        return name

    def _count_pages(self, documents: dict[str, DocumentState]) -> None:
        urls_by_owner = defaultdict(list)
        for url, document in documents.items():
            for name in document.owners:
                urls_by_owner[name].append(url)
                self._sources.setdefault(name, SourceState(url=url, config=UNKNOWN_CONFIG))
        for name, source in self._sources.items():
            urls = urls_by_owner[name]
            source.documents = len(urls)
            source.sole = urls[0] if len(urls) == 1 else None
            source.found = source.found or bool(urls)

    def _write_record_tables(self) -> None:
        old = self._old_record_tables()
        tables = self._record_tables(old)
        for name, source in self._sources.items():
            own = tables[name]
            source.tables = {url: self._write(table) for url, table in own.items()}
            source.records = sum(map(len, own.values()))
            if own != old[name]:
                # No response is known to give exactly these records.
                layout = source.seen.get("layout")
                source.seen = RecordsSeen(layout=layout) if layout else RecordsSeen()
            if own and "layout" not in source.seen:
                values = own.get(source.url) or next(iter(own.values()))
                source.seen = RecordsSeen(layout=layout_of(self._records(values.values())))

    def _old_record_tables(self) -> RecordTables:
        tables: RecordTables = defaultdict(dict)
        for name, source in self._sources.items():
            for url in source.tables:
                tables[name][url] = _readable(self._old.records(source, url))
        return tables

    def _record_tables(self, old: RecordTables) -> RecordTables:
        """Give each live record to the sources whose old tables have it, or else to the one that brought it."""
        holders_by_url = defaultdict(list)
        for name, by_url in old.items():
            for url in by_url:
                holders_by_url[url].append(name)
        tables: RecordTables = defaultdict(dict)
        for url, chunks in self._log.live.items():
            for chunk in (chunk for chunk in chunks.values() if chunk.is_record):
                value = LiveRecord(chunk.digest, chunk.place).stored()
                holders = [
                    name for name in holders_by_url[url] if old[name][url].get(chunk.path) == value
                ]
                for name in holders or [self._owner(chunk.source, url)]:
                    self._put_record(tables, name, url, chunk)
        return tables

    def _put_record(self, tables: RecordTables, name: str, url: str, chunk: LiveChunk) -> None:
        """A source has one record for each key. An older one that it brought stayed live for another source."""
        table = tables[name].setdefault(url, {})
        if chunk.path in table:
            heir = self._source_without(tables, url, chunk.path, name)
            tables[heir].setdefault(url, {})[chunk.path] = table[chunk.path]
        table[chunk.path] = LiveRecord(chunk.digest, chunk.place).stored()

    def _source_without(self, tables: RecordTables, url: str, path: str, like: str) -> str:
        """Return a source of this URL that lacks a record. If none is known, one is made up, to be forgotten."""
        for name, source in self._sources.items():
            if source.config and source.url == url and path not in tables[name].get(url, {}):
                return name
        name = f"{like} (recovered {len(self._sources)})"
        self._sources[name] = SourceState(url=url, config=UNKNOWN_CONFIG)
        return name

    def _records(self, values: Iterable[str]) -> Iterable[dict[str, Any]]:
        places = (LiveRecord.parse(value).place for value in values)
        for _, row in stored_rows(self._rows, places):
            self._keep_lease()
            yield json.loads(record_of(row))

    def _write(self, entries: Mapping[str, Any]) -> list[Segment]:
        self._keep_lease()
        ordered = ((key, entries[key]) for key in sorted(entries))
        return Table(self._objects).updated(ordered, len(entries), self._writer, self._object_bytes)


def _readable(table: Table) -> dict[str, Any]:
    """Return a table's entries, or none if a part is damaged: that part may have replaced any of the others."""
    try:
        return table.load()
    except StoreDamaged:
        return {}
