"""Finds the URL fragment that leads to a heading."""

from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from deltasync.extract.html.parsing import tag_ids

_MARKERS = tag_ids("a span")
_MAX_WRAPPERS = 5
_MAX_SIBLINGS = 8
_MAX_BADGE_CHARS = 60


def anchor_of(heading: LexborNode) -> str | None:
    """Returns the id or name of the heading, of a marker in it, or of one just around it."""
    if heading.id:
        return heading.id
    for inner in heading.traverse():
        if inner.tag_id not in _MARKERS:
            continue
        attributes = inner.attributes
        name = attributes.get("id") or attributes.get("name")
        if name:
            return name
        href = attributes.get("href") or ""
        is_fragment = href.startswith("#") and href != "#"
        # A link that shows one sign at most, such as a pilcrow, points at its own heading.
        if is_fragment and len(inner.text_lexbor().strip()) <= 1:
            return unquote(href[1:])
    return _from_surroundings(heading) or title_bar_id(heading)


def title_bar_id(heading: LexborNode) -> str | None:
    """Returns the id of a wrapper in which only badges and links come before the heading."""
    parent = heading.parent
    if parent is None or parent.tag not in ("section", "div"):
        return None
    before = heading.prev
    for _ in range(_MAX_SIBLINGS):
        if before is None:
            return parent.id or None
        is_badge = before.tag_id in _MARKERS and len(before.text()) <= _MAX_BADGE_CHARS
        if not is_badge and (before.is_element_node or (before.text_content or "").strip()):
            return None
        before = before.prev
    return None


def _from_surroundings(node: LexborNode) -> str | None:
    """Returns the name of an empty marker before the heading, or of a container that it opens."""
    for _ in range(_MAX_WRAPPERS):
        before = node.prev
        for _ in range(_MAX_SIBLINGS):
            if before is None:
                break
            if before.tag not in ("a", "span", "-text", "-comment") or before.text().strip():
                return None
            name = before.id or before.attributes.get("name")
            if name:
                return name
            before = before.prev
        parent = node.parent
        if parent is None or parent.tag in ("body", "main"):
            return None
        node = parent
        if node.id:
            return node.id
    return None
