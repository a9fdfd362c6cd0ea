"""One screen's share of a long list."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from deltasync.errors import NotFound

T = TypeVar("T")


@dataclass(frozen=True)
class Screenful(Generic[T]):
    entries: list[T]
    offset: int
    previous: int | None  # an offset
    next: int | None
    total: int | None  # None where counting would read the whole list


def screenful(entries: Iterable[T], offset: int, size: int) -> Screenful[T]:
    """Take `size` entries from an offset on. Raises NotFound for an offset past the end."""
    taken = list(islice(entries, offset, offset + size + 1))
    if offset and not taken:
        raise NotFound(f"this list has no entry {offset + 1:,}")
    return Screenful(
        entries=taken[:size],
        offset=offset,
        previous=max(0, offset - size) if offset else None,
        next=offset + size if len(taken) > size else None,
        total=len(entries) if isinstance(entries, Sequence) else None,
    )
