"""What is asked of a fetcher, and what it answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from deltasync.clock import Clock
from deltasync.fetch.guard import AddressPolicy
from deltasync.fetch.secrets import Secrets
from deltasync.fetch.sessions import Sessions

if TYPE_CHECKING:
    import httpx

    from deltasync.model.auth import OAuth

KIB = 1024
MIB = 1024 * KIB

GONE_REASONS = ("http_404", "http_410")  # what `Fetched.reason` is for the outcome `gone`

FetchOutcome = Literal["content", "unchanged", "gone"]

Resolver = Callable[[str, int], Sequence[str]]
"""From a host name and port to addresses. Raises OSError if there are none."""


class Validators(NamedTuple):
    """What a later fetch presents in order to learn that the document is unchanged."""

    etag: str | None = None
    last_modified: str | None = None


@dataclass(frozen=True, repr=False)
class BodyFields:
    """A source's own request body. Like its headers, it goes only to the source's origin."""

    fields: dict[str, Any]  # JSON, whose strings may hold secret references
    is_form: bool = False
    paging: Mapping[str, Any] = field(default_factory=dict)  # set as they are, by dotted path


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
    robots: bool = False  # whether to obey robots.txt
    max_bytes: int = 32 * MIB
    method: str = "GET"
    body: bytes | BodyFields | None = field(default=None, repr=False)  # bytes go as they are
    content_type: str | None = None  # of `body`
    # Requests that name the same session share their cookies. With none, cookies last for this fetch.
    session: str | None = None
    auth: "OAuth | None" = field(default=None, repr=False)  # its token goes only to `origin`
    # The headers or the body hold a secret's value, so no redirect is followed.
    confidential: bool = False


@dataclass
class Fetched:
    """What a fetcher found. Only `content` has a body. A failure is raised, as a SourceError."""

    outcome: FetchOutcome
    # The outcome as a stable word, such as `http_404`, for a step that takes it as a failure.
    reason: str
    # The same for people, such as "the server answered 404".
    summary: str
    # The document's identity: the requested URL after the leading run of permanent redirects.
    url: str
    # Where the body came from, and so the base of its links.
    final_url: str
    content_type: str | None = None
    validators: Validators = field(default_factory=Validators)
    link_header: str | None = None
    # The response's headers by their lower-case names, without cookies.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    body: bytes = field(default=b"", repr=False)
    redirected: bool = False
    # One of the redirects was a page with a `<meta refresh>`.
    refreshed: bool = False
    # The document is gone on purpose, and not merely not found.
    withdrawn: bool = False
    # The source says that it has no content, so an empty body is no accident.
    declared_empty: bool = False
    # Only the end of the connection marked the end of the body, so some of it may be missing.
    may_be_cut: bool = False
    # Takes the fetch's secrets out of anything that is unpacked from `body`.
    scrub: Callable[[bytes], bytes] = field(default=bytes, repr=False, compare=False)


class Fetcher(Protocol):
    """Fetches for one batch, from many threads at once."""

    def get(self, request: FetchRequest, /) -> Fetched:
        """Fetch a document. Raises SourceError if that fails, and OutOfTime if another batch should try."""

    def sitemaps(self, origin: str) -> list[str]:
        """Return the sitemaps that a site declares. Raises as `get` does."""

    def export_hosts(self) -> dict[str, Any]:
        """Return what the next batch needs to know of each host, as JSON."""

    def cancel(self) -> None:
        """Make every call, whether waiting, reading or yet to come, raise OutOfTime."""


@dataclass(frozen=True)
class FetchLimits:
    """The bounds on a fetch's waits, redirects and retries."""

    connect_s: float = 10  # to connect, and again for the TLS handshake
    silence_s: float = 20  # between two reads
    response_s: float = 30  # for a whole response, before the time that its bytes earn
    min_bytes_per_s: int = 32 * KIB  # this many bytes earn one more second
    max_response_s: float = 600
    redirects: int = 10
    attempts: int = 3
    throttled_attempts: int = 6  # where the host asks for a pause
    backoff_base_s: float = 0.5
    backoff_cap_s: float = 8
    max_pause_s: float = 120  # in all, with no valid response in between
    max_crawl_delay_s: float = 60


@dataclass(frozen=True, kw_only=True)
class FetchSettings:
    """What every fetcher is opened with."""

    policy: AddressPolicy
    secrets: Secrets
    clock: Clock
    requests_per_second: float  # for each host
    deadline_s: float | None = None  # when to stop starting requests, on `clock.monotonic`
    hosts: Mapping[str, Any] = field(default_factory=dict)  # from the last batch's `export_hosts`
    transport: "httpx.BaseTransport | None" = None  # in place of the network
    resolver: Resolver | None = None  # in place of the system's DNS
    sessions: Sessions = field(default_factory=Sessions)  # by default, those of this batch alone
    limits: FetchLimits = field(default_factory=FetchLimits)
