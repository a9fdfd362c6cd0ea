"""What an element of a page says: its text, an attribute, or where it links to."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from deltasync.extract.html.parsing import ancestors, tag_ids
from deltasync.identity import urls
from deltasync.records.html.selectors import Selector

_URL_ATTRIBUTES = ("href", "src")
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_NEVER_SHOWN = tag_ids("script style template noscript")
_BLOCKS = tag_ids(
    "br p div li dt dd tr td th h1 h2 h3 h4 h5 h6 hr address section option ul ol dl table"
    " article aside blockquote details summary figure figcaption header footer pre center"
)
_STRUCK = tag_ids("s del strike")
_STRUCK_MARK = "~~"
_ICONS = "img, input, i, span, svg"
_ICON_LABELS = ("alt", "aria-label", "title")


def values_at(selector: Selector, element: LexborNode, base_url: str) -> list[str]:
    """Return the distinct values that a selector picks in an element. An empty one counts only alone."""
    picked = element.css(selector.css) if selector.css else [element]
    # The element itself counts only if nothing in it matches, as when a record is a link.
    nodes = [node for node in picked if node.mem_id != element.mem_id] or picked
    if selector.attribute:
        having = [node for node in nodes if selector.attribute in node.attributes]
        values = [attribute_of(node, selector.attribute, base_url) for node in having]
    else:
        # The record itself may be hidden, since scripts page a list in that way.
        shown = [node for node in nodes if node.mem_id == element.mem_id or not _is_hidden(node)]
        values = list(map(_field_text, shown))
    return list(dict.fromkeys(filter(None, values))) or values[:1]


def base_url_of(tree: LexborHTMLParser, page_url: str) -> str:
    """Return the URL that a page's links start from."""
    base = tree.css_first("base[href]")
    declared = base and urls.resolve(base.attributes["href"] or "", page_url)
    return declared or page_url


def text_of(element: LexborNode) -> str:
    """Return the visible text on one line. Without any, return what its icons and boxes say."""
    text = " ".join("".join(_visible_pieces(element)).split())
    is_empty_cell = element.first_child is None and element.tag in ("td", "th")
    if text or is_empty_cell:
        return text
    icons = (icon for icon in element.css(_ICONS) if not _is_hidden(icon))
    return " ".join(filter(None, map(_label_of, icons)))


def attribute_of(element: LexborNode, name: str, base_url: str) -> str:
    """Return an attribute's value. A link is made absolute, and keeps its fragment."""
    value = (element.attributes.get(name) or "").strip()
    address, mark, fragment = value.partition("#")
    if name not in _URL_ATTRIBUTES or not address:
        return value
    return (urls.resolve(address, base_url) or address) + mark + fragment


def _field_text(element: LexborNode) -> str:
    """Return an element's text, with marks if it stands inside text that is struck out."""
    text = text_of(element)
    is_struck = any(outer.tag_id in _STRUCK for outer in ancestors(element))
    return f"{_STRUCK_MARK}{text}{_STRUCK_MARK}" if text and is_struck else text


def _visible_pieces(element: LexborNode) -> Iterator[str]:
    pending: list[LexborNode | str] = [*reversed(list(element.iter(include_text=True)))]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
        elif node.is_text_node:
            yield node.text_content or ""
        elif node.is_element_node and not _is_hidden(node):
            before, after = _marks_around(node)
            yield before
            pending.append(after)
            pending += reversed(list(node.iter(include_text=True)))


def _marks_around(element: LexborNode) -> tuple[str, str]:
    """Return the text that stands for an element's start and end, where they change the meaning."""
    if element.tag_id in _BLOCKS:
        return " ", " "
    if element.tag_id in _STRUCK and element.text(strip=True):
        return _STRUCK_MARK, _STRUCK_MARK
    if element.tag == "sup" and element.text(strip=True)[:1].isdigit():
        return "^", ""  # Otherwise 12 with footnote 1 would read as 121.
    return "", ""


def _is_hidden(element: LexborNode) -> bool:
    attributes = element.attributes
    if element.tag_id in _NEVER_SHOWN or "hidden" in attributes:
        return True
    return _NOT_DISPLAYED.search(attributes.get("style") or "") is not None


def _label_of(element: LexborNode) -> str:
    attributes = element.attributes
    if element.tag == "input":
        return "checked" if "checked" in attributes else ""
    labels = [attributes.get(name) or "" for name in _ICON_LABELS]
    # An icon without a label is known only by its file, or by its class in an icon font.
    classes = attributes.get("class") or ""
    if element.tag == "img" and "alt" not in attributes:
        labels.append((attributes.get("src") or "").partition("?")[0].rpartition("/")[2])
    elif element.tag == "i" or "icon" in classes:
        labels.append(classes)
    return next(filter(None, map(str.strip, labels)), "")
