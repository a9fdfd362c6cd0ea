"""The fragment that leads to a heading."""

from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from deltasync.extract.html.parsing import tag_ids

_MARKERS = tag_ids("a span")
_MAX_WRAPPERS = 5
_MAX_SIBLINGS = 8


def anchor_of(heading: LexborNode) -> str | None:
    if heading.id:
        return heading.id
    for inner in heading.traverse():
        if inner.tag_id not in _MARKERS:
            continue
        attributes = inner.attributes
        if name := attributes.get("id") or attributes.get("name"):
            return name
        if (
            (href := attributes.get("href") or "").startswith("#")
            and href[1:]
            and len(inner.text_lexbor().strip()) < 2
        ):
            return unquote(href[1:])
    return _from_surroundings(heading)


def _from_surroundings(node: LexborNode) -> str | None:
    """The name of an empty marker just before the heading, or of a container that the heading opens."""
    for _ in range(_MAX_WRAPPERS):
        before = node.prev
        for _ in range(_MAX_SIBLINGS):
            if before is None:
                break
            if before.tag not in ("a", "span", "-text", "-comment") or before.text().strip():
                return None
            if name := before.id or before.attributes.get("name"):
                return name
            before = before.prev
        if (parent := node.parent) is None or parent.tag in ("body", "main"):
            return None
        node = parent
        if node.id:
            return node.id
    return None
