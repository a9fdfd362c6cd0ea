"""The ports. Adapters are thread-safe, and turn every fault of their back end into StoreUnavailable or StoreDamaged.

A call that raises StoreUnavailable may or may not have taken effect.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, Protocol

from deltasync.clock import Clock

MAX_WRITES = 100
PAGE_ITEMS = 200

Item = dict[str, Any]
"""A flat item, whose values are `str` or `int`."""


@dataclass(frozen=True)
class Write:
    """Requirements on one item, and what becomes of it. None stands for an attribute that is not there.

    `update` creates a missing item, and leaves other attributes as they are. With neither `update` nor `delete`, the
    write only checks.
    """

    key: str
    update: Mapping[str, str | int | None] = field(default_factory=dict)
    require: Mapping[str, str | int | None] = field(default_factory=dict)
    delete: bool = False

    def allows(self, item: Item | None) -> bool:
        return all((item or {}).get(name) == value for name, value in self.require.items())

    def applied_to(self, item: Item | None) -> Item | None:
        if self.delete:
            return None
        if not self.update:
            return item
        return {
            name: value
            for name, value in {**(item or {}), **self.update}.items()
            if value is not None
        }


class CommitLog(Protocol):
    """Small items under sorted ASCII keys, a partition for each stream. Every read is strongly consistent."""

    def get(self, partition: str, key: str) -> Item | None: ...

    def query(
        self,
        partition: str,
        prefix: str,
        *,
        after: str | None = None,
        limit: int,
        reverse: bool = False,
    ) -> list[tuple[str, Item]]:
        """Return the items with a key prefix, in order, past the key `after`. Fewer than `limit` means no more."""

    def transact(self, partition: str, writes: Sequence[Write]) -> None:
        """Apply all writes or none: at most 100, one an item. Raises ConditionFailed."""


class ObjectInfo(NamedTuple):
    key: str
    size_bytes: int


class ObjectStore(Protocol):
    """Immutable blobs. A key holds the hash of its content, so a second put of it changes nothing."""

    def put(self, key: str, data: bytes) -> None:
        """Write an object. It is never seen in part, and is durable once this returns."""

    def get(self, key: str) -> bytes | None: ...

    def list(self, prefix: str) -> Iterator[ObjectInfo]:
        """List every object under a prefix that ends in `/`."""

    def delete(self, keys: Sequence[str]) -> None:
        """Delete any number of keys. A missing one is no error."""


class LetterQueue(Protocol):
    """Where dead letters are announced. The commit log holds the letters themselves."""

    def send(self, bodies: Sequence[str]) -> None: ...


@dataclass(frozen=True)
class Store:
    log: CommitLog
    objects: ObjectStore
    queue: LetterQueue | None = None
    clock: Clock = field(default_factory=Clock)
    is_local: ClassVar[bool] = False

    def check(self) -> None:
        """Raise StoreDamaged if the back end's own files are corrupt. A managed service has none to check."""


def scan(
    store: Store, partition: str, prefix: str, after: str | None = None, reverse: bool = False
) -> Iterator[tuple[str, Item]]:
    """Yield all items with a prefix. Pages start small, since most callers want only the first few."""
    limit = 8
    while True:
        page = store.log.query(partition, prefix, after=after, limit=limit, reverse=reverse)
        yield from page
        if len(page) < limit:
            return
        after = page[-1][0]
        limit = min(PAGE_ITEMS, limit * 5)


def known_fields(shape: Any, item: Item) -> Item:
    """Return the attributes that a dataclass has fields for. A later release may add others within the same format."""
    return {field.name: item[field.name] for field in fields(shape) if field.name in item}


def check_transaction(writes: Sequence[Write]) -> None:
    """Hold every back end to DynamoDB's limits, so that what works embedded also works deployed.

    Raises ValueError: only a fault in the calling code can break these rules.
    """
    if len(writes) > MAX_WRITES:
        raise ValueError(f"a transaction takes at most {MAX_WRITES} writes, not {len(writes)}")
    if len({write.key for write in writes}) < len(writes):
        raise ValueError("a transaction takes one write an item")
