"""Fetching what a page's scripts ask for, under the rules of the page's source."""

import threading
from collections.abc import Hashable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from typing import NamedTuple

from deltasync.errors import SourceError
from deltasync.fetch.port import MIB, Fetched, Fetcher, FetchRequest
from deltasync.fetch.secrets import references
from deltasync.identity.urls import normalize, origin_of

_CACHE_BYTES = 64 * MIB
# The fetcher has its own name and cookies.
_BROWSER_HEADERS = ("user-agent", "cookie", "referer", "sec-", "proxy-", "upgrade-")


class Ask(NamedTuple):
    """A request as the browser made it."""

    url: str
    method: str
    headers: Mapping[str, str]  # by lower-case name
    body: bytes | None


def fetch_request(ask: Ask, page_origin: str, page: FetchRequest) -> FetchRequest:
    """Turn what a page asks for into a fetch. `page` is the request of the page itself. Raises SourceError."""
    try:
        origin = origin_of(normalize(ask.url))
    except ValueError as error:
        raise SourceError("bad_url", str(error)) from None
    headers = {
        name: value
        for name, value in ask.headers.items()
        # The fetcher fills in references, so a page could otherwise send any secret that is bound to its host.
        if not name.startswith(_BROWSER_HEADERS) and not references(value)
    }
    headers["referer"] = f"{page_origin}/"
    request = replace(
        page,
        url=ask.url,
        method=ask.method,
        body=ask.body,
        content_type=headers.pop("content-type", None),
        validators=None,
    )
    # A page from elsewhere, which a listing or a redirect led to, may not act with the source's credentials.
    is_at_home = origin == page_origin == (page.origin or origin_of(page.url))
    if not is_at_home:
        return replace(request, headers=headers, params={}, origin=None, auth=None)
    own = {name.lower(): value for name, value in page.headers.items()}
    return replace(request, headers=headers | own)


def may_read(page_origin: str, response: Fetched) -> bool:
    """Apply the same-origin policy, which the browser cannot, since it sees no redirect and no preflight."""
    if origin_of(response.final_url) == page_origin:
        return True
    return response.headers.get("access-control-allow-origin") in ("*", page_origin)


def is_html(response: Fetched) -> bool:
    """Tell whether a browser would take a response for a page, and run its scripts."""
    if response.outcome != "content":
        return False
    if response.content_type is None:
        return response.body.lstrip().startswith(b"<")
    return "html" in response.content_type.lower()


class SharedResponses:
    """Fetches once what the pages of a batch all ask for, such as their scripts and their menu."""

    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        self._lock = threading.Lock()
        self._answers: dict[Hashable, Future[Fetched]] = {}  # the least recently used first
        self._sizes: dict[Hashable, int] = {}
        self._bytes = 0

    def get(self, request: FetchRequest) -> Fetched:
        """Fetch as `Fetcher.get` does, unless a page of the same source has made the same request."""
        return self._get(request, (request.session, _key(request)))

    def get_script(self, request: FetchRequest) -> Fetched:
        """Fetch a script. Unlike data, it is taken not to depend on cookies, so sources share it."""
        return self._get(request, _key(request))

    def _get(self, request: FetchRequest, key: Hashable) -> Fetched:
        if request.method != "GET":
            return self._fetcher.get(request)
        mine: Future[Fetched] = Future()
        with self._lock:
            answer = self._answers.pop(key, mine)
            self._answers[key] = answer
        if answer is mine:
            self._fetch(request, key, mine)
        return answer.result()

    def _fetch(self, request: FetchRequest, key: Hashable, answer: Future[Fetched]) -> None:
        try:
            response = self._fetcher.get(request)
        except BaseException as error:
            with self._lock:
                del self._answers[key]  # The next page tries for itself.
            answer.set_exception(error)
            return
        answer.set_result(response)
        with self._lock:
            self._sizes[key] = len(response.body)
            self._bytes += len(response.body)
            while self._bytes > _CACHE_BYTES:
                oldest = next(known for known in self._answers if known in self._sizes)
                self._bytes -= self._sizes.pop(oldest)
                del self._answers[oldest]


def _key(request: FetchRequest) -> Hashable:
    headers = frozenset(request.headers.items())
    params = frozenset(request.params.items())
    return request.url, request.auth, request.robots, headers, params
