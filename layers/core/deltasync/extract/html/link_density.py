"""Measures how much of an element's text is in links."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from deltasync.extract.html.parsing import contains_tag, outermost, tag_id, tag_ids

_A = tag_id("a")
_NEVER_IN_BAR = tag_ids("h1 h2 pre")
NOT_LETTERS = re.compile(r"[\W_]+")
_ASCII_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())
MAX_PROSE_CHARS = 200  # text outside links that a piece of navigation may hold
_MIN_BAR_LINKS = 3


class LetterCounts(NamedTuple):
    linked: int
    unlinked: int


def count_letters(text: str) -> int:
    """Counts letters and digits."""
    if text.isascii():
        return len(text.encode().translate(None, _ASCII_NOT_LETTERS))
    return len(NOT_LETTERS.sub("", text))


def is_link(node: LexborNode) -> bool:
    return node.tag_id == _A and "href" in node.attrs


def letter_counts(node: LexborNode) -> LetterCounts:
    """Counts the readable letters inside links, and those outside."""
    # A script inside a link must be taken off once only, or prose beside it would count as none.
    parts = node.css("a[href]")
    others = node.css("script,style,select,button")
    if others:
        parts = outermost(parts + others)
    links = [part for part in parts if part.tag_id == _A]
    unlinked = count_letters(node.text()) - _count_letters_in(parts)
    linked = _count_letters_in(links)
    if others:
        for link in links:
            linked -= _count_letters_in(link.css("script,style"))
    return LetterCounts(linked, unlinked)


def _count_letters_in(nodes: list[LexborNode]) -> int:
    return count_letters("".join([node.text() for node in nodes]))


def is_link_bar(node: LexborNode) -> bool:
    """Whether the element holds several links and next to nothing else."""
    if node.first_child is None or contains_tag(node, _NEVER_IN_BAR):
        return False
    if len(node.css("a[href]")) < _MIN_BAR_LINKS:
        return False
    letters = letter_counts(node)
    return letters.unlinked <= MAX_PROSE_CHARS and letters.linked >= 5 * letters.unlinked


def is_mostly_links(node: LexborNode) -> bool:
    if node.css_first("a[href]") is None:
        return False
    if node.css_first("h1,pre,code,h2 a,h3 a,h4 a") is not None:
        return False
    letters = letter_counts(node)
    if letters.unlinked > MAX_PROSE_CHARS:
        return False
    return letters.linked >= 2 * letters.unlinked or node.css_first("a[accesskey]") is not None
