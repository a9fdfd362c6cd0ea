"""Object stores for what is not meant to last."""

import threading
from collections.abc import Iterator, Sequence

from deltasync.storage.ports import ObjectInfo, ObjectStore

BUFFER_BYTES = 64 << 20


class Discard:
    """Keeps nothing, so that a dry run can take the very path of a real one."""

    def put(self, key: str, data: bytes) -> None:
        pass

    def get(self, key: str) -> bytes | None:
        return None

    def list(self, prefix: str) -> Iterator[ObjectInfo]:
        return iter(())

    def delete(self, keys: Sequence[str]) -> None:
        pass


class Buffered:
    """Keeps objects in memory up to a size, and passes the rest on. A run within one process stages into this."""

    def __init__(self, behind: ObjectStore, max_bytes: int = BUFFER_BYTES) -> None:
        self._behind, self._room_bytes = behind, max_bytes
        self._held: dict[str, bytes] = {}
        self._passed_on: set[str] = set()
        self._lock = threading.Lock()

    def put(self, key: str, data: bytes) -> None:
        with self._lock:
            if key in self._held:
                return
            if len(data) <= self._room_bytes:
                self._held[key] = data
                self._room_bytes -= len(data)
                return
            self._passed_on.add(key)
        self._behind.put(key, data)

    def get(self, key: str) -> bytes | None:
        return self._held[key] if key in self._held else self._behind.get(key)

    def list(self, prefix: str) -> Iterator[ObjectInfo]:
        yield from [
            ObjectInfo(key, len(data)) for key, data in self._held.items() if key.startswith(prefix)
        ]
        yield from (info for info in self._behind.list(prefix) if info.key not in self._held)

    def delete(self, keys: Sequence[str]) -> None:
        for key in keys:
            self._held.pop(key, None)
        self._behind.delete([key for key in keys if key in self._passed_on])

    def flush(self, except_key: str) -> None:
        """Write every object that is in memory, but for one, to the backing store."""
        for key, data in self._held.items():
            if key != except_key:
                self._behind.put(key, data)

    def clear(self) -> None:
        """Delete all that was put here."""
        if self._passed_on:
            self.delete(sorted(self._passed_on))
        self._held.clear()
