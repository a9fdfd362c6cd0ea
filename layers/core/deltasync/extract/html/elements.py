"""Handlers for elements that start a block."""

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import code_span
from deltasync.extract.html import tables
from deltasync.extract.html.anchors import anchor_of, title_bar_id
from deltasync.extract.html.boilerplate import HEADINGS, hint_for, hint_for_landmark
from deltasync.extract.html.class_hints import Hint
from deltasync.extract.html.code import code_text, is_line_by_line, language_of
from deltasync.extract.html.dropping import HIDING_ATTRIBUTES, drop_if_hidden
from deltasync.extract.html.link_density import is_link_bar
from deltasync.extract.html.parsing import contains_tag, tag_ids
from deltasync.extract.html.pictures import write_icon
from deltasync.extract.html.tabs import panel_labels
from deltasync.extract.html.toc import drop_if_toc_entry, enter_toc
from deltasync.extract.html.walker import Leave, Walker

_TOP_HEADINGS = tag_ids("h1 h2")
_MAX_LABEL_CHARS = 200


def container(walker: Walker, node: LexborNode) -> Leave | None:
    """Enters a block element, unless it is hidden or is boilerplate."""
    if walker.pending:
        walker.flush()
    options = walker.options
    if options.panel_labels and node.mem_id in options.panel_labels:
        walker.out.label(options.panel_labels.pop(node.mem_id))
        return walker.flush
    attributes = node.attributes
    if attributes:
        if options.skipped_id and node.mem_id == options.skipped_id:
            return None
        may_be_hidden = not HIDING_ATTRIBUTES.isdisjoint(attributes)
        if may_be_hidden and drop_if_hidden(walker, node, attributes):
            return None
        if attributes.get("role") == "img" and write_icon(walker, node, attributes):
            return None
        hint = hint_for(node, attributes)
        if hint:
            return _follow_hint(walker, node, hint)
    if walker.toc_depth and drop_if_toc_entry(walker, node):
        return None
    if not walker.out.items and _is_unmarked_menu(walker, node):
        walker.drop(node, "links before the content")
        return None
    return walker.flush


def landmark(walker: Walker, node: LexborNode) -> Leave | None:
    walker.flush()
    return _follow_hint(walker, node, hint_for_landmark(node, node.attributes))


def article(walker: Walker, node: LexborNode) -> Leave | None:
    return None if node.mem_id == walker.options.skipped_id else container(walker, node)


def figure_caption(walker: Walker, node: LexborNode) -> Leave | None:
    leave = container(walker, node)
    return _follow_hint(walker, node, Hint.CAPTION) if leave == walker.flush else leave


def form(walker: Walker, node: LexborNode) -> Leave | None:
    leave = container(walker, node)
    return _follow_hint(walker, node, Hint.FORM) if leave == walker.flush else leave


def heading(walker: Walker, node: LexborNode) -> Leave | None:
    if walker.flat or walker.callout_depth:
        return title(walker, node)
    badges = ""
    if walker.pending and title_bar_id(node):
        # What stands beside a symbol's heading, such as its version, belongs to its section.
        badges = "".join(walker.pending).rstrip(" ·|")
        walker.pending.clear()
    walker.flush()
    level = int((node.tag or "").removeprefix("h"))
    walker.out.heading(level, walker.line(node, plain=True), anchor_of(node))
    if badges:
        walker.pending.append(badges)
        walker.flush()
    return None


def title(walker: Walker, node: LexborNode) -> Leave | None:
    """Writes the caption of a table, tab, fold or admonition. A long one is read as content."""
    walker.flush()
    if walker.flat or len(node.text()) > _MAX_LABEL_CHARS:
        return walker.flush
    if any(inner.mem_id != node.mem_id for inner in node.css(HEADINGS + ",pre")):
        return walker.flush
    walker.out.label(walker.line(node, plain=True))
    return None


def listing(walker: Walker, node: LexborNode) -> None:
    """Writes a code listing."""
    text = code_text(node)
    language = language_of(node)
    if walker.pending and language and "".join(walker.pending).strip() == language:
        walker.pending.clear()  # a badge in the listing's corner, which the fence repeats
    walker.flush()
    is_all_digits = text[:1].isdigit() and "".join(text.split()).isdigit()
    if is_all_digits and hint_for(node, node.attributes) is Hint.LINE_NUMBERS:
        walker.drop(node, Hint.LINE_NUMBERS.value)
    elif walker.flat:
        lines = [code_span(line) for line in text.split("\n") if line.strip()]
        walker.pending.append(f" {'<br>'.join(lines)} ")
    else:
        walker.out.code(text, language)


def table(walker: Walker, node: LexborNode) -> Leave | None:
    """Writes a table of data. One that only arranges the page is entered as a container."""
    leave = container(walker, node)
    if leave is None or walker.flat:
        return leave
    rows = tables.data_rows(node)
    if rows is None:
        return leave
    for child in node.iter():
        if child.tag == "caption":
            walker.out.label(walker.line(child, plain=True))
    grid = tables.to_grid(rows, walker.line)
    walker.out.table(grid.header, grid.rows)
    leave()
    return None


def layout_cell(walker: Walker, node: LexborNode) -> Leave | None:
    if _is_unmarked_menu(walker, node):
        walker.drop(node, Hint.POSSIBLE_MENU.value)
        return None
    return container(walker, node)


def quotation(walker: Walker, _node: LexborNode) -> Leave:
    walker.flush()
    walker.out.enter("> ", "> ")
    return walker.leave_nested


def _follow_hint(walker: Walker, node: LexborNode, hint: Hint) -> Leave | None:
    """Handles an element as what it claims to be, if its content bears that out."""
    if not walker.may_inspect:
        return walker.flush
    if hint is Hint.LABEL:
        return title(walker, node)
    if hint is Hint.LISTING and is_line_by_line(node):
        listing(walker, node)
        return None
    if hint is Hint.CALLOUT:
        return _callout(walker, node)
    if hint is Hint.TAB_STRIP and not walker.flat:
        labels = panel_labels(node)
        if labels:
            walker.options.panel_labels.update(labels)
            return None
    rules = walker.options.rules
    if rules and hint is Hint.TOC:
        return enter_toc(walker, node)
    if rules and rules.is_boilerplate(node, hint, walker.at_top):
        walker.drop(node, hint.value)
        return None
    return walker.flush


def _callout(walker: Walker, node: LexborNode) -> Leave:
    """Enters an admonition.

    Its heading must not open a section, because the text after it belongs to the section
    around it.
    """
    if contains_tag(node, _TOP_HEADINGS):
        return walker.flush
    walker.callout_depth += 1

    def leave() -> None:
        walker.flush()
        walker.callout_depth -= 1

    return leave


def _is_unmarked_menu(walker: Walker, node: LexborNode) -> bool:
    """Whether the element is a bar of links, on a page that marks no main content."""
    rules = walker.options.rules
    if rules is None or rules.in_main:
        return False
    return not walker.flat and walker.may_inspect and is_link_bar(node)
