"""Reading from the log what a page said before the run. The state has only hashes."""

from functools import lru_cache
from typing import Any

import orjson

from deltasync.log import table_keys
from deltasync.log.state import Place, State
from deltasync.log.table_keys import LivePart
from deltasync.sync.likeness import template
from deltasync.sync.settle.pages.observed import ObservedPage

CACHED_PARTS = 4


class StoredText:
    def __init__(self, state: State) -> None:
        self._state = state
        self._lines = lru_cache(CACHED_PARTS)(self._read_part)
        self._chars_by_part: dict[tuple[int, int], list[int]] = {}

    def chars(self, chunks: list[list[str]]) -> int:
        """Return the length of the text of some live chunks."""
        total = 0
        for _, _, place in chunks:
            cursor, part, line = Place.parse(place)
            if (cursor, part) not in self._chars_by_part:
                rows = map(orjson.loads, self._lines(cursor, part))
                self._chars_by_part[cursor, part] = [len(row.get("text") or "") for row in rows]
            total += self._chars_by_part[cursor, part][line]
        return total

    def template(self, page: ObservedPage) -> str | None:
        """Return the template of a page that has live chunks."""
        rows = [self._row(place) for _, _, place in page.old_chunks]
        texts = [row["text"] for row in rows]
        return template(texts, page.url, rows[0]["title"], rows[0]["headings"])

    def _row(self, place: str) -> Any:
        cursor, part, line = Place.parse(place)
        return orjson.loads(self._lines(cursor, part)[line])

    def _read_part(self, cursor: int, part: int) -> list[bytes]:
        live = LivePart.from_value(self._state.live.get(table_keys.live_key(cursor, part)))
        return self._state.objects.lines(live.ref)
