"""The cookies of one source, which live in memory alone."""

import threading
from collections import defaultdict
from email.message import Message
from http.client import HTTPResponse
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from typing import cast
from urllib.request import Request

from deltasync.fetch.guard import port_of
from deltasync.identity.urls import host_of

_MAX_COOKIES = 150
_MAX_COOKIE_CHARS = 4096
_POLICY = DefaultCookiePolicy(
    strict_domain=True,  # no cookie for the whole of a domain such as co.uk
    strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain,  # nor for subdomains, unless it asks
)


class Cookies:
    """Keeps cookies by domain, path and expiry, as a browser does.

    Unlike a browser, it keeps apart the ports that URLs name, since each may be another service.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jars: dict[str, CookieJar] = defaultdict(lambda: CookieJar(_POLICY))

    def header(self, url: str) -> str | None:
        """Return the Cookie header for a URL, if it has any cookies."""
        if not self._jars:
            return None
        request = Request(url)
        with self._lock:
            self._jars[port_of(host_of(url))].add_cookie_header(request)
        return request.get_header("Cookie")

    def remember(self, url: str, set_cookie_headers: list[str]) -> None:
        """Take the cookies that a response from this URL sets, changes or deletes."""
        for header in set_cookie_headers:
            if len(header) > _MAX_COOKIE_CHARS:
                continue
            request = Request(url)
            response = cast(HTTPResponse, _SetCookie(header))
            with self._lock:
                jar = self._jars[port_of(host_of(url))]
                for cookie in jar.make_cookies(response, request):
                    if _has_room(jar, cookie):
                        jar.set_cookie_if_ok(cookie, request)


class _SetCookie:
    """As much of a response as a CookieJar reads."""

    def __init__(self, header: str) -> None:
        self._headers = Message()
        self._headers["Set-Cookie"] = header

    def info(self) -> Message:
        return self._headers


def _has_room(jar: CookieJar, cookie: Cookie) -> bool:
    """Tell whether a cookie fits. A full jar keeps its first ones, which a session depends on."""
    places = {(known.domain, known.path, known.name) for known in jar}
    return len(places) < _MAX_COOKIES or (cookie.domain, cookie.path, cookie.name) in places


def merged(own: bytes, remembered: bytes) -> bytes:
    """Join a source's own Cookie header and the server's cookies, which replace those of the same name."""
    pairs = remembered.split(b"; ")
    names = {pair.partition(b"=")[0] for pair in pairs}
    own_pairs = [pair.strip() for pair in own.split(b";")]
    kept = [pair for pair in own_pairs if pair and pair.partition(b"=")[0] not in names]
    return b"; ".join(kept + pairs)
