"""Parses HTML within limits, and helps to move around the tree.

Building a tree takes time quadratic in its depth and in one tag's attributes, so both are
checked first.
"""

import re
from collections import Counter
from operator import attrgetter

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError

from deltasync.extract.html.unclosed import close_harmful_tags
from deltasync.extract.limits import MAX_ATTRIBUTES, MAX_HTML_DEPTH, MAX_TAGS, too_deep, too_large

_HARMLESS_TAGS = 8000  # however so few are arranged, they parse in a moment
_SLICE_BYTES = 8192
_OPEN_TAGS_BEFORE_TRIAL = 2 * MAX_HTML_DEPTH
_MAX_OPEN_TAGS_BETWEEN_TRIALS = 16384
_MAX_PATHS_FOLLOWED = 8
_MAX_DESCRIBED_CLASSES = 3
_MAX_DESCRIPTION_CHARS = 120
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
# XHTML may close any element in its opening tag. Read as HTML, such a script or title would
# swallow the rest of the page.
_SWALLOWING = re.compile(rb"<(script|title|style|textarea|iframe)(?:\s[^<>]*)?")


def parse(source: bytes) -> LexborHTMLParser:
    """Parses valid UTF-8. Raises SourceError for a page that is over a limit."""
    if source.startswith(b"<?xml"):
        source = _expand_self_closed(source)
    tags = source.count(b"<")
    if tags > MAX_TAGS:
        raise too_large(MAX_TAGS, "tags")
    _check_attributes(source)
    closed = close_harmful_tags(source)  # before the check of depth, which parses too
    if len(closed) > len(source):
        source = closed
        tags = source.count(b"<")
    if _may_be_too_deep(source, tags):
        _check_depth(source, tags)
    return _tree(source)


def check_selector(css: str) -> None:
    """Raises ValueError, with the cause, unless `css` is a selector that the parser takes."""
    if not css.strip() or len(css) > _MAX_SELECTOR_CHARS:
        raise ValueError(f"a CSS selector must have 1 to {_MAX_SELECTOR_CHARS} characters")
    try:
        _tree(b"<p>").css(css)
    except (SelectolaxError, UnicodeError):
        raise ValueError(
            f"{css!r} is not a CSS selector: write one such as `main` or `div.content`"
        ) from None


def tag_id(name: str) -> int:
    """Returns the parser's number for a standard tag, which is quicker to read than its name."""
    return _TAG_MAKER.create_node(name).tag_id


def tag_ids(names: str) -> frozenset[int]:
    return frozenset(map(tag_id, names.split()))


def contains_tag(node: LexborNode, tags: frozenset[int]) -> bool:
    """Whether the node is or holds one of the tags. On a small element, a selector is slower."""
    return not tags.isdisjoint(map(_ID_OF, node.traverse()))


def describe(node: LexborNode) -> str:
    """Names the element as a selector would, such as `div#main.wide`."""
    description = f"{node.tag}#{node.id}" if node.id else f"{node.tag}"
    classes = (node.attributes.get("class") or "").split()
    for name in classes[:_MAX_DESCRIBED_CLASSES]:
        description += f".{name}"
    return description[:_MAX_DESCRIPTION_CHARS]


def next_element(node: LexborNode) -> LexborNode | None:
    following = node.next
    while following is not None and not following.is_element_node:
        following = following.next
    return following


def previous_element(node: LexborNode) -> LexborNode | None:
    before = node.prev
    while before is not None and not before.is_element_node:
        before = before.prev
    return before


def has_text_beside(node: LexborNode) -> bool:
    """Whether bare text touches the element, as it does in a sentence."""
    neighbours = (node.prev, node.next)
    return any(other is not None and (other.text_content or "").strip() for other in neighbours)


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


def _expand_self_closed(source: bytes) -> bytes:
    """Rewrites `<script/>` and the like with an end tag."""
    *parts, rest = source.split(b"/>")
    rewritten = []
    for part in parts:
        match = _SWALLOWING.fullmatch(part, part.rfind(b"<"))
        ending = b"></%b>" % match[1] if match else b"/>"
        rewritten.append(part + ending)
    return b"".join([*rewritten, rest])


def _check_attributes(source: bytes) -> None:
    """Refuses a tag with too many attributes. Only a tag that spans a whole slice is examined."""
    unchecked_tag = 0  # where it starts, or -1
    for start in range(0, len(source), _SLICE_BYTES):
        opening = source.rfind(b"<", start, start + _SLICE_BYTES)
        if opening >= 0:
            unchecked_tag = opening
        elif unchecked_tag >= 0:
            if _CROWDED_TAG.match(source, unchecked_tag) and not _in_script(source, unchecked_tag):
                raise too_large(MAX_ATTRIBUTES, "attributes on one tag")
            unchecked_tag = -1


def _in_script(source: bytes, offset: int) -> bool:
    return source.rfind(b"<script", 0, offset) > source.rfind(b"</script", 0, offset)


def _may_be_too_deep(source: bytes, tags: int) -> bool:
    if tags <= _HARMLESS_TAGS:
        return False
    if tags > 2 * _HARMLESS_TAGS:
        return True
    start_tags = tags - source.count(b"</")  # end tags add no depth
    return start_tags > _HARMLESS_TAGS


def _check_depth(source: bytes, tags_left: int) -> None:
    """Refuses a page that nests too deeply, without parsing all of it.

    It counts the tags left open. Sloppy pages leave many, so a high count only leads to a
    trial parse of the page so far.
    """
    unclosed: Counter[bytes] = Counter()
    open_tags = 0
    next_trial = _OPEN_TAGS_BEFORE_TRIAL
    for start in range(0, len(source), _SLICE_BYTES):
        end = start + _SLICE_BYTES
        found = Counter(_TAG_NAME.findall(source[start:end].lower()))
        for name in {tag.lstrip(b"/") for tag in found} - _NEVER_NESTED:
            change = max(found[name] - found[b"/" + name], -unclosed[name])
            unclosed[name] += change
            open_tags += change
        if open_tags > next_trial:
            if _is_too_deep(_tree(source[:end])):
                raise too_deep(MAX_HTML_DEPTH)
            next_trial = open_tags + min(open_tags, _MAX_OPEN_TAGS_BETWEEN_TRIALS)
        tags_left -= found.total()
        if tags_left <= _HARMLESS_TAGS:
            return


def _is_too_deep(tree: LexborHTMLParser) -> bool:
    """Whether the elements still open at the end of the tree nest past the limit."""
    level = [tree.root] if tree.root else []
    for _ in range(MAX_HTML_DEPTH):
        children = []
        for node in level:
            last = node.last_child
            if last is not None:
                children.append(last)
                # A cut tag or a table may follow the open element.
                if last.prev is not None:
                    children.append(last.prev)
        children.sort(key=lambda child: child.first_child is None)
        level = children[:_MAX_PATHS_FOLLOWED]
    return bool(level)
