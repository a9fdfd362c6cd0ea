"""What rendering a page gives, and the bounds on it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from deltasync.errors import SourceError
from deltasync.fetch.port import GONE_REASONS, MIB, Fetched

_MAX_SHOWN_URL_CHARS = 200


@dataclass(frozen=True)
class RenderLimits:
    """The bounds on the wait for one page."""

    probe_s: float = 0.1  # between two looks at the page
    quiet_probes: int = 4  # in a row that find it still
    restless_s: float = 5  # after its last request, for a page that does not get still
    blank_s: float = 10  # the same, for one that shows nothing yet
    stuck_s: float = 30  # for the tab to answer one call
    page_s: float = 180  # in all, with the waits for the rate limit
    requests: int = 2000
    received_bytes: int = 256 * MIB


class FailedRequest(NamedTuple):
    """A request of a page's scripts that brought no content."""

    url: str
    is_data: bool  # as opposed to a script
    is_own: bool  # it went to the page's own site
    error: SourceError

    @property
    def shown_url(self) -> str:
        """The URL without its query, which may differ each time or hold a key."""
        return self.url.partition("?")[0][:_MAX_SHOWN_URL_CHARS]

    @property
    def label(self) -> str:
        """The name under which the state keeps it."""
        return f"{self.shown_url} ({self.error.reason})"

    @property
    def is_missing_data(self) -> bool:
        return self.is_data and self.error.reason in GONE_REASONS

    @property
    def may_be_routine(self) -> bool:
        """Whether healthy pages have such failures: an optional file, a check for a session, a dead tracker."""
        reason = self.error.reason
        if self.is_own:
            return reason.startswith(("http_4", "robots_disallowed")) and not self.error.transient
        return not (self.is_data and reason.startswith("http_") and self.error.transient)

    def as_error(self, fix: str = "") -> SourceError:
        """Return the failure of the page that made this request."""
        message = f"the page's scripts asked for {self.shown_url}, and {self.error.message}{fix}"
        return SourceError("request_failed", message, self.error.transient, self.error.attempts)


@dataclass
class Rendered(Fetched):
    """A page whose `body` is the HTML that its scripts built. It has no validators."""

    routes: tuple[str, ...] = ()  # the URLs of its links to hash routes
    failed: tuple[FailedRequest, ...] = ()  # each of which may be routine
    got_data: bool = False  # some request for data was answered
    data_paths: int = 0  # how many paths answered all such requests
    loaded: tuple[bytes, ...] = field(default=(), repr=False)  # its HTML, scripts and data
    api_descriptions: tuple[bytes, ...] = field(default=(), repr=False)  # read after `body`
