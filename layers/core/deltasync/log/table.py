"""A sorted map kept as immutable segments, oldest first: a base with deltas, compacted now and then.

A segment is merged into the one before it when that is no longer more than twice its size. So a table of n entries
has at most log2(n) segments, and an entry is written O(log n) times over its life, however large the table is.
"""

import heapq
import threading
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, TypedDict

import orjson

from deltasync.log.objects import Objects, Writer

Entry = tuple[str, Any]  # a value of None deletes the key
CACHED_BLOCKS = 48


class Segment(TypedDict):
    ref: str  # its one block; or, if `blocks` > 1, a list of [first key, reference] for each
    blocks: int
    entries: int


class Table:
    def __init__(self, objects: Objects, segments: Sequence[Segment] = ()) -> None:
        self.segments = list(segments)
        self._objects = objects
        self._index = lru_cache(None)(objects.json)
        self._block = lru_cache(CACHED_BLOCKS)(lambda ref: dict(objects.json(ref)))
        self._lock = threading.Lock()
        self._preloaded: dict[str, Any] = {}

    def preload(self, keys: Iterable[str]) -> None:
        """Look these up now, in order. Out of order, a table that outgrows the cache costs a read for each key."""
        if sum(segment["blocks"] for segment in self.segments) > CACHED_BLOCKS:
            self._preloaded = {key: self.get(key) for key in sorted(keys)}
            self._block.cache_clear()

    def get(self, key: str) -> Any:
        if key in self._preloaded:
            return self._preloaded[key]
        with self._lock:  # or every thread that misses the cache at once would fetch the same block
            for segment in reversed(self.segments):
                blocks = self._blocks(segment)
                position = bisect_right(blocks, key, key=itemgetter(0))
                if not position:
                    continue
                _, ref = blocks[position - 1]
                block = self._block(ref)
                if key in block:
                    return block[key]
        return None

    def items(self, start: str = "") -> Iterator[Entry]:
        """Yield the entries from the key `start` on, in order, with one block of each segment in memory."""
        layers = [self._scan(segment, start) for segment in self.segments]
        return (entry for entry in _newest(layers) if entry[1] is not None)

    def load(self) -> dict[str, Any]:
        """Return all entries, in no particular order. This is faster than `items`."""
        entries: dict[str, Any] = {}
        for segment in self.segments:
            for _, ref in self._blocks(segment):
                entries.update(self._objects.json(ref))
        for key in [key for key, value in entries.items() if value is None]:
            del entries[key]
        return entries

    def refs(self) -> Iterator[str]:
        for segment in self.segments:
            yield from {segment["ref"], *(ref for _, ref in self._blocks(segment))}

    def updated(
        self, changes: Iterable[Entry], count: int, writer: Writer, block_bytes: int
    ) -> list[Segment]:
        """Write `count` changes, which are in key order, and return the segments of the table that results."""
        unmerged = list(self.segments)
        merged = [iter(changes)]
        while count and unmerged and unmerged[-1]["entries"] <= 2 * count:
            count += unmerged[-1]["entries"]
            merged.insert(0, self._scan(unmerged.pop(), ""))
        entries = _newest(merged)
        if not unmerged:
            entries = (entry for entry in entries if entry[1] is not None)
        return unmerged + _write_segment(entries, writer, block_bytes)

    def _blocks(self, segment: Segment) -> list[list[str]]:
        """Return the first key and the reference of each of a segment's blocks."""
        return self._index(segment["ref"]) if segment["blocks"] > 1 else [["", segment["ref"]]]

    def _scan(self, segment: Segment, start: str) -> Iterator[Entry]:
        blocks = self._blocks(segment)
        first = max(0, bisect_right(blocks, start, key=itemgetter(0)) - 1)
        for _, ref in blocks[first:]:
            yield from ((key, value) for key, value in self._objects.json(ref) if key >= start)


def _newest(layers: list[Iterator[Entry]]) -> Iterator[Entry]:
    """Merge sorted layers, given oldest first. The merge is stable, so the newest entry of a key comes out first."""
    if len(layers) == 1:
        yield from layers[0]
        return
    last = None
    for entry in heapq.merge(*reversed(layers), key=itemgetter(0)):
        if entry[0] != last:
            last = entry[0]
            yield entry


def _write_segment(entries: Iterator[Entry], writer: Writer, block_bytes: int) -> list[Segment]:
    index = []
    count = 0
    for first in entries:
        block = bytearray(b"[" + orjson.dumps(first))
        count += 1
        while len(block) < block_bytes and (entry := next(entries, None)):
            block += b","
            block += orjson.dumps(entry)
            count += 1
        index.append((first[0], writer.write(bytes(block + b"]"))))
    if not index:
        return []
    ref = writer.json(index) if len(index) > 1 else index[0][1]
    return [Segment(ref=ref, blocks=len(index), entries=count)]
