"""Writing one commit's objects: the manifest with its rows, and the state that follows from it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from deltasync.identity.ids import chunk_id
from deltasync.log import table_keys
from deltasync.log.head import FORMAT
from deltasync.log.lease import Lease
from deltasync.log.objects import Kind, LineWriter, Objects, Writer
from deltasync.log.state import Place, State, to_value
from deltasync.log.table import Entry, Segment, Table
from deltasync.log.table_keys import LivePart
from deltasync.model.row import Cause

_SEQ_DIGITS = 9


class Appender:
    """Writes a commit's rows and state. Nothing that it writes can be reached until a commit names it."""

    def __init__(self, lease: Lease, state: State, into: Objects, object_bytes: int) -> None:
        self.cursor = lease.run.base_cursor + 1
        self.counts: Counter[str] = Counter()
        self.rows = 0
        self._run = lease.run
        self._state = state
        self._into = into
        self._object_bytes = object_bytes
        self._parts = LineWriter(self._writer("log"), object_bytes)
        self._files = LineWriter(self._writer("log"), object_bytes)
        # Bit masks of the lines that arrive, by part, and of those that leave, by cursor and part.
        self._arrived: defaultdict[int, int] = defaultdict(int)
        self._retired: defaultdict[tuple[int, int], int] = defaultdict(int)
        # One string an entry, not a tuple: a commit of a million rows keeps two million of these.
        self._chunks: list[str] = []
        self._history: list[str] = []
        self._subject: str | None = None
        self._subject_seq = 0

    def arrive(
        self,
        event: str,
        source: str,
        url: str,
        path: str,
        digest: str,
        body: Mapping[str, Any],
        cause: Cause | None = None,
    ) -> str:
        """Add a live row, and return its place. A record's `body` has the key `record`."""
        identity = chunk_id(url, path, digest)
        self._chunks.append(f"{table_keys.chunk_key(identity)}{self.rows:0{_SEQ_DIGITS}d}")
        if cause:
            body = {**body, "cause": cause}
        part, line = self._add(event, identity, source, url, path, digest, body)
        self._arrived[part] |= 1 << line
        return f"{self.cursor}.{part}.{line}"

    def leave(
        self,
        event: str,
        source: str,
        url: str,
        path: str,
        digest: str,
        place: str,
        cause: Cause | None = None,
        **body: Any,
    ) -> None:
        """Add the tombstone of the chunk that arrived at `place`."""
        cursor, part, line = Place.parse(place)
        self._retired[cursor, part] |= 1 << line
        if cause:
            body["cause"] = cause
        self._add(
            event, chunk_id(url, path, digest), source, url, path, digest, {"since": cursor, **body}
        )

    def add_file(self, source: str, fetch: Mapping[str, Any]) -> None:
        """Record a file that rows of this commit came from."""
        self._files.add({"source": source, **fetch})

    def write_table(
        self, table: Table, changes: Iterable[Entry], count: int, kind: Kind = "state"
    ) -> list[Segment]:
        return table.updated(changes, count, self._writer(kind), self._object_bytes)

    def finish(
        self, documents: Mapping[str, Any], sources: Mapping[str, Any]
    ) -> tuple[str | None, str | None]:
        """Write the manifest, if there are rows, and the new state. Returns the reference of each.

        `documents` and `sources` hold the state entries that changed. None deletes an entry.
        """
        state = self._state
        manifest = None
        root = dict(state.root)
        for name, table, changes in (
            ("documents", state.documents, documents),
            ("sources", state.sources, sources),
        ):
            entries = ((key, changes[key] and to_value(changes[key])) for key in sorted(changes))
            root[name] = self.write_table(table, entries, len(changes))
        if self.rows:
            self._end_subject()
            parts = self._parts.flush()
            live = sorted(self._live_changes(parts))
            # Of kind `log`, not `state`: a snapshot at this cursor needs it for as long as the manifest is kept.
            root["live"] = self.write_table(state.live, live, len(live), "log")
            root["index"] = self.write_table(
                state.index, self._index(), len(self._chunks) + len(self._history)
            )
            about = {"format": FORMAT, "cursor": self.cursor, "runId": self._run.run_id}
            contents = {"parts": parts, "files": self._files.flush(), "live": root["live"]}
            manifest = self._writer("log").json(about | contents)
        if root == state.root:
            return manifest, state.ref
        return manifest, self._writer("state").json(root)

    def _writer(self, kind: Kind) -> Writer:
        return Writer(self._into, self._run.run_id, kind)

    def _add(
        self,
        event: str,
        identity: str,
        source: str,
        url: str,
        path: str,
        digest: str,
        body: Mapping[str, Any],
    ) -> tuple[int, int]:
        subject = path if "record" in body else url
        if subject != self._subject:
            self._end_subject()
            self._subject = subject
            self._subject_seq = self.rows
        self.counts[event] += 1
        self.rows += 1
        row = {
            "event": event,
            "chunkId": identity,
            "source": source,
            "sourceUrl": url,
            "sectionPath": path,
        }
        return self._parts.add({**row, "contentHash": digest, **body})

    def _end_subject(self) -> None:
        """Note, for the history index, the rows just added for one page or record."""
        if self._subject is None:
            return
        prefix = table_keys.history_prefix(self._subject)
        position = table_keys.position(self.cursor, self._subject_seq)
        self._history.append(f"{prefix}{position} {self.rows - self._subject_seq}")

    def _live_changes(self, parts: list[tuple[str, int]]) -> Iterator[Entry]:
        """Yield the entries of `live` that change: older parts lose lines, and this commit's parts are added."""
        for (cursor, part), retired in sorted(self._retired.items()):
            key = table_keys.live_key(cursor, part)
            before = LivePart.from_value(self._state.live.get(key))
            after = before._replace(mask=before.mask & ~retired)
            yield key, after.to_value() if after.mask else None
        first_seq = 0
        for part, (ref, count) in enumerate(parts):
            if part in self._arrived:
                live = LivePart(ref, first_seq, self._arrived[part])
                yield table_keys.live_key(self.cursor, part), live.to_value()
            first_seq += count

    def _index(self) -> Iterator[Entry]:
        self._chunks.sort()
        for entry in self._chunks:
            yield entry[:-_SEQ_DIGITS], (self.cursor, int(entry[-_SEQ_DIGITS:]))
        self._history.sort()
        for entry in self._history:
            key, count = entry.split(" ")
            yield key, int(count)
