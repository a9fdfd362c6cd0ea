"""The net change between two cursors: the log's own rows, less those that cancel out."""

from collections.abc import Iterator
from typing import Any

import orjson

from deltasync.log import table_keys as index
from deltasync.log.read.reader import Reader
from deltasync.log.rows import DELETIONS, Stored, lines_of

# A chunk that left and came back is found by comparing ids, which every page does anew. Past these sizes both of its
# rows are delivered instead, which gives the same end.
MAX_COMPARED_PARTS = 200
MAX_COMPARED_ROWS = 50_000


class Net:
    def __init__(self, reader: Reader, after: int, until: int) -> None:
        self._reader, self._after = reader, after
        self._then, self._now = reader.live(after).load(), reader.live(until).load()
        self._restored = self._find_restored()

    def keeps(self, stored: Stored) -> bool:
        if stored.fields["chunkId"] in self._restored:
            return False
        if stored.fields["event"] in DELETIONS:
            return bool(stored.fields["since"] <= self._after)
        entry = self._now.get(index.live_key(stored.commit.cursor, stored.part))
        return entry is not None and bool(int(entry[2], 16) >> (stored.seq - entry[1]) & 1)

    def _find_restored(self) -> set[str]:
        gone, come = list(_only_in(self._then, self._now)), list(_only_in(self._now, self._then))
        rows = sum(mask.bit_length() for _, mask in gone + come)
        if (
            not gone
            or not come
            or len(gone + come) > MAX_COMPARED_PARTS
            or rows > MAX_COMPARED_ROWS
        ):
            return set()
        return self._ids(gone) & self._ids(come)

    def _ids(self, parts: list[tuple[str, int]]) -> set[str]:
        ids = set()
        for ref, mask in parts:
            lines = self._reader.objects.lines(ref)
            ids |= {orjson.loads(lines[number])["chunkId"] for number in lines_of(mask)}
        return ids


def _only_in(one: dict[str, Any], other: dict[str, Any]) -> Iterator[tuple[str, int]]:
    """Each part with lines that are live in one table and not in the other, and the mask of those."""
    for key, (ref, _, mask) in one.items():
        if lines := int(mask, 16) & ~int(other[key][2] if key in other else "0", 16):
            yield ref, lines
