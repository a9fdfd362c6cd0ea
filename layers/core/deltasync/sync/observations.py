"""What the stage step found for each task. These are staged, so their field names are a stored format."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from deltasync.errors import SourceError
from deltasync.log.state import DocumentState, LiveRecord, PageSeen, RecordsSeen
from deltasync.model.row import Cause
from deltasync.storage.ports import known_fields

MESSAGE_CHARS = 1000

# page:    the URL of a source that has one page
# listing: a site whose sitemap, feed or llms.txt is to be found and read
# listed:  a page that such a listing names
# start:   the first page of a crawl
# link:    a page that a crawl came upon
# records: a file or an API of records
TaskKind = Literal["page", "listing", "listed", "start", "link", "records"]

PageStatus = Literal["read", "same", "gone", "left", "skipped"]

CRAWLED = ("start", "link")
DISCOVERED = ("listed", "link")


class FetchNote(TypedDict):
    """What a commit keeps of a response that its changes came from. See `model.row.FetchedFile`."""

    url: str
    fetchedAt: str
    sha256: str
    sizeBytes: int
    page: NotRequired[int]


@dataclass(slots=True)
class PageObservation:
    """The answer for one page.

    read:    the page was extracted. If its chunks differ from the state's, they are in `chunks`.
    same:    the page is as the state has it.
    gone:    the source says that there is no such page.
    left:    it redirects permanently to outside its source's scope.
    skipped: a discovered URL that is not to be read, which proves nothing.
    """

    kind: TaskKind
    source: int  # its position in the request
    requested: str
    url: str  # after permanent redirects
    status: PageStatus
    seen: PageSeen | None = None  # None where the state's still holds
    hint: str | None = None  # the sitemap's lastmod
    blind: bool = False  # it was skipped, and its links are not known
    reason: str | None = None  # why it was skipped

    chunks: list[list[str]] | None = None  # the section path and content hash of each
    likeness: str | None = None  # equal for pages that say the same,
    template: str | None = None  # and for those that do apart from ids, numbers and their own names
    chars: int = 0  # the length of all its text
    reread: bool = (
        False  # they differ by our rules or the user's options, and the source is as before
    )
    fresh: int = 0  # how many of the chunks the state lacks
    pack: int = 0  # their text is staged in this pack of the batch,
    line: int = 0  # on this line
    fetch: FetchNote | None = None  # the response that they were read from

    def chunks_after(self, old: DocumentState | None) -> list[tuple[str, str]]:
        """Return the section path and content hash of each chunk of a page that was read or confirmed."""
        chunks = old.chunks if old and self.chunks is None else self.chunks
        return [(path, digest) for path, digest, *_ in chunks or ()]


class StagedTexts(TypedDict):
    """One line of a pack of pages."""

    title: str
    chunks: dict[str, Any]  # by position: the headings, anchor and text of each that is new


@dataclass(slots=True)
class RecordSetObservation:
    """The answer for all records of one source. `same` means that its file did not have to be read."""

    source: int
    url: str
    status: Literal["read", "same"]
    seen: RecordsSeen
    total: int = 0
    fresh: int = 0  # how many records are new or changed,
    candidates: list[str] = field(default_factory=list)  # and the packs with those and the moves
    absent_count: int = 0  # how many of the state's records the source no longer has,
    absent: list[str] = field(default_factory=list)  # and the packs that name them
    rereads: int = 0  # how many of the fresh records differ only by the rules, options or schema,
    absent_rereads: int = 0  # and how many of the absent ones
    moves: int = 0  # how many records are as they were under a former URL
    held: int = 0  # how many records are left as they were, since they lost a watched field,
    lost_fields: list[str] = field(default_factory=list)  # and those fields
    is_xml: bool = False
    fetches: list[FetchNote] = field(default_factory=list)  # its file, or each page of its API


class RecordChange(NamedTuple):
    """One line of a pack of records. An absent record has no digest and no text."""

    path: str
    old: LiveRecord | None
    digest: str | None = None
    text: str | None = None
    record: str | None = None  # the whole record, where `text` has only part of it
    cause: Cause | None = None
    before: str | None = None  # the old record's text, by the present options and schema
    old_url: str | None = None  # where the old record was read, if the source has left that URL
    old_record: str | None = None  # the whole old record, if its row has been read already

    @property
    def is_move(self) -> bool:
        """Whether only the record's URL changes."""
        return self.old is not None and self.old.digest == self.digest


class TaskFailure(TypedDict):
    reason: str
    message: str
    transient: bool
    attempts: int


@dataclass(slots=True)
class FailedTask:
    """A task of any kind that brought no answer."""

    kind: TaskKind
    source: int
    requested: str
    url: str  # the one at fault, which may be an inner sitemap or a later page of records
    error: TaskFailure
    blind: bool = False  # it is a crawled page, and its links are not known


Observation = PageObservation | RecordSetObservation | FailedTask


def failure_of(error: SourceError) -> TaskFailure:
    return TaskFailure(
        reason=error.reason,
        message=error.message[:MESSAGE_CHARS],
        transient=error.transient,
        attempts=error.attempts,
    )


def observation_from(value: dict[str, Any]) -> Observation:
    """Rebuild an observation from its staged JSON."""
    if "error" in value:
        return FailedTask(**known_fields(FailedTask, value))
    if value.get("kind", "records") == "records":
        return RecordSetObservation(**known_fields(RecordSetObservation, value))
    return PageObservation(**value)
