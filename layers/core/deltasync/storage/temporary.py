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

    def __init__(self, backing: ObjectStore, max_bytes: int = BUFFER_BYTES) -> None:
        self._backing = backing
        self._room_bytes = max_bytes
        self._in_memory: dict[str, bytes] = {}
        self._spilled: set[str] = set()
        self._lock = threading.Lock()

    def put(self, key: str, data: bytes) -> None:
        with self._lock:
            if key in self._in_memory:
                return
            if len(data) <= self._room_bytes:
                self._in_memory[key] = data
                self._room_bytes -= len(data)
                return
            self._spilled.add(key)
        self._backing.put(key, data)

    def get(self, key: str) -> bytes | None:
        return self._in_memory[key] if key in self._in_memory else self._backing.get(key)

    def list(self, prefix: str) -> Iterator[ObjectInfo]:
        yield from [
            ObjectInfo(key, len(data))
            for key, data in self._in_memory.items()
            if key.startswith(prefix)
        ]
        yield from (info for info in self._backing.list(prefix) if info.key not in self._in_memory)

    def delete(self, keys: Sequence[str]) -> None:
        for key in keys:
            self._in_memory.pop(key, None)
        self._backing.delete([key for key in keys if key in self._spilled])

    def flush(self, except_key: str) -> None:
        """Write every object that is in memory, but for one, to the backing store."""
        for key, data in self._in_memory.items():
            if key != except_key:
                self._backing.put(key, data)

    def clear(self) -> None:
        """Delete all that was put here."""
        if self._spilled:
            self.delete(sorted(self._spilled))
        self._in_memory.clear()
