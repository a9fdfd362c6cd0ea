"""Code listings: the text as shown, and its language."""

import re
from functools import lru_cache
from itertools import islice

from selectolax.lexbor import LexborNode

from deltasync.extract.html.class_hints import Hint, hint_of
from deltasync.extract.html.parsing import tag_id

_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language-|(?:\w+-highlight-)?lang-|highlight-(?:source-)?|sourceCode |brush: ?|src-)([\w+#.-]{1,30})"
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
_UNREAD = frozenset(("button", "script", "style", "svg"))
_TOOLTIPS = re.compile(r"ttc|tooltip|[\w-]+-popup-container")
_CODE = tag_id("code")
_MAX_ANCESTORS = 3


def code_text(listing: LexborNode) -> str:
    first, text = listing.first_child, listing.text()
    if first is not None and (first.next is not None or first.is_element_node):
        may_be_numbered = text.lstrip()[:1].isdigit() or _NUMBERED_LINE.search(text)
        if listing.css_first(_NOT_PLAIN_IF_NUMBERED if may_be_numbered else _NOT_PLAIN) is not None:
            text = _shown_text(listing)
    return text.replace("\xa0", " ").lstrip("\n").rstrip()


def is_line_by_line(node: LexborNode) -> bool:
    """A listing with no <pre>: one element a line, laid out by a style sheet."""
    first = next((child for child in node.iter() if child.is_element_node), None)
    if first is None or first.tag != "div" or node.css_first("pre,p") is not None:
        return False
    return any(
        name == "line" or name.endswith("-line")
        for name in (first.attributes.get("class") or "").split()
    )


def language_of(listing: LexborNode) -> str:
    node: LexborNode | None = listing
    for child in islice(listing.iter(), 3):
        if child.tag_id == _CODE:
            node = child
            break
    for _ in range(_MAX_ANCESTORS + 1):
        if node is None:
            break
        attributes = node.attributes
        stated = attributes.get("data-lang") or attributes.get("data-language")
        name = (
            stated
            if stated and _VALID_LANGUAGE.fullmatch(stated)
            else _in_classes(attributes.get("class") or "")
        )
        if name:
            return "" if name in _NO_LANGUAGE else name
        node = node.parent
    return ""


@lru_cache(maxsize=1024)
def _in_classes(classes: str) -> str:
    match = _LANGUAGE.search(classes)
    return match[1] if match else ""


def _shown_text(listing: LexborNode) -> str:
    """For highlighters that put each line in an element, or numbers and buttons among the code."""
    parts: list[str] = []
    stack = [(listing.iter(include_text=True), False)]
    while stack:
        node = next(stack[-1][0], None)
        if node is None:
            if stack.pop()[1] and parts and not parts[-1].endswith("\n"):
                parts.append("\n")
        elif node.is_text_node:
            parts.append(node.text_content or "")
        elif node.tag == "br":
            parts.append("\n")
        elif node.is_element_node and not _is_decoration(node):
            is_line = node.tag in ("div", "p", "li", "tr")
            if is_line and not node.text() and node.css_first("br") is None:
                parts.append("\n")
            stack.append((node.iter(include_text=True), is_line and not _newline_follows(node)))
    return "".join(parts)


def _newline_follows(node: LexborNode) -> bool:
    return node.next is not None and (node.next.text_content or "").startswith("\n")


def _is_decoration(node: LexborNode) -> bool:
    attributes = node.attributes
    names, style = attributes.get("class") or "", attributes.get("style") or ""
    if "user-select" in style and node.text().strip().isdigit():
        return True
    if "inline-block" in style and node.text() == "\n":
        return True  # it props an empty line open, and ends none
    hint = hint_of(names)
    if hint is Hint.LINE_NUMBERS:
        return not any(map(str.isalpha, node.text()))
    return hint is Hint.CONTROL or node.tag in _UNREAD or _TOOLTIPS.fullmatch(names) is not None
