"""Reads a code listing: its text as shown, and its language."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from deltasync.extract.html.class_hints import Hint, hint_of
from deltasync.extract.html.parsing import tag_id

_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language-|(?:\w+-highlight-)?lang-|highlight-(?:source-)?|sourceCode "
    r"|brush: ?|src-)([\w+#.-]{1,30})"
)
_VALID_LANGUAGE = re.compile(r"[\w+#.-]{1,30}")
_NO_LANGUAGE = frozenset(
    ("default", "none", "text", "plain", "plaintext", "nohighlight", "container", "wrapper")
)
_NOT_PLAIN = 'br,div,button,[class*="copy"],[class*="popup"]'
_NOT_PLAIN_IF_NUMBERED = (
    _NOT_PLAIN + ',[class*="line"],[class^="ln"],.gutter,[style*="user-select"]'
)
_NUMBERED_LINE = re.compile(r"\n *+\d")
_IGNORED_TAGS = frozenset(("button", "script", "style", "svg"))
_TOOLTIPS = re.compile(r"ttc|tooltip|[\w-]+-popup-container")
_CODE = tag_id("code")
_MAX_ANCESTORS = 3


class _OpenElement(NamedTuple):
    children: Iterator[LexborNode]
    ends_line: bool


def code_text(listing: LexborNode) -> str:
    """Returns the code as a browser shows it, without line numbers and buttons."""
    text = listing.text()
    first = listing.first_child
    has_markup = first is not None and (first.next is not None or first.is_element_node)
    if has_markup:
        may_be_numbered = text.lstrip()[:1].isdigit() or _NUMBERED_LINE.search(text)
        selector = _NOT_PLAIN_IF_NUMBERED if may_be_numbered else _NOT_PLAIN
        if listing.css_first(selector) is not None:
            text = _shown_text(listing)
    return text.replace("\xa0", " ").lstrip("\n").rstrip()


def is_line_by_line(node: LexborNode) -> bool:
    """Whether the element is a listing with no <pre>, which has an element for each line."""
    first = next((child for child in node.iter() if child.is_element_node), None)
    if first is None or first.tag != "div" or node.css_first("pre,p") is not None:
        return False
    classes = (first.attributes.get("class") or "").split()
    return any(name == "line" or name.endswith("-line") for name in classes)


def language_of(listing: LexborNode) -> str:
    """Returns the language that the listing, its <code> or a near ancestor names, or ""."""
    node: LexborNode | None = listing
    for child in islice(listing.iter(), 3):
        if child.tag_id == _CODE:
            node = child
            break
    for _ in range(_MAX_ANCESTORS + 1):
        if node is None:
            break
        attributes = node.attributes
        name = attributes.get("data-lang") or attributes.get("data-language")
        if not name or not _VALID_LANGUAGE.fullmatch(name):
            name = _language_in_classes(attributes.get("class") or "")
        if name:
            return "" if name in _NO_LANGUAGE else name
        node = node.parent
    return ""


@lru_cache(maxsize=1024)
def _language_in_classes(classes: str) -> str:
    match = _LANGUAGE.search(classes)
    return match[1] if match else ""


def _shown_text(listing: LexborNode) -> str:
    """Gathers code whose lines are elements, or which has numbers and buttons among it."""
    parts: list[str] = []
    stack = [_OpenElement(listing.iter(include_text=True), False)]
    while stack:
        node = next(stack[-1].children, None)
        if node is None:
            closed = stack.pop()
            if closed.ends_line and parts and not parts[-1].endswith("\n"):
                parts.append("\n")
        elif node.is_text_node:
            parts.append(node.text_content or "")
        elif node.tag == "br":
            parts.append("\n")
        elif node.is_element_node and not _is_decoration(node):
            is_line = node.tag in ("div", "p", "li", "tr")
            is_empty_line = is_line and not node.text() and node.css_first("br") is None
            if is_empty_line:
                parts.append("\n")
            ends_line = is_line and not _newline_follows(node)
            stack.append(_OpenElement(node.iter(include_text=True), ends_line))
    return "".join(parts)


def _newline_follows(node: LexborNode) -> bool:
    return node.next is not None and (node.next.text_content or "").startswith("\n")


def _is_decoration(node: LexborNode) -> bool:
    """Whether an element in a listing is a line number, a button, a tooltip or the like."""
    attributes = node.attributes
    names = attributes.get("class") or ""
    style = attributes.get("style") or ""
    if "user-select" in style and node.text().strip().isdigit():
        return True
    if "inline-block" in style and node.text() == "\n":
        return True  # it only gives an empty line its height
    hint = hint_of(names)
    if hint is Hint.LINE_NUMBERS:
        return not any(map(str.isalpha, node.text()))
    return (
        hint is Hint.CONTROL or node.tag in _IGNORED_TAGS or _TOOLTIPS.fullmatch(names) is not None
    )
