"""What was last seen, as of the last commit: a root object that names four tables."""

from collections.abc import Iterator
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from typing import Any, NamedTuple

from deltasync.log.objects import Objects
from deltasync.log.table import Segment, Table
from deltasync.storage.ports import known_fields

TABLES = ("documents", "sources", "live", "index")


class Place(NamedTuple):
    """Where the row is with which a chunk arrived. The state spells it `cursor.part.line`."""

    cursor: int
    part: int
    line: int

    @classmethod
    def parse(cls, text: str) -> "Place":
        return cls(*map(int, text.split(".")))


@dataclass(slots=True)
class DocumentState:
    """A page, under its URL. `seen` and `chunks` only ever change together."""

    owners: list[str] = field(
        default_factory=list
    )  # the sources that list it; it belongs to the first
    aliases: list[str] = field(default_factory=list)  # URLs that redirect here for good
    seen: dict[str, Any] = field(
        default_factory=dict
    )  # etag, last_modified, reading, body, gate, links
    hint: str | None = None  # the sitemap's lastmod, while it may stand in for a fetch
    chunks: list[list[str]] = field(default_factory=list)  # section path, content hash, place


@dataclass(slots=True)
class SourceState:
    """A source, under its name. A forgotten one stays, so that no replay brings it back."""

    url: str = ""
    config: str | None = None  # None once forgotten
    configured_ms: int = 0
    reading: dict[str, Any] = field(
        default_factory=dict
    )  # the options that its pages are read with
    method: str | None = None  # how its pages were last found
    listing: str | None = None  # and in which listing
    at_home: bool = False  # its URL then led to no other folder or host
    documents: int = 0
    sole: str | None = None  # its document's URL if it has just one, which saves a scan
    found: bool = False  # it has had a document at some time
    records: int = 0
    tables: dict[str, list[Segment]] = field(
        default_factory=dict
    )  # by URL: section path -> "hash place"
    seen: dict[str, Any] = field(default_factory=dict)  # the validators of its record files
    changed_ms: int | None = None
    changed_cursor: int | None = None
    error: dict[str, Any] | None = None  # the last: url, reason, message, and since_ms
    failing: bool = False
    held: str | None = None


class State:
    def __init__(self, objects: Objects, ref: str | None) -> None:
        self.objects, self.ref = objects, ref
        self.root: dict[str, list[Segment]] = (
            objects.json(ref) if ref else {name: [] for name in TABLES}
        )
        self.documents, self.sources, self.live, self.index = (
            Table(objects, self.root[name]) for name in TABLES
        )

    def document(self, url: str) -> DocumentState | None:
        value = self.documents.get(url)
        return None if value is None else document_from(value)

    def source(self, name: str) -> SourceState | None:
        value = self.sources.get(name)
        return None if value is None else source_from(value)

    def records(self, source: SourceState | None, url: str) -> Table:
        return Table(self.objects, source.tables.get(url, ()) if source else ())

    def refs(self) -> Iterator[str]:
        """Every object that this state is made of."""
        if self.ref:
            yield self.ref
        for table in (self.documents, self.sources, self.live, self.index):
            yield from table.refs()
        for _, value in self.sources.items():
            for segments in value.get("tables", {}).values():
                yield from Table(self.objects, segments).refs()


def document_from(value: dict[str, Any]) -> DocumentState:
    return DocumentState(**known_fields(DocumentState, value))


def source_from(value: dict[str, Any]) -> SourceState:
    return SourceState(**known_fields(SourceState, value))


def to_value(entry: Any) -> dict[str, Any]:
    """A dataclass as it is stored: without the fields that have their default."""
    shape: type = type(entry)
    return {
        name: value
        for name, default in _defaults(shape)
        if (value := getattr(entry, name)) != default
    }


@cache
def _defaults(shape: Any) -> list[tuple[str, Any]]:
    return [
        (f.name, f.default if f.default_factory is MISSING else f.default_factory())
        for f in fields(shape)
    ]
