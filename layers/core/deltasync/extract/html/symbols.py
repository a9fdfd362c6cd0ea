"""Finds the symbols of an API page that no heading introduces."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import collapse
from deltasync.extract.html.parsing import (
    child_elements,
    contains_tag,
    next_element,
    previous_element,
    tag_ids,
)

_CODE = tag_ids("code tt")
_SIGNATURE_CLASSES = frozenset(("sig", "signature"))
# A name ends where parameters, a type, a value or a permalink mark begins.
_END_OF_NAME = re.compile(r"[(\[=¶🔗\ue000-\uf8ff]|: |#$")


class Symbol(NamedTuple):
    name: str  # without parameters, so that a new one does not rename the section
    anchor: str


def symbol_of_term(term: LexborNode) -> Symbol | None:
    """Returns the symbol that a <dt> defines: a signature that has an anchor and a <dd>.

    Terms that share one definition are one symbol, which the first of them opens.
    """
    anchor = term.id or _marker_name(term)
    if not anchor or not _is_signature(term):
        return None
    before = previous_element(term)
    if before is not None and before.tag == "dt":
        return None
    following = next_element(term)
    while following is not None and following.tag == "dt":
        following = next_element(following)
    if following is None or following.tag != "dd":
        return None
    return _symbol(term, anchor)


def symbol_of_line(node: LexborNode) -> Symbol | None:
    """Returns the symbol of an element that holds only a link to itself and a signature."""
    first = node.first_child
    if first is None or first.tag != "a" or first.attributes.get("href") != f"#{node.id}":
        return None
    children = child_elements(node)
    if len(children) != 2 or children[1].tag_id not in _CODE or node.text(deep=False).strip():
        return None
    return _symbol(children[1], node.id or "")


def _symbol(signature: LexborNode, anchor: str) -> Symbol:
    name = _END_OF_NAME.split(collapse(signature.text_lexbor()), maxsplit=1)[0]
    return Symbol(name.strip() or anchor, anchor)


def _is_signature(term: LexborNode) -> bool:
    classes = (term.attributes.get("class") or "").split()
    return not _SIGNATURE_CLASSES.isdisjoint(classes) or contains_tag(term, _CODE)


def _marker_name(term: LexborNode) -> str | None:
    """Returns the name of the anchor that the term begins with."""
    first = term.first_child
    if first is None or first.tag != "a":
        return None
    return first.id or first.attributes.get("name")
