"""What was last seen, as of the last commit: a root object that names four tables.

The field names of the dataclasses and the keys of the typed dicts are stored.
"""

from collections.abc import Iterator
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from typing import Any, NamedTuple, NotRequired, TypedDict

from deltasync.log.objects import Objects
from deltasync.log.table import Segment, Table
from deltasync.storage.ports import known_fields

TABLES = ("documents", "sources", "live", "index")
NEVER_READ = ""  # the `reading` and `body` of a page that `repair` rebuilt from its rows


class Place(NamedTuple):
    """Where the row is with which a chunk arrived. The state spells it `cursor.part.line`."""

    cursor: int
    part: int
    line: int

    @classmethod
    def parse(cls, text: str) -> "Place":
        return cls(*map(int, text.split(".")))


class LiveRecord(NamedTuple):
    """A value of a source's table of records, which spells it `digest place`."""

    digest: str
    place: str

    @classmethod
    def parse(cls, text: str) -> "LiveRecord":
        return cls(*text.split(" "))

    def stored(self) -> str:
        return f"{self.digest} {self.place}"


class RenderSeen(TypedDict):
    """How a page was last rendered."""

    chars: int  # the length of its text
    data_paths: int  # how many paths gave it data
    failed: list[str]  # the requests that it was read without


class PageSeen(TypedDict):
    """What a page's last response was like."""

    reading: str  # the fingerprint of the rules and options that it was read with
    body: str  # a hash of its bytes
    request: NotRequired[str]  # the fingerprint of its headers and parameters, if it had any
    unclosed: NotRequired[bool]  # it looks cut short, and is taken to be written that way
    etag: NotRequired[str]
    last_modified: NotRequired[str]
    gate: NotRequired[str]  # it is a sign-in form, and was asked for as such
    links: NotRequired[str]  # one a line, if a crawl has read it
    rendered: NotRequired[RenderSeen]


class RecordLayout(TypedDict):
    """The shape that a source's records were last read in."""

    columns: list[str]
    lists: list[str]


class RecordFileSeen(TypedDict):
    """The response that a source's records were last read from."""

    url: str
    rules: str  # the fingerprint of the rules and options that it was read with
    total: int
    validators: list[str | None]  # ETag and Last-Modified


class SchemaSeen(TypedDict):
    """How the fields of a whole list changed. A field is the names that lead to it."""

    renamed: list[list[list[str]]]  # each old field with its new one
    dropped: list[list[str]]
    added: list[list[str]]
    replaced: list[list[str]]  # the dropped fields that may live on under a new name


class RecordsSeen(TypedDict, total=False):
    layout: RecordLayout
    file: RecordFileSeen  # only while the state has exactly that file's records
    rules: str  # the fingerprint of the rules and options, while all records were read with them
    body: str  # a hash of bytes that give exactly the state's records, but for rereads
    missing: dict[str, str]  # the options' fields that no record has, each with the nearest name
    schema: SchemaSeen  # while the ceiling keeps some records in their former shape


class SourceFailure(TypedDict):
    url: str
    reason: str
    message: str
    since_ms: int


@dataclass(slots=True)
class DocumentState:
    """A page, under its URL. `seen` and `chunks` only ever change together."""

    seen: PageSeen
    owners: list[str] = field(default_factory=list)  # the sources that list it; the first owns it
    aliases: list[str] = field(default_factory=list)  # URLs that redirect here permanently
    twins: dict[str, bool] = field(
        default_factory=dict
    )  # other spellings, and if each last differed
    hint: str | None = None  # the sitemap's lastmod, while it may stand in for a fetch
    chunks: list[list[str]] = field(default_factory=list)  # section path, content hash, place
    deferred_reread: str | None = None  # a hash of the chunks that new rules or options give it
    collapsed_ms: int | None = None  # since when it has been found with most of its text lost

    def content_hashes(self) -> frozenset[str]:
        return frozenset(digest for _, digest, _ in self.chunks)

    def places(self) -> dict[tuple[str, str], str]:
        """Return each chunk's place, by its section path and content hash."""
        return {(path, digest): place for path, digest, place in self.chunks}


@dataclass(slots=True)
class SourceState:
    """A source, under its name. A forgotten one stays, so that no replay brings it back."""

    url: str = ""
    config: str | None = None  # None once forgotten
    configured_ms: int = 0
    reading: dict[str, Any] = field(default_factory=dict)  # the options for its pages
    options: dict[str, Any] | None = None  # see `log.remembered`
    order: list[int] = field(default_factory=list)  # when it was set up, and where in that request
    trusted: bool = False  # whoever set it up was allowed to name private hosts
    plain_requests: bool = False  # it is known to send no headers or params of its own

    method: str | None = None  # how its pages were last found,
    listing: str | None = None  # and in which listing
    at_home: bool = False  # its URL then led to no other folder or host
    documents: int = 0
    sole: str | None = None  # its document's URL if it has just one, which saves a scan
    found: bool = False  # it has had a document at some time

    records: int = 0
    tables: dict[str, list[Segment]] = field(default_factory=dict)  # by URL; see `State.records`
    seen: RecordsSeen = field(default_factory=lambda: RecordsSeen())

    changed_ms: int | None = None
    changed_cursor: int | None = None
    error: SourceFailure | None = None  # the last, which may be over
    failing: bool = False
    held: str | None = None

    waiting: dict[str, int] = field(default_factory=dict)  # see `sync.settle.waiting`


class TroubleCounts(NamedTuple):
    """How many sources fail, and how many have something held. The names are attributes of the head."""

    failing_sources: int
    held_sources: int


class State:
    def __init__(self, objects: Objects, ref: str | None) -> None:
        self.objects = objects
        self.ref = ref
        self.root: dict[str, list[Segment]] = (
            objects.json(ref) if ref else {name: [] for name in TABLES}
        )
        self.documents = Table(objects, self.root["documents"])
        self.sources = Table(objects, self.root["sources"])
        self.live = Table(objects, self.root["live"])
        self.index = Table(objects, self.root["index"])

    def document(self, url: str) -> DocumentState | None:
        value = self.documents.get(url)
        return None if value is None else document_from(value)

    def source(self, name: str) -> SourceState | None:
        value = self.sources.get(name)
        return None if value is None else source_from(value)

    def records(self, source: SourceState | None, url: str) -> Table:
        """Return the records that a source has from one URL: a stored LiveRecord for each section path."""
        return Table(self.objects, source.tables.get(url, ()) if source else ())

    def count_trouble(self) -> TroubleCounts:
        failing = 0
        held = 0
        for _, value in self.sources.items():
            failing += bool(value.get("failing"))
            held += bool(value.get("held"))
        return TroubleCounts(failing, held)

    def refs(self) -> Iterator[str]:
        """Yield every object that this state is made of."""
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
    """Return a dataclass as it is stored: without the fields that have their default."""
    shape: type = type(entry)
    stored = {}
    for name, default in _defaults(shape):
        value = getattr(entry, name)
        if value != default:
            stored[name] = value
    return stored


@cache
def _defaults(shape: Any) -> list[tuple[str, Any]]:
    return [
        (each.name, each.default if each.default_factory is MISSING else each.default_factory())
        for each in fields(shape)
    ]
