"""robots.txt, by RFC 9309."""

from collections.abc import Callable
from typing import TypedDict

from deltasync.decoding import decode
from deltasync.errors import SourceError
from deltasync.fetch.port import KIB, Fetched
from deltasync.fetch.user_agent import PRODUCT
from deltasync.identity.urls import resolve

MAX_BYTES = 500 * KIB
# Unless it is transient, a failure whose reason starts like this means that there is no such file.
_ABSENT = ("http_3", "http_4", "challenge", "too_many_redirects", "bad_redirect")


class SavedRobots(TypedDict, total=False):
    """The result of fetching robots.txt, as it is handed to the next batch. It has one of these keys."""

    text: str
    error: str  # why it could not be read
    refused: str  # why the address guard refused its host


def download(fetch: Callable[[], Fetched]) -> SavedRobots:
    """Fetch robots.txt, and return its text or the reason why it was not read."""
    try:
        body = fetch().body
    except SourceError as error:
        if error.reason == "address_refused":
            return {"refused": error.message}
        if error.reason.startswith(_ABSENT) and not error.transient:
            return {"text": ""}
        return {"error": error.message}
    if len(body) >= MAX_BYTES:  # Half a rule would mean something else than the whole.
        last_line_end = max(body.rfind(b"\n"), body.rfind(b"\r"), 0)
        body = body[:last_line_end]
    return {"text": decode(body, "text/plain; charset=utf-8")}  # as the RFC prescribes


class RobotsRules:
    """The rules of one origin."""

    def __init__(self, origin: str, saved: SavedRobots) -> None:
        self._url = f"{origin}/robots.txt"
        self._error = saved.get("error")
        self._refused = saved.get("refused")
        self._rules = None
        self.crawl_delay_s = 0.0
        if saved.get("text"):
            from protego import Protego

            self._rules = Protego.parse(saved["text"])
            delay_s = self._rules.crawl_delay(PRODUCT)
            if delay_s and delay_s > 0:
                self.crawl_delay_s = delay_s

    def check(self, url: str, max_delay_s: float) -> None:
        """Raise SourceError if the URL may not be fetched, or only with too long a crawl delay."""
        self._require_read()
        if self._rules and not self._rules.can_fetch(url, PRODUCT):
            message = f"{self._url} does not allow fetching this URL"
            raise SourceError("robots_disallowed", message, attempts=0)
        if self.crawl_delay_s > max_delay_s:
            asked = f"{self._url} asks for {self.crawl_delay_s:g} s between pages"
            message = f"{asked}, and {max_delay_s:g} s is the limit"
            raise SourceError("robots_delay", message, attempts=0)

    def sitemaps(self) -> list[str]:
        """Return the URL of each sitemap that the file names, once."""
        self._require_read()
        if not self._rules:
            return []
        urls = [resolve(reference, self._url) for reference in self._rules.sitemaps]
        return list(dict.fromkeys(url for url in urls if url))

    def _require_read(self) -> None:
        if self._refused:
            raise SourceError("address_refused", self._refused)
        if self._error:
            problem = f"{self._url} could not be read, so nothing there may be crawled"
            raise SourceError("robots_unreachable", f"{problem}: {self._error}", transient=True)
