"""The net change between two cursors: the log's own rows, less those that cancel out."""

from collections.abc import Iterator
from typing import Any

import orjson

from deltasync.log import table_keys
from deltasync.log.read.reader import Reader
from deltasync.log.rows import DELETIONS, StoredRow
from deltasync.log.table_keys import LivePart
from deltasync.model.row import Row

# A chunk that left and came back is found by comparing ids, which every page does anew. Past these sizes both of its
# rows are delivered instead, which gives the same end.
MAX_COMPARED_PARTS = 200
MAX_COMPARED_ROWS = 50_000


class NetChanges:
    def __init__(self, reader: Reader, after: int, until: int) -> None:
        self._reader = reader
        self._after = after
        self._live_before = reader.live(after).load()
        self._live_after = reader.live(until).load()
        self._restored = self._find_restored()

    def keeps(self, stored: StoredRow) -> bool:
        """Tell whether a row is part of the net change."""
        if stored.fields["chunkId"] in self._restored:
            return False
        if stored.fields["event"] in DELETIONS:
            return bool(stored.fields["since"] <= self._after)
        value = self._live_after.get(table_keys.live_key(stored.commit.cursor, stored.part))
        return value is not None and LivePart.from_value(value).has_row(stored.seq)

    def row(self, stored: StoredRow) -> Row:
        """Build a row with no cause, since a real change to its chunk may be among the rows that cancel out."""
        row = stored.row()
        return row.model_copy(update={"cause": None}) if row.cause else row

    def _find_restored(self) -> set[str]:
        """Return the ids of the chunks that left and came back."""
        left = list(_only_in(self._live_before, self._live_after))
        arrived = list(_only_in(self._live_after, self._live_before))
        if not left or not arrived:
            return set()
        parts = left + arrived
        rows = sum(part.mask.bit_length() for part in parts)
        if len(parts) > MAX_COMPARED_PARTS or rows > MAX_COMPARED_ROWS:
            return set()
        return self._ids(left) & self._ids(arrived)

    def _ids(self, parts: list[LivePart]) -> set[str]:
        ids = set()
        for part in parts:
            lines = self._reader.objects.lines(part.ref)
            ids |= {orjson.loads(lines[line])["chunkId"] for line in part.lines()}
        return ids


def _only_in(table: dict[str, Any], other: dict[str, Any]) -> Iterator[LivePart]:
    """Yield the lines of each part that are live in one table and not in the other."""
    for key, value in table.items():
        part = LivePart.from_value(value)
        other_mask = LivePart.from_value(other[key]).mask if key in other else 0
        if mask := part.mask & ~other_mask:
            yield part._replace(mask=mask)
