"""Handlers for elements that start a block, and the table that gives every tag its handler."""

import re

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import code_span
from deltasync.extract.html import inline, tables
from deltasync.extract.html.anchors import anchor_of, title_bar_id
from deltasync.extract.html.boilerplate import HEADINGS, hint_for, hint_for_landmark
from deltasync.extract.html.class_hints import Hint
from deltasync.extract.html.code import code_text, is_line_by_line, language_of
from deltasync.extract.html.link_density import count_letters, is_link, is_link_bar
from deltasync.extract.html.parsing import contains_tag, next_element, tag_id, tag_ids
from deltasync.extract.html.symbols import symbol_of_term
from deltasync.extract.html.tabs import panel_labels
from deltasync.extract.html.walker import Handler, Leave, Walker

_TOP_HEADINGS = tag_ids("h1 h2")
_NEVER_IN_TOC = tag_ids("h1 pre")
_MAX_START_DIGITS = 9
_MAX_LABEL_CHARS = 200
_TOC_TITLE = re.compile(
    r"\W*(?:(?:table of |page )?contents|(?:on|in) this (?:page|article))\W*", re.IGNORECASE
)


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
        may_be_hidden = not inline.HIDING_ATTRIBUTES.isdisjoint(attributes)
        if may_be_hidden and inline.drop_if_hidden(walker, node, attributes):
            return None
        if attributes.get("role") == "img" and inline.write_icon(walker, node, attributes):
            return None
        hint = hint_for(node, attributes)
        if hint:
            return _follow_hint(walker, node, hint)
    if walker.toc_depth and _drop_if_toc_entry(walker, node):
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


def item_list(walker: Walker, node: LexborNode) -> Leave | None:
    leave_container = container(walker, node)
    if leave_container is None:
        return None
    walker.numbers.append(_first_number(node) if node.tag == "ol" else None)

    def leave() -> None:
        leave_container()
        walker.numbers.pop()

    return leave


def item(walker: Walker, node: LexborNode) -> Leave | None:
    walker.flush()
    if walker.toc_depth and _drop_if_toc_entry(walker, node):
        return None
    if walker.flat and not walker.plain:
        # A cell has one line, on which the items would run together.
        walker.pending.append(" • ")
    walker.out.enter_item(walker.numbers)
    return walker.leave_nested


def term(walker: Walker, node: LexborNode) -> Leave | None:
    walker.flush()
    if walker.toc_depth and _drop_if_toc_entry(walker, node):
        return None
    symbol = symbol_of_term(node) if inline.may_open_section(walker) else None
    if symbol:
        walker.out.open_symbol(symbol.name, symbol.anchor)

    def leave() -> None:
        walker.flush()
        walker.out.introduced = True

    return leave


def definition(walker: Walker, node: LexborNode) -> Leave:
    walker.flush()
    walker.out.enter(": " if walker.out.introduced else "", "")
    item_count = len(walker.out.items)

    def leave() -> None:
        walker.leave_nested()
        if len(walker.out.items) == item_count:
            return  # a symbol with an empty definition is described by the text after it
        following = next_element(node)
        if following is None or following.tag != "dd":
            walker.out.close_symbol()

    return leave


def quotation(walker: Walker, _node: LexborNode) -> Leave:
    walker.flush()
    walker.out.enter("> ", "> ")
    return walker.leave_nested


def _first_number(ordered_list: LexborNode) -> int:
    start = (ordered_list.attributes.get("start") or "").strip()[:_MAX_START_DIGITS]
    return int(start) if start.isdecimal() else 1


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
        return _toc(walker, node)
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


def _toc(walker: Walker, node: LexborNode) -> Leave | None:
    """Enters a table of contents. Entries that are only links go; those with a description stay."""
    if contains_tag(node, _NEVER_IN_TOC):
        return walker.flush
    items = walker.out.items
    start = len(items)
    has_entries = node.css_first("li a[href],dt a[href]") is not None
    walker.toc_depth += 1

    def leave() -> None:
        walker.flush()
        walker.toc_depth -= 1
        only_title_is_left = len(items) == start + 1 and _TOC_TITLE.fullmatch(items[-1].text)
        if has_entries and only_title_is_left:
            items.pop()

    return leave


def _is_unmarked_menu(walker: Walker, node: LexborNode) -> bool:
    """Whether the element is a bar of links, on a page that marks no main content."""
    rules = walker.options.rules
    if rules is None or rules.in_main:
        return False
    return not walker.flat and walker.may_inspect and is_link_bar(node)


def _drop_if_toc_entry(walker: Walker, node: LexborNode) -> bool:
    """Drops an element whose words are all in links, and says whether it did."""
    if not walker.may_inspect:
        return False
    linked = "".join([inner.text_lexbor() for inner in node.traverse() if is_link(inner)])
    if not linked:
        return False
    text = node.text_lexbor()
    has_description = linked != text and count_letters(linked) < count_letters(text)
    if has_description:
        return False
    walker.drop(node, Hint.TOC.value)
    return True


_CONTAINER_TAGS = "p div section main dl figure details fieldset address center hgroup hr tr body"
_IGNORED_TAGS = (
    "script style template noscript canvas iframe video audio textarea datalist "
    "dialog title head rp rt rtc noframes noembed"
)
_BY_TAGS: dict[str, Handler] = {
    _CONTAINER_TAGS: container,
    "nav footer header aside": landmark,
    "article": article,
    "form": form,
    "figcaption": figure_caption,
    "h1 h2 h3 h4 h5 h6": heading,
    "summary caption legend": title,
    "pre xmp listing plaintext": listing,
    "table": table,
    "td th": layout_cell,
    "ul ol menu dir": item_list,
    "li": item,
    "dt": term,
    "dd": definition,
    "blockquote": quotation,
    "a": inline.link,
    "code tt kbd samp": inline.code,
    "del s strike": inline.struck,
    "sup": inline.superscript,
    "time": inline.time,
    "br": inline.line_break,
    "img": inline.image,
    "math": inline.formula,
    "button": inline.button,
    "label": inline.label,
    "input": inline.form_input,
    "select": inline.choices,
    "svg": inline.drawing,
    _IGNORED_TAGS: inline.ignore,
}
HANDLERS = {tag_id(tag): handler for tags, handler in _BY_TAGS.items() for tag in tags.split()}
