"""The options and the results of reading a document."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class ReadOptions:
    """How to read a document. The field names are stored, so they must not change."""

    select: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    mask: tuple[str, ...] = ()
    links: bool = False
    chunk_size_chars: int = 2000
    keep: Literal["main", "all"] = "main"


class Chunk(NamedTuple):
    """One part of a section, with the headings that it stands under."""

    headings: tuple[str, ...]
    anchor: str | None
    text: str  # without the headings; never empty, and never over the chunk size


@dataclass
class Document:
    """A page that has been read."""

    reader: str  # the name of its format
    title: str
    chunks: list[Chunk]
    links: list[str] = field(default_factory=list)
    # `sign_in` or `bot_challenge` for a blocked page. It is stored and shown under this name.
    gate: str | None = None


class DroppedElement(NamedTuple):
    """An element that was left out, the rule that dropped it, and the start of its text."""

    element: str
    rule: str
    sample: str


@dataclass
class Explanation:
    """A document, with what was taken as its main content, why, and what was left out."""

    document: Document
    main: str
    reason: str
    dropped: list[DroppedElement]
