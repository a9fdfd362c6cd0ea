"""Finding where a page sends its reader with `<meta http-equiv="refresh">`."""

import re
from html.parser import HTMLParser

from ada_url import join_url

from deltasync.decoding import decode
from deltasync.fetch.port import KIB

_SEARCH_BYTES = 64 * KIB
_AT_ONCE_S = 1
# A longer wait is a redirect only on a page with little else. On others it ends a session or shows the next slide.
_SHORT_WAIT_S = 5
_LONG_WAIT_S = 60
_MAX_STUB_CHARS = 1000

# Every page is searched, in lower case, which is far quicker than ignoring case.
_HAS_REFRESH = re.compile(rb"""http-equiv\s*=\s*["']?\s*refresh""")
_CONTENT = re.compile(
    r"""\s*(?P<wait>\d{1,9}|(?=\.))[\d.]*(?:\s*[;,]|\s)\s*(?:url\s*=\s*)?"""
    r"""(?:"(?P<double>[^"]*)|'(?P<single>[^']*)|(?P<bare>.*))""",
    re.IGNORECASE | re.DOTALL,
)
_INERT_ELEMENTS = ("noscript", "template", "textarea", "noframes", "xmp", "script", "style")


def refresh_target(body: bytes, content_type: str | None, url: str) -> str | None:
    """Return the URL to which a page redirects by a refresh. None if it has none, or only reloads itself."""
    start = body[:_SEARCH_BYTES]
    if "html" not in (content_type or "html").lower() or not _HAS_REFRESH.search(start.lower()):
        return None
    text = decode(start, content_type, markup=True)
    if not text.lstrip().startswith("<"):
        return None  # Markdown or plain text, which may quote the tag
    page = _RefreshFinder()
    try:
        page.feed(text)
    except AssertionError:  # which is how the parser refuses a broken `<![`
        return None
    refresh = _CONTENT.match(page.content or "")
    if refresh is None:
        return None

    wait_s = int(refresh["wait"] or 0)
    is_stub = len(body) <= _SEARCH_BYTES and page.text_chars <= _MAX_STUB_CHARS
    if wait_s > (_LONG_WAIT_S if is_stub else _SHORT_WAIT_S):
        return None
    written = (refresh["double"] or refresh["single"] or refresh["bare"] or "").strip()
    target = _resolve(url, page.base or "", written) if written else None
    if target is None or _is_reload(url, target, wait_s):
        return None
    return target


def _resolve(url: str, base: str, written: str) -> str | None:
    """Return a target as an absolute URL, unless it is invalid or is no web address, as an app's link is."""
    try:
        target = join_url(join_url(url, base), written).partition("#")[0]
    except ValueError:
        return None
    return target if target.startswith(("http://", "https://")) else None


def _is_reload(url: str, target: str, wait_s: int) -> bool:
    # A page that reloads after a while often adds a time to its query, to get past caches.
    same_path = target.partition("?")[0] == url.partition("?")[0]
    return target == url or (same_path and wait_s > _AT_ONCE_S)


class _RefreshFinder(HTMLParser):
    """Collects the first refresh that a browser would obey, the base URL, and the amount of text."""

    def __init__(self) -> None:
        super().__init__()
        self.content: str | None = None
        self.base: str | None = None
        self.text_chars = 0
        self._inert_depth = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _INERT_ELEMENTS:
            self._inert_depth += 1
        if self._inert_depth or self.content is not None:
            return
        attributes = dict(attrs)
        if tag == "base" and self.base is None:
            self.base = attributes.get("href")
        if tag == "meta" and (attributes.get("http-equiv") or "").strip().lower() == "refresh":
            self.content = attributes.get("content")

    def handle_endtag(self, tag: str) -> None:
        if tag in _INERT_ELEMENTS and self._inert_depth:
            self._inert_depth -= 1

    def handle_data(self, data: str) -> None:
        if not self._inert_depth:
            self.text_chars += len(data.strip())
