"""What is asked of a fetcher, and what it answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

KIB = 1024
MIB = 1024 * KIB


class Validators(NamedTuple):
    etag: str | None = None
    last_modified: str | None = None


@dataclass(frozen=True)
class FetchRequest:
    """One document to fetch.

    `headers` and `params` may hold secret references, and go only to `origin` (by default the URL's own).
    `validators` is called with each URL that the document may turn out to be known by.
    """

    url: str
    headers: Mapping[str, str] = field(default_factory=dict)
    params: Mapping[str, str] = field(default_factory=dict)
    origin: str | None = None
    validators: Callable[[str], Validators | None] | None = None
    robots: bool = False
    max_bytes: int = 32 * MIB


@dataclass
class Fetched:
    """What a fetcher found. Only `content` has a body. A failure is raised, as a SourceError.

    `url` is the document's identity: the requested URL after the leading run of permanent redirects.
    `final_url` is where the body came from, and so the base of its links.
    """

    status: int
    outcome: Literal["content", "unchanged", "gone"]
    reason: str  # the answer as a stable word, such as `http_404`, for a step that takes it as a failure
    summary: str  # the same for people, such as "the server answered 404"
    url: str
    final_url: str
    content_type: str | None
    validators: Validators
    link_header: str | None
    body: bytes = field(repr=False)
    redirected: bool
    withdrawn: bool = False  # gone on purpose, and not merely not found
    declared_empty: bool = (
        False  # the source says that it has no content, so an empty body is no accident
    )
    scrub: Callable[[bytes], bytes] = field(
        default=bytes, repr=False, compare=False
    )  # for what is unpacked from `body`


class Fetcher(Protocol):
    """Fetches for one batch, from many threads at once."""

    def get(self, request: FetchRequest, /) -> Fetched:
        """Raises SourceError if the document cannot be had, and OutOfTime if another batch should try."""

    def sitemaps(self, origin: str) -> list[str]:
        """The sitemaps that a site declares. Raises as `get` does."""

    def export_hosts(self) -> dict[str, Any]:
        """What the next batch needs to know of each host, as JSON."""

    def cancel(self) -> None:
        """Make every call, whether waiting, reading or yet to come, raise OutOfTime."""


@dataclass(frozen=True)
class Limits:
    """docs/reference/fetching.md explains each."""

    connect_s: float = 10
    silence_s: float = 20
    response_s: float = 30
    min_bytes_per_s: int = 32 * KIB
    max_response_s: float = 600
    redirects: int = 10
    attempts: int = 3
    throttled_attempts: int = 6
    backoff_base_s: float = 0.5
    backoff_cap_s: float = 8
    max_pause_s: float = 120
    max_crawl_delay_s: float = 60
