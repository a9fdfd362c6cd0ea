"""Reads the label of an icon that says something, such as a tick in a table of plans."""

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import collapse
from deltasync.extract.html.boilerplate import Attributes
from deltasync.extract.html.parsing import tag_ids

_CONTROLS = tag_ids("a button summary label")
_CELLS = tag_ids("td th dd")
_CONTROL_ATTRIBUTES = frozenset(("onclick", "tabindex", "aria-haspopup", "aria-expanded"))
_MAX_WRAPPERS = 4
_MAX_LABEL_CHARS = 80


def icon_label(node: LexborNode, attributes: Attributes) -> str:
    """Returns what an icon stands for, or "" if it is decoration or part of a control."""
    role = attributes.get("role")
    if role not in (None, "img") or not _CONTROL_ATTRIBUTES.isdisjoint(attributes):
        return ""
    stated = attributes.get("aria-label")
    label = collapse(stated or attributes.get("title") or _drawing_title(node))
    if not label or len(label) > _MAX_LABEL_CHARS:
        return ""
    if node.tag != "svg" and (node.text_lexbor().strip() or node.css_first("img,a,button,input")):
        return ""  # what it holds speaks for it

    wrappers = _wrappers(node)
    if any(map(_is_control, wrappers)):
        return ""
    # A title alone is often a tooltip or a drawing tool's name for a layer.
    is_in_cell = any(wrapper.tag_id in _CELLS for wrapper in wrappers)
    if not (stated or role or is_in_cell):
        return ""
    repeats_its_caption = bool(wrappers) and label.lower() == _caption(node).lower()
    return "" if repeats_its_caption else label


def _drawing_title(node: LexborNode) -> str:
    if node.tag != "svg":
        return ""
    return next((child.text() for child in node.iter() if child.tag == "title"), "")


def _wrappers(node: LexborNode) -> list[LexborNode]:
    wrappers: list[LexborNode] = []
    parent = node.parent
    while parent is not None and parent.is_element_node and len(wrappers) < _MAX_WRAPPERS:
        wrappers.append(parent)
        parent = parent.parent
    return wrappers


def _is_control(node: LexborNode) -> bool:
    return node.tag_id in _CONTROLS or node.attributes.get("role") in ("button", "link", "tab")


def _caption(icon: LexborNode) -> str:
    """Returns the text that comes right after the icon."""
    following = icon.next
    if following is not None and (following.text_content or "").isspace():
        following = following.next
    return collapse(following.text()) if following is not None else ""
