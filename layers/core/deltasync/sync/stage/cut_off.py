"""Refusing an HTML page that came with no length, and visibly ends too soon."""

import re

from deltasync.errors import SourceError
from deltasync.fetch.port import Fetched
from deltasync.log.state import DocumentState

_DOCUMENT_START = re.compile(rb"<(?:html|body)[\s>]")
_DOCUMENT_END = re.compile(rb"</(?:html|body)\s*>")
_TAG_START = re.compile(rb"<(?:[a-z/!]|\Z)")
# HTML lets a page leave out many end tags, but not these.
_CONTAINERS = (b"main", b"article", b"section", b"div", b"table", b"ul", b"ol", b"script", b"style")


def vet_ending(response: Fetched, body_hash: str, old: DocumentState | None, force: bool) -> bool:
    """Raise SourceError if a page is cut short. Return whether it only looks so, being written that way."""
    if not response.may_be_cut or not looks_cut(response):
        return False
    if old is None:
        # A missing `</html>` is valid, so it counts only against a page that used to have one.
        is_written_so = not _ends_inside_markup(response.body.lower())
    else:
        is_written_so = old.seen.get("unclosed", False) or old.seen["body"] == body_hash
    if force or is_written_so:
        return True
    problem = "the response has no length, and its HTML breaks off"
    fix = "try again, or sync with `force` if the page is written that way"
    raise SourceError("truncated", f"{problem}: {fix}", transient=True)


def looks_cut(response: Fetched) -> bool:
    """Tell whether a body is HTML that ends inside a tag or an element, or lacks the end of its document."""
    html = response.body.lower()
    is_html = "html" in (response.content_type or "html").lower() and b"<" in html[:1024]
    if not is_html or _DOCUMENT_END.search(html):
        return False
    return _ends_inside_markup(html) or _DOCUMENT_START.search(html) is not None


def _ends_inside_markup(html: bytes) -> bool:
    if _TAG_START.search(html, html.rfind(b">") + 1):
        return True
    return any(_is_left_open(name, html) for name in _CONTAINERS)


def _is_left_open(name: bytes, html: bytes) -> bool:
    opened = len(re.findall(rb"<%b[\s>]" % name, html))
    return opened > html.count(b"</" + name)
