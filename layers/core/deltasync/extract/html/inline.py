"""Handlers for elements inside a line.

Emphasis is not kept, because restyling a word does not change what a page says.
"""

import re

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import code_span, collapse
from deltasync.extract.html.boilerplate import is_permalink
from deltasync.extract.html.class_hints import Hint, hint_of
from deltasync.extract.html.dropping import HIDING_ATTRIBUTES, drop_if_boilerplate
from deltasync.extract.html.parsing import contains_tag, tag_id, tag_ids
from deltasync.extract.html.pictures import write_icon
from deltasync.extract.html.stamps import is_age
from deltasync.extract.html.struck import holds_blocks, strike
from deltasync.extract.html.symbols import symbol_of_line
from deltasync.extract.html.walker import LINE_BREAK, Leave, Walker, nothing
from deltasync.identity.sessions import clean_url
from deltasync.identity.urls import resolve

_NOTABLE_ATTRIBUTES = HIDING_ATTRIBUTES | {"aria-label", "title", "id"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SPAN_ID = tag_id("span")
# Code that holds blocks, or links that are wanted, cannot be taken as one span.
_STRUCTURE = tag_ids("pre br div")
_STRUCTURE_OR_LINK = tag_ids("pre br div a")


def styled(walker: Walker, node: LexborNode) -> Leave | None:
    """Enters any element that has no handler of its own, unless it is boilerplate."""
    attributes = node.attributes
    # Nearly every element is cleared by this test, which spares the hot path a call.
    is_notable = attributes and (
        hint_of(attributes.get("class") or "") or not _NOTABLE_ATTRIBUTES.isdisjoint(attributes)
    )
    if not is_notable:
        return nothing
    if drop_if_boilerplate(walker, node, attributes):
        return None
    if ("aria-label" in attributes or "title" in attributes) and write_icon(
        walker, node, attributes
    ):
        return None
    symbol = symbol_of_line(node) if "id" in attributes and may_open_section(walker) else None
    if symbol and not walker.pending:
        walker.out.open_symbol(symbol.name, symbol.anchor)
        return walker.flush
    return nothing


def may_open_section(walker: Walker) -> bool:
    return not (walker.flat or walker.callout_depth or walker.toc_depth)


def link(walker: Walker, node: LexborNode) -> Leave | None:
    """Enters a link. Its target is written too, if the options ask for links."""
    if node.first_child is None:
        return None
    attributes = node.attributes
    classes = attributes.get("class") or ""
    leads_to_source_code = "src" in classes and "src" in classes.split()
    if leads_to_source_code and walker.options.rules:
        walker.drop(node, Hint.CONTROL.value)
        return None
    has_hint = hint_of(classes)
    is_suspect = has_hint or not HIDING_ATTRIBUTES.isdisjoint(attributes)
    if is_suspect and drop_if_boilerplate(walker, node, attributes):
        return None
    href = attributes.get("href")
    if not href:
        return nothing
    if href[0] == "#" and is_permalink(node, attributes, None):
        walker.drop(node, Hint.PERMALINK.value)
        return None
    base = walker.options.link_base
    if not base or walker.plain:
        return nothing
    target = _link_target(href, base)
    return _wrap(walker, "[", f"]({target})") if target else nothing


def code(walker: Walker, node: LexborNode) -> Leave | None:
    """Writes inline code between backticks."""
    if walker.plain:
        return nothing
    # Nearly all code is one piece of text, which a highlighter may have wrapped in one span.
    child = node.first_child
    if child is not None and child.tag_id == _SPAN_ID and child.next is None:
        child = child.first_child
    text = child.text_content if child is not None and child.next is None else None
    if text is None:
        if contains_tag(node, _STRUCTURE_OR_LINK if walker.options.link_base else _STRUCTURE):
            return nothing
        text = node.text_lexbor()
    pending = walker.pending
    words = text.strip()
    if not words:
        pending.append(text)
    elif words != text or "`" in words:
        before, after = _outer_spaces(text)
        pending.append(f"{before}{code_span(words)}{after}")
    elif not pending or pending[-1][-1:] != "`":
        pending.append(f"`{words}`")
    elif node.prev is not None and pending[-1].count("`") == 2:
        # Two spans that touch become one. Apart, they would show a doubled backtick.
        pending[-1] = f"{pending[-1][:-1]}{words}`"
    else:
        pending.append(f" `{words}`")
    return None


def struck(walker: Walker, node: LexborNode) -> Leave:
    """Enters text that is struck out, and puts it between `~~` marks."""
    if walker.may_inspect and holds_blocks(node):
        strike(node)
        return nothing
    start = len(walker.pending)
    wrap = _wrap(walker, "~~", "~~")

    def leave() -> None:
        # Text that is struck out twice is marked once.
        walker.pending[start:] = [part for part in walker.pending[start:] if part != "~~"]
        wrap()

    return leave


def superscript(walker: Walker, node: LexborNode) -> Leave:
    """Marks a raised number. Without a mark, 2 to the power of 31 would read as 231."""
    text = node.text().lstrip("-−+")
    if text.isdigit() and node.css_first('a[href*="#"]') is not None:
        return _wrap(walker, "[", "]")  # the number of a footnote
    if text[:1].isdigit() and walker.pending and walker.pending[-1][-1:].isalnum():
        walker.pending.append("^")
    return nothing


def time(walker: Walker, node: LexborNode) -> Leave | None:
    """Writes the date for which an ageing stamp such as `3 hours ago` stands."""
    date = _DATE.match(node.attributes.get("datetime") or "")
    if not (date and walker.options.rules and is_age(collapse(node.text()))):
        return styled(walker, node)
    if styled(walker, node):
        walker.drop(node, Hint.STAMP.value)
        walker.pending.append(f" {date[0]}")
    return None


def line_break(walker: Walker, _node: LexborNode) -> None:
    walker.pending.append(LINE_BREAK)


def formula(walker: Walker, node: LexborNode) -> Leave | None:
    """Writes a formula's TeX source, where the page has it."""
    tex = node.css_first('annotation[encoding="application/x-tex"]')
    source = tex.text() if tex is not None else node.attributes.get("alttext")
    if not source:
        return nothing
    walker.pending.append(f"${source.strip()}$")
    return None


def _link_target(href: str, base: str) -> str | None:
    """Returns the absolute target, escaped for Markdown, or None if it is not worth showing."""
    if href.startswith(("mailto:", "tel:")):
        target = href
    else:
        address = resolve(href, base)
        if not address:
            return None
        address = clean_url(address)
        fragment = href.partition("#")[2].strip()
        target = f"{address}#{fragment}" if fragment else address
    return "%20".join(target.split()).replace("(", "%28").replace(")", "%29")


def _wrap(walker: Walker, opening: str, closing: str) -> Leave:
    """Returns a step that puts the element's text between two marks."""
    pending = walker.pending
    start = len(pending)
    item_count = len(walker.out.items)

    def leave() -> None:
        text = "".join(pending[start:])
        words = text.strip()
        in_same_paragraph = len(walker.out.items) == item_count
        if words and in_same_paragraph:
            before, after = _outer_spaces(text)
            pending[start:] = [before, opening, words, closing, after]

    return leave


def _outer_spaces(text: str) -> tuple[str, str]:
    """Returns a space, or nothing, for each end of the text. They belong outside any marks."""
    before = " " if text[0].isspace() else ""
    after = " " if text[-1].isspace() else ""
    return before, after
