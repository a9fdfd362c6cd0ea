"""What the steps hand to each other. All of it is staged, and none of it outlives the run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from deltasync.errors import SourceError

MESSAGE_CHARS = 1000

Stop = Literal["budget", "limit"]


class Task(NamedTuple):
    """`start` is a crawl's first page, and `link` a page that it came upon; `listed` is named by a listing."""

    kind: Literal["page", "listing", "listed", "start", "link", "records"]
    source: int  # its position in the request
    url: str
    depth: int = 0
    hint: str | None = None  # the sitemap's lastmod
    resume: Any = None  # how far an earlier batch got
    staged: Sequence[str] = ()  # the objects that it left for this task


class Wave(NamedTuple):
    plan: str
    batches: list[str]  # none: commit
    heavy: list[bool]  # for each batch, whether it reads record files


@dataclass(slots=True)
class Batch:
    tasks: list[Task]
    hosts: dict[str, Any]
    roots: dict[str, str]  # by source position: the URL that its crawl's scope is taken from
    covered_ms: int | None


@dataclass(slots=True)
class Observation:
    """What one task found.

    `read` brings content; `same` confirms what the state has; `gone` is a 404 or 410; `skipped` is a discovered URL
    that is not for us, and proves nothing; `left` redirects for good to outside its source's scope.
    """

    kind: str
    source: int
    requested: str
    url: str
    status: Literal["read", "same", "gone", "failed", "skipped", "left"]
    seen: dict[str, Any] | None = None
    hint: str | None = None
    error: dict[str, Any] | None = None  # reason, message, transient, attempts
    blind: bool = False  # a crawled page whose links are not known
    # A page's chunks, where they differ from the state's: path and hash of each, and where their text is staged.
    chunks: list[list[str]] | None = None
    likeness: str | None = None
    pack: int = 0  # among its batch's
    line: int = 0
    fresh: int = 0  # new and changed chunks or records, before moves are known
    # A record source's packs of candidates and of absent records, and how many records it has.
    candidates: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    absent_count: int = 0
    total: int = 0

    @classmethod
    def failed(cls, task: Task, error: SourceError, url: str | None = None) -> "Observation":
        """`url` is the one at fault, if it is not the task's own: an inner sitemap, or a later page of records."""
        details = {"reason": error.reason, "message": error.message[:MESSAGE_CHARS]}
        details_of_retry = {"transient": error.transient, "attempts": error.attempts}
        return cls(
            task.kind,
            task.source,
            task.url,
            url or task.url,
            "failed",
            error=details | details_of_retry,
        )


@dataclass(slots=True)
class DiscoveredUrls:
    """What a batch learned of a site. The pages of a listing come as (URL, lastmod)."""

    source: int
    method: str | None = None
    root: str | None = None
    complete: bool = True
    pages: list[tuple[str, str | None]] = field(default_factory=list)
    depth: int = 0
    links: list[str] = field(default_factory=list)
    listings: list[str] = field(
        default_factory=list
    )  # the names of those that the pages were read from


@dataclass(slots=True)
class BatchResult:
    """Names all outputs of one attempt at a batch."""

    observations: list[Observation] = field(default_factory=list)
    findings: list[DiscoveredUrls] = field(default_factory=list)
    packs: list[str] = field(default_factory=list)
    handed_back: list[Task] = field(default_factory=list)
    hosts: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Site:
    """The discovery of one source so far."""

    method: str
    root: str | None = None
    complete: bool = True
    capped: str | None = None  # the limit that it met
    seen: list[str] = field(default_factory=list)
    linked: bool = False  # its listing or start page names some page
    listings: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Plan:
    waves: int = 0
    batches_run: int = 0
    pending: list[Task] = field(default_factory=list)
    in_flight: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)  # exactly one for each batch
    sites: dict[str, Site] = field(default_factory=dict)  # by source position
    hosts: dict[str, Any] = field(default_factory=dict)
    outdated: list[int] = field(default_factory=list)  # sources that `asOf` rules out
    covered_ms: int | None = None
    done: int = 0
    fresh: int = 0  # the sum over observations, less what was last found to be free
    stopped: Stop | None = None
