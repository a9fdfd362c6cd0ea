"""Detects a shell: a page whose content only its scripts would write.

Short text proves nothing, and nor do large scripts: many whole pages have both. A shell also has a place
that is waiting to be filled.
"""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from deltasync.extract.blocks import Block, Heading
from deltasync.extract.html.blocked_pages import short_text

API_VIEWERS = (
    "#swagger-ui,.swagger-ui,redoc,#redoc,#redoc-container,.redoc-wrap,rapi-doc,elements-api"
)

_MAX_SHELL_CHARS = 250
_MAX_CHARS_BESIDE_APP = 500
_MAX_CHARS_BESIDE_VIEWER = 1000
_WAITING = re.compile(
    r"\W*(?:loading|please wait|one moment)\b[\w ]{0,30}\W*$"
    r"|.{0,120}\b(?:(?:enable|turn on|requires?|needs?|without) javascript"
    r"|javascript (?:is|must be) (?:required|disabled|enabled|needed))",
    re.IGNORECASE,
)
_MOUNT_POINTS = "#root,#app,#__next,#__nuxt,#___gatsby,#q-app,app-root"
_CONTENT_AREAS = "main,#main,#content"
_NOT_TEXT = "img,svg,video,iframe,canvas,form"
_SCRIPTS = 'script:not([type*="json"])'
_HTTP_METHOD = re.compile(r"^(?:get|post|put|patch|delete)$", re.IGNORECASE | re.MULTILINE)
# Redoc prerenders the introduction, however long, and leaves an empty place for each group of operations.
_UNFILLED_REDOC = "#redoc [data-section-id]:empty"


def is_script_shell(tree: LexborHTMLParser, items: list[Block | Heading]) -> bool:
    """Whether scripts would write all of a page, or all but a title and a few lines."""
    if _is_partial_redoc(tree):
        return True
    text = short_text(items, _MAX_CHARS_BESIDE_VIEWER)
    if text is None or tree.css_first(_SCRIPTS) is None:
        return False
    if not items or is_placeholder(tree, items):
        return True
    viewer = tree.css_first(API_VIEWERS)
    if viewer is not None and not _shows_operations(viewer):
        return True
    if len(text) > _MAX_CHARS_BESIDE_APP:
        return False
    return any(map(_is_unfilled, tree.css(_MOUNT_POINTS))) or _content_area_waits(tree)


def is_placeholder(tree: LexborHTMLParser, items: list[Block | Heading]) -> bool:
    """Whether some text only says that it is loading, or asks for scripts."""
    if short_text(items, _MAX_SHELL_CHARS) is None:
        return False
    paragraphs = [item.text for item in items if isinstance(item, Block)]
    only_waits = bool(paragraphs) and all(map(_WAITING.match, paragraphs))
    return only_waits and tree.css_first(_SCRIPTS) is not None


def _is_partial_redoc(tree: LexborHTMLParser) -> bool:
    viewer = tree.css_first("#redoc")
    if viewer is None or tree.css_first(_UNFILLED_REDOC) is None:
        return False
    return not _shows_operations(viewer)


def _shows_operations(viewer: LexborNode) -> bool:
    return _HTTP_METHOD.search(viewer.text(separator="\n", strip=True)) is not None


def _content_area_waits(tree: LexborHTMLParser) -> bool:
    """Whether a content area says that it is loading. An empty one may be only the target of a skip link."""
    return any(_WAITING.match(node.text().strip()) for node in tree.css(_CONTENT_AREAS))


def _is_unfilled(node: LexborNode) -> bool:
    text = node.text().strip()
    if text:
        return _WAITING.match(text) is not None
    return node.css_first(_NOT_TEXT) is None
