"""The parser, behind guards: building a tree takes time quadratic in its depth and in one tag's attributes."""

import re
from collections import Counter
from operator import attrgetter

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError

from deltasync.extract.limits import MAX_ATTRIBUTES, MAX_HTML_DEPTH, MAX_TAGS, too_deep, too_large

_HARMLESS_TAGS = 4000  # however so few are arranged, they parse in a moment
_SLICE_BYTES = 8192
_FIRST_DOUBT, _MAX_DOUBT_STEP = 2 * MAX_HTML_DEPTH, 16384
_MAX_SELECTOR_CHARS = 1000
_TAG_MAKER = LexborHTMLParser("")
_ID_OF = attrgetter("tag_id")
TEXT_ID = LexborHTMLParser("<p>a").css("p")[0].first_child.tag_id  # type: ignore[union-attr]
_TAG_NAME = re.compile(rb"<(/?[a-z][a-z0-9-]*)")
_NEVER_NESTED = frozenset(
    b"area base br col embed hr img input link meta option p source td th tr track wbr".split()
)
_CROWDED_TAG = re.compile(
    rb"""<[a-zA-Z][^\s>]*+(?:[\s/]*+[^\s>=/]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+){%d}"""
    % MAX_ATTRIBUTES
)
# XHTML may close any element in its opening tag; as HTML, such a script or title would swallow the rest of the page.
_SWALLOWING = re.compile(rb"<(script|title|style|textarea|iframe)(?:\s[^<>]*)?")


def parse(source: bytes) -> LexborHTMLParser:
    """`source` is valid UTF-8."""
    if source.startswith(b"<?xml"):
        source = _closed_as_html(source)
    if len(source) > _SLICE_BYTES:
        tags = source.count(b"<")
        if tags > MAX_TAGS:
            raise too_large(MAX_TAGS, "tags")
        _check_attributes(source)
        # End tags add no depth, so there may be as many again.
        if tags > 2 * _HARMLESS_TAGS or (
            tags > _HARMLESS_TAGS and tags - source.count(b"</") > _HARMLESS_TAGS
        ):
            _check_depth(source, tags)
    return _tree(source)


def check_selector(css: str) -> None:
    if not css.strip() or len(css) > _MAX_SELECTOR_CHARS:
        raise ValueError(f"a CSS selector must have 1 to {_MAX_SELECTOR_CHARS} characters")
    try:
        _tree(b"<p>").css(css)
    except (SelectolaxError, UnicodeError):
        raise ValueError(
            f"{css!r} is not a CSS selector: write one such as `main` or `div.content`"
        ) from None


def tag_id(name: str) -> int:
    """The parser's number for a standard tag, which is quicker to read from a node than its name."""
    return _TAG_MAKER.create_node(name).tag_id


def tag_ids(names: str) -> frozenset[int]:
    return frozenset(map(tag_id, names.split()))


def contains_tag(node: LexborNode, tags: frozenset[int]) -> bool:
    """Whether the node is or holds one of them. On a small element, a selector takes longer just to be parsed."""
    return not tags.isdisjoint(map(_ID_OF, node.traverse()))


def describe(node: LexborNode) -> str:
    """The element, as a selector."""
    classes = (node.attributes.get("class") or "").split()[:3]
    return f"{node.tag}{'#' + node.id if node.id else ''}{''.join('.' + name for name in classes)}"[
        :120
    ]


def next_element(node: LexborNode) -> LexborNode | None:
    following = node.next
    while following is not None and not following.is_element_node:
        following = following.next
    return following


def child_elements(node: LexborNode) -> list[LexborNode]:
    return [child for child in node.iter() if child.is_element_node]


def ancestors(node: LexborNode) -> list[LexborNode]:
    """Returns the elements around the node, the nearest first."""
    found = []
    parent = node.parent
    while parent is not None and parent.is_element_node:
        found.append(parent)
        parent = parent.parent
    return found


def outermost(nodes: list[LexborNode]) -> list[LexborNode]:
    """Returns each node once, and none that lies inside another."""
    unique = {node.mem_id: node for node in nodes}
    if len(unique) < 2:
        return list(unique.values())

    def is_nested(node: LexborNode) -> bool:
        return any(parent.mem_id in unique for parent in ancestors(node))

    return [node for node in unique.values() if not is_nested(node)]


def _tree(source: bytes) -> LexborHTMLParser:
    # With events on, every <option> rescans its <select>.
    return LexborHTMLParser(source, options=LexborDocumentOptions.WO_EVENTS)


def _closed_as_html(source: bytes) -> bytes:
    *parts, rest = source.split(b"/>")
    for n, part in enumerate(parts):
        match = _SWALLOWING.fullmatch(part, part.rfind(b"<"))
        parts[n] += b"></%b>" % match[1] if match else b"/>"
    return b"".join([*parts, rest])


def _check_attributes(source: bytes) -> None:
    last = 0
    for start in range(0, len(source), _SLICE_BYTES):
        opening = source.rfind(b"<", start, start + _SLICE_BYTES)
        if opening >= 0:
            last = opening
        elif last >= 0:
            if _CROWDED_TAG.match(source, last) and not _in_script(source, last):
                raise too_large(MAX_ATTRIBUTES, "attributes on one tag")
            last = -1


def _in_script(source: bytes, at: int) -> bool:
    return source.rfind(b"<script", 0, at) > source.rfind(b"</script", 0, at)


def _check_depth(source: bytes, tags_left: int) -> None:
    """Counts tags left open. Sloppy pages leave many, so a high count only earns a trial parse of the page so far."""
    unclosed: Counter[bytes] = Counter()
    total, doubt = 0, _FIRST_DOUBT
    for start in range(0, len(source), _SLICE_BYTES):
        end = start + _SLICE_BYTES
        found = Counter(_TAG_NAME.findall(source[start:end].lower()))
        for name in {tag.lstrip(b"/") for tag in found} - _NEVER_NESTED:
            change = max(found[name] - found[b"/" + name], -unclosed[name])
            unclosed[name] += change
            total += change
        if total > doubt:
            if _is_too_deep(_tree(source[:end])):
                raise too_deep(MAX_HTML_DEPTH)
            doubt = total + min(total, _MAX_DOUBT_STEP)
        tags_left -= found.total()
        if tags_left <= _HARMLESS_TAGS:
            return


def _is_too_deep(tree: LexborHTMLParser) -> bool:
    level = [tree.root] if tree.root else []
    for _ in range(MAX_HTML_DEPTH):
        # The open elements are at the end of the tree, though a cut tag or a table may follow them.
        level = [
            child
            for node in level
            for child in (node.last_child, node.last_child and node.last_child.prev)
            if child
        ]
        level = sorted(level, key=lambda node: node.first_child is None)[:8]
    return bool(level)
