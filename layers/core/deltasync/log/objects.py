"""Immutable objects: compressed, named by the run that wrote them and their hash, and checked on every read."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Literal

import orjson
import zstandard

from deltasync.errors import MissingObject, StoreDamaged
from deltasync.storage.ports import ObjectStore

Kind = Literal["log", "state", "stage", "note"]


@dataclass(frozen=True)
class Objects:
    """One stream's objects. A reference is `kind/run id/sha256`."""

    store: ObjectStore
    stream: str

    def key(self, ref: str) -> str:
        return f"streams/{self.stream}/{ref}"

    def stored(self, ref: str) -> bytes:
        """Read an object's compressed bytes, and check them against its hash."""
        data = self.store.get(self.key(ref))
        if data is None:
            raise MissingObject(f"the object {self.key(ref)} is missing: {self._fix(ref)}")
        if sha256(data).hexdigest() != digest_of(ref):
            raise StoreDamaged(
                f"the object {self.key(ref)} does not match its hash: {self._fix(ref)}"
            )
        return data

    def read(self, ref: str) -> bytes:
        return zstandard.decompress(self.stored(ref))

    def json(self, ref: str) -> Any:
        return orjson.loads(self.read(ref))

    def lines(self, ref: str) -> list[bytes]:
        return self.read(ref).split(b"\n")

    def refs(self, prefix: str) -> Iterator[str]:
        return (info.key.removeprefix(self.key("")) for info in self.store.list(self.key(prefix)))

    def _fix(self, ref: str) -> str:
        if ref.startswith("state/"):
            return f"rebuild the state with `deltasync repair --stream {self.stream}`"
        return "restore it from a backup"


@dataclass(frozen=True)
class Writer:
    """Writes one kind of object for one run."""

    objects: Objects
    run_id: str
    kind: Kind

    def ref(self, digest: str) -> str:
        return f"{self.kind}/{self.run_id}/{digest}"

    def write(self, content: bytes) -> str:
        data = zstandard.compress(content, 1 if self.kind == "stage" else 3)
        ref = self.ref(sha256(data).hexdigest())
        self.objects.store.put(self.objects.key(ref), data)
        return ref

    def json(self, value: Any) -> str:
        return self.write(orjson.dumps(value))


class LineWriter:
    """Gathers JSON lines into objects of about one size."""

    def __init__(self, writer: Writer, object_bytes: int) -> None:
        self.written: list[tuple[str, int]] = []  # each object's reference and number of lines
        self._writer = writer
        self._object_bytes = object_bytes
        self._pending = bytearray()
        self._count = 0

    def add(self, value: Any) -> tuple[int, int]:
        """Add a line. Returns the number of its object, and its number in that object."""
        place = len(self.written), self._count
        self._pending += orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)
        self._count += 1
        if len(self._pending) >= self._object_bytes:
            self.flush()
        return place

    def flush(self) -> list[tuple[str, int]]:
        if self._count:
            self.written.append((self._writer.write(bytes(self._pending[:-1])), self._count))
            self._pending = bytearray()
            self._count = 0
        return self.written


def digest_of(ref: str) -> str:
    return ref.rpartition("/")[2]
