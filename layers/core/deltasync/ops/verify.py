"""Checking a stream against itself: its hashes, its sequence of cursors, and its state against its log."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson
from pydantic import Field

from deltasync.errors import NotFound, StoreDamaged
from deltasync.identity.ids import chunk_id, content_hash
from deltasync.log import table_keys as index
from deltasync.log.commit import COMMIT, CommitRecord, commit_key
from deltasync.log.head import Head
from deltasync.log.objects import digest_of
from deltasync.log.read.reader import Reader
from deltasync.log.rows import DELETIONS, lines_of
from deltasync.log.runs import load_run
from deltasync.log.state import State, source_from
from deltasync.log.table import Table
from deltasync.model.base import Model
from deltasync.storage.ports import Store, known_fields, scan

MAX_LISTED = 100


class Verdict(Model):
    stream: str
    cursor: int
    rows: int
    live: int
    damage: list[str] = Field(description="What is damaged; at most 100.")
    damage_count: int


def verify(store: Store, stream: str) -> Verdict:
    """Changes nothing, and is safe beside runs and the collector."""
    return _Check(Reader(store, stream)).run()


class _Check:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._objects = reader, reader.objects
        self._live: dict[str, str] = {}  # chunk id -> place
        self._damage: dict[str, None] = {}
        self._checked: set[str] = set()
        self._cursor = self._rows = 0
        self._whole = (
            True  # every row has been read, so a disagreement with `_live` is damage of its own
        )

    def run(self) -> Verdict:
        head = self._reader.head()
        while True:
            self._follow_log(head)
            faults = _StateCheck(self._reader, self._live if self._whole else None).run(head.state)
            beyond = self._reader.store.log.query(
                self._reader.stream, COMMIT, after=commit_key(head.cursor), limit=1
            )
            head, checked = self._reader.head(), head
            if (
                not (faults or beyond) or head.state == checked.state
            ):  # or else a run has replaced what looked wrong
                break
        faults += [
            f"the head is at cursor {checked.cursor}, behind the commit record {item['cursor']}"
            for _, item in beyond
        ]
        damage = list(self._damage | dict.fromkeys(faults))
        figures = {
            "cursor": self._cursor,
            "rows": self._rows,
            "live": len(self._live),
            "damage_count": len(damage),
        }
        return Verdict(stream=self._reader.stream, damage=damage[:MAX_LISTED], **figures)

    def _follow_log(self, head: Head) -> None:
        for _, item in scan(
            self._reader.store, self._reader.stream, COMMIT, after=commit_key(self._cursor)
        ):
            if item["cursor"] > head.cursor:
                break
            self._reach(item["cursor"] - 1)
            self._cursor += 1
            self._check_commit(CommitRecord(**known_fields(CommitRecord, item)))
        self._reach(head.cursor)

    def _reach(self, cursor: int) -> None:
        if self._cursor < cursor:
            span = f"{self._cursor + 1}" + f" to {cursor}" * (cursor > self._cursor + 1)
            self._damage[f"cursor {span}: the commit record is missing"] = None
            self._cursor, self._whole = cursor, False

    def _check_commit(self, commit: CommitRecord) -> None:
        with self._naming(commit, loses_rows=False):
            result = load_run(self._reader.store, commit.run_id).result
            if not result or (result.cursor, result.manifest_id) != (
                commit.cursor,
                digest_of(commit.manifest),
            ):
                raise StoreDamaged(f"the receipt of {commit.run_id} does not name this commit")
        with self._naming(commit):
            manifest = self._objects.json(commit.manifest)
            if (manifest["cursor"], sum(count for _, count in manifest["parts"])) != (
                commit.cursor,
                commit.rows,
            ):
                raise StoreDamaged(
                    f"the commit record does not describe its manifest {commit.manifest}"
                )
            self._check_rows(commit, manifest["parts"])
            with self._naming(commit, loses_rows=False):
                for ref in sorted(
                    set(Table(self._objects, manifest["live"]).refs()) - self._checked
                ):
                    self._checked.add(ref)
                    self._objects.stored(ref)

    def _check_rows(self, commit: CommitRecord, parts: list[tuple[str, int]]) -> None:
        counts: Counter[str] = Counter()
        for part, (ref, _) in enumerate(parts):
            with self._naming(commit):
                for line, row in enumerate(map(orjson.loads, self._objects.lines(ref))):
                    counts[row["event"]] += 1
                    self._apply(row, f"{commit.cursor}.{part}.{line}")
        self._rows += counts.total()
        recorded = {
            event: count
            for event, count in json.loads(commit.counts).items()
            if event != "SNAPSHOT_NO_DIFF"
        }
        if counts.total() == commit.rows and counts != recorded:
            self._damage[
                f"cursor {commit.cursor}: the commit record's counts are not those of its rows"
            ] = None

    def _apply(self, row: dict[str, Any], place: str) -> None:
        identity, leaves = row["chunkId"], row["event"] in DELETIONS
        digest = row["contentHash"] if leaves else content_hash(row["text"])
        if digest != row["contentHash"] or identity != chunk_id(
            row["sourceUrl"], row["sectionPath"], digest
        ):
            raise StoreDamaged(f"the chunk {identity} does not match its hashes")
        if self._whole and (identity in self._live) != leaves:
            raise StoreDamaged(
                f"the chunk {identity} {'leaves, and was not live' if leaves else 'arrives twice'}"
            )
        if leaves:
            self._live.pop(identity, None)
        else:
            self._live[identity] = place

    @contextmanager
    def _naming(self, commit: CommitRecord, loses_rows: bool = True) -> Iterator[None]:
        try:
            yield
        except (StoreDamaged, NotFound) as error:
            self._damage[f"cursor {commit.cursor}: {error}"] = None
            self._whole &= not loses_rows


class _StateCheck:
    """`live` is what replaying the log gave, or None if the log is too damaged to compare with."""

    def __init__(self, reader: Reader, live: dict[str, str] | None) -> None:
        self._objects, self._live = reader.objects, live

    def run(self, ref: str | None) -> list[str]:
        try:
            state = State(self._objects, ref)
            faults = [fault for ref in sorted(state.refs()) for fault in self._unreadable(ref)]
            return (
                faults if faults or self._live is None else list(self._compare(state, self._live))
            )
        except StoreDamaged as error:
            return [f"state: {error}"]

    def _unreadable(self, ref: str) -> Iterator[str]:
        try:
            self._objects.stored(ref)
        except StoreDamaged as error:
            yield f"state: {error}"

    def _compare(self, state: State, live: dict[str, str]) -> Iterator[str]:
        unclaimed = set(live)
        for url, path, digest, place in self._chunks(state):
            unclaimed.discard(identity := chunk_id(url, path, digest))
            if live.get(identity) != place:
                yield f"state: it has the chunk {identity} of {url}, and the log does not have that live there"
        yield from (
            f"state: it lacks the chunk {identity}, which is live in the log"
            for identity in sorted(unclaimed)
        )
        masks = (
            (*map(int, key.split(".")), int(value[2], 16)) for key, value in state.live.items()
        )
        if {
            f"{cursor}.{part}.{line}" for cursor, part, mask in masks for line in lines_of(mask)
        } != set(live.values()):
            yield "state: the table of live rows, which snapshots read, is not what the log gives"
        if any(state.index.get(index.chunk_key(identity)) is None for identity in sorted(live)):
            yield "state: the index lacks a live chunk"

    def _chunks(self, state: State) -> Iterator[tuple[str, ...]]:
        """URL, section path, content hash and place."""
        for url, document in state.documents.items():
            yield from ((url, *chunk) for chunk in document.get("chunks", ()))
        for source in (source_from(value) for _, value in state.sources.items()):
            for url in source.tables:
                yield from (
                    (url, path, *value.split(" "))
                    for path, value in state.records(source, url).items()
                )
