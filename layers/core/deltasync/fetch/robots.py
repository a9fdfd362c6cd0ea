"""robots.txt, by RFC 9309."""

from collections.abc import Callable

from deltasync.decoding import decode
from deltasync.errors import SourceError
from deltasync.fetch.port import KIB, Fetched
from deltasync.fetch.redirects import PRODUCT
from deltasync.identity.urls import resolve

MAX_BYTES = 500 * KIB


def download(fetch: Callable[[], Fetched]) -> dict[str, str]:
    """The file's `text`, or why it was not read (`error`, `refused`), in a form that the next batch can be given."""
    try:
        body = fetch().body
    except SourceError as error:
        if error.reason == "address_refused":
            return {"refused": error.message}
        absent = error.reason.startswith(
            ("http_3", "http_4", "challenge", "too_many_redirects", "bad_redirect")
        )
        return {"text": ""} if absent and not error.transient else {"error": error.message}
    if len(body) >= MAX_BYTES:  # Half a rule would mean something else than the whole.
        body = body[: max(body.rfind(b"\n"), body.rfind(b"\r"), 0)]
    return {"text": decode(body, "text/plain; charset=utf-8")}  # as the RFC prescribes


class Robots:
    """The rules of one origin."""

    def __init__(self, origin: str, saved: dict[str, str]) -> None:
        self._url, self._error, self._refused = (
            f"{origin}/robots.txt",
            saved.get("error"),
            saved.get("refused"),
        )
        self._rules = None
        if text := saved.get("text"):
            from protego import Protego

            self._rules = Protego.parse(text)
        self._delay_s = (self._rules.crawl_delay(PRODUCT) if self._rules else None) or 0.0

    def admit(self, url: str, max_delay_s: float) -> float:
        """The crawl delay to keep. Raises if the URL may not be fetched."""
        self._require_read()
        if self._rules and not self._rules.can_fetch(url, PRODUCT):
            raise SourceError(
                "robots_disallowed", f"{self._url} does not allow fetching this URL", attempts=0
            )
        if self._delay_s > max_delay_s:
            message = f"{self._url} asks for {self._delay_s:g} s between pages, and {max_delay_s:g} s is the limit"
            raise SourceError("robots_delay", message, attempts=0)
        return self._delay_s if self._delay_s > 0 else 0.0

    def sitemaps(self) -> list[str]:
        self._require_read()
        urls = (
            resolve(reference, self._url)
            for reference in (self._rules.sitemaps if self._rules else ())
        )
        return list(dict.fromkeys(filter(None, urls)))

    def _require_read(self) -> None:
        if self._refused:
            raise SourceError("address_refused", self._refused)
        if self._error:
            message = (
                f"{self._url} could not be read, so nothing there may be crawled: {self._error}"
            )
            raise SourceError("robots_unreachable", message, transient=True)
