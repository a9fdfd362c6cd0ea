"""Checks the hints that only a short text can bear out, wherever on the page it stands."""

import re
from collections.abc import Callable

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import collapse
from deltasync.extract.html.class_hints import Hint
from deltasync.extract.html.link_density import MAX_PROSE_CHARS
from deltasync.extract.html.parsing import has_text_beside
from deltasync.extract.html.prices import has_price
from deltasync.extract.html.stamps import is_age

# Hidden text in these is a closed tab or a folded answer.
READABLE_TAGS = frozenset(("p", "pre", "table", "li", "dd", "math"))
# Such as `md:block` or `d-lg-flex`, beside the class that hides.
_SHOWN_SOMETIMES = re.compile(r":|\bd-\w\w+-|show|visible|tab")
_MAX_LABEL_CHARS = 30


def _is_hidden_by_class(node: LexborNode) -> bool:
    """Whether a class hides a short text on screens of every size."""
    if _SHOWN_SOMETIMES.search(node.attributes.get("class") or ""):
        return False
    text = node.text(separator=" ")
    if len(collapse(text)) > MAX_PROSE_CHARS or has_price(text):
        return False
    return not any(inner.tag in READABLE_TAGS for inner in node.traverse())


def _is_link_as_button(node: LexborNode) -> bool:
    """Whether the element is a link that stands alone, with a few words and no figure."""
    if node.tag != "a" or node.parent is None or node.parent.tag != "div":
        return False
    text = collapse(node.text())
    if len(text) > _MAX_LABEL_CHARS or any(map(str.isdigit, text)):
        return False
    leads_away = not (node.attributes.get("href") or "#").startswith("#")
    return leads_away and not has_text_beside(node)


def _is_counter(node: LexborNode) -> bool:
    text = collapse(node.text())
    return len(text) <= _MAX_LABEL_CHARS and any(map(str.isdigit, text))


def _is_ageing_stamp(node: LexborNode) -> bool:
    return is_age(collapse(node.text()))


SHORT_TEXT_RULES: dict[Hint, Callable[[LexborNode], bool]] = {
    Hint.HIDDEN: _is_hidden_by_class,
    Hint.BUTTON: _is_link_as_button,
    Hint.COUNTER: _is_counter,
    Hint.STAMP: _is_ageing_stamp,
}
