"""Both ports in memory, for scratch data, tests and simulations."""

import threading
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator, Sequence

from deltasync.errors import ConditionFailed
from deltasync.storage.ports import Item, ObjectInfo, Write, check_transaction


class MemoryLog:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._items: dict[tuple[str, str], Item] = {}
        self._order: list[tuple[str, str]] = []

    def get(self, partition: str, key: str) -> Item | None:
        with self._lock:
            item = self._items.get((partition, key))
        return None if item is None else dict(item)

    def query(
        self,
        partition: str,
        prefix: str,
        *,
        after: str | None = None,
        limit: int,
        reverse: bool = False,
    ) -> list[tuple[str, Item]]:
        with self._lock:
            low = bisect_left(self._order, (partition, prefix))
            high = bisect_left(self._order, (partition, prefix + "\x80"))
            if after is not None and reverse:
                high = min(high, bisect_left(self._order, (partition, after)))
            elif after is not None:
                low = max(low, bisect_right(self._order, (partition, after)))
            places = range(low, high)[:: -1 if reverse else 1][:limit]
            return [
                (self._order[place][1], dict(self._items[self._order[place]])) for place in places
            ]

    def transact(self, partition: str, writes: Sequence[Write]) -> None:
        check_transaction(writes)
        with self._lock:
            for write in writes:
                if not write.allows(self._items.get((partition, write.key))):
                    raise ConditionFailed(write.key)
            for write in writes:
                address = (partition, write.key)
                self._set(address, write.applied_to(self._items.get(address)))

    def _set(self, address: tuple[str, str], item: Item | None) -> None:
        if item is not None:
            if address not in self._items:
                insort(self._order, address)
            self._items[address] = item
        elif self._items.pop(address, None) is not None:
            del self._order[bisect_left(self._order, address)]


class MemoryObjects:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blobs: dict[str, bytes] = {}

    def put(self, key: str, data: bytes) -> None:
        with self._lock:
            self._blobs[key] = data

    def get(self, key: str) -> bytes | None:
        with self._lock:
            return self._blobs.get(key)

    def list(self, prefix: str) -> Iterator[ObjectInfo]:
        with self._lock:
            keys = sorted(key for key in self._blobs if key.startswith(prefix))
            return iter([ObjectInfo(key, len(self._blobs[key])) for key in keys])

    def delete(self, keys: Sequence[str]) -> None:
        with self._lock:
            for key in keys:
                self._blobs.pop(key, None)
