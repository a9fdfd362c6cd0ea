"""Elements that start a block, and the table that gives every tag its handler."""

import re

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import code_span
from deltasync.extract.html import inline, tables
from deltasync.extract.html.anchors import anchor_of
from deltasync.extract.html.boilerplate import (
    HEADINGS,
    count_letters,
    hint_for,
    hint_for_landmark,
    is_link,
    is_link_bar,
)
from deltasync.extract.html.class_hints import Hint
from deltasync.extract.html.code import code_text, is_line_by_line, language_of
from deltasync.extract.html.parsing import contains_tag, tag_id, tag_ids
from deltasync.extract.html.tabs import panel_labels
from deltasync.extract.html.walker import Handler, Leave, Walker

_TOP_HEADINGS, _NEVER_IN_TOC = tag_ids("h1 h2"), tag_ids("h1 pre")
_MAX_LABEL_CHARS = 200
_TOC_TITLE = re.compile(
    r"\W*(?:(?:table of |page )?contents|(?:on|in) this (?:page|article))\W*", re.IGNORECASE
)


def container(walker: Walker, node: LexborNode) -> Leave | None:
    if walker.pending:
        walker.flush()
    options, attributes = walker.options, node.attributes
    if options.panel_labels and (title := options.panel_labels.pop(node.mem_id, None)) is not None:
        walker.out.label(title)
        return walker.flush
    if attributes:
        if options.skipped_id and node.mem_id == options.skipped_id:
            return None
        if not inline.HIDING.isdisjoint(attributes) and inline.is_invisible(
            walker, node, attributes
        ):
            return None
        if hint := hint_for(node, attributes):
            return _hinted(walker, node, hint)
    if walker.toc_depth and _is_toc_entry(walker, node):
        return None
    if not walker.out.items and _is_unmarked_menu(walker, node):
        walker.drop(node, "links before the content")
        return None
    return walker.flush


def landmark(walker: Walker, node: LexborNode) -> Leave | None:
    walker.flush()
    return _hinted(walker, node, hint_for_landmark(node, node.attributes))


def article(walker: Walker, node: LexborNode) -> Leave | None:
    return None if node.mem_id == walker.options.skipped_id else container(walker, node)


def heading(walker: Walker, node: LexborNode) -> Leave | None:
    if walker.flat or walker.callout_depth:
        return title(walker, node)
    walker.flush()
    level, anchor = int((node.tag or "")[1]), anchor_of(node)
    walker.out.heading(level, walker.line(node, plain=True), anchor)
    return None


def title(walker: Walker, node: LexborNode) -> Leave | None:
    """The caption of a table, tab, fold or admonition."""
    walker.flush()
    if walker.flat or len(node.text()) > _MAX_LABEL_CHARS:
        return walker.flush
    if any(inner.mem_id != node.mem_id for inner in node.css(HEADINGS + ",pre")):
        return walker.flush
    walker.out.label(walker.line(node, plain=True))
    return None


def listing(walker: Walker, node: LexborNode) -> None:
    text, language = code_text(node), language_of(node)
    if walker.pending and language and "".join(walker.pending).strip() == language:
        walker.pending.clear()  # a badge in the listing's corner, which the fence repeats
    walker.flush()
    if (
        text[:1].isdigit()
        and "".join(text.split()).isdigit()
        and hint_for(node, node.attributes) is Hint.LINE_NUMBERS
    ):
        walker.drop(node, Hint.LINE_NUMBERS.value)
    elif walker.flat:
        lines = [code_span(line) for line in text.split("\n") if line.strip()]
        walker.pending.append(f" {'<br>'.join(lines)} ")
    else:
        walker.out.code(text, language)


def table(walker: Walker, node: LexborNode) -> Leave | None:
    leave = container(walker, node)
    rows = None if leave is None or walker.flat else tables.data_rows(node)
    if leave is None or rows is None:
        return leave
    for caption in node.iter():
        if caption.tag == "caption":
            walker.out.label(walker.line(caption, plain=True))
    walker.out.table(*tables.grid(rows, walker.line))
    leave()
    return None


def layout_cell(walker: Walker, node: LexborNode) -> Leave | None:
    if _is_unmarked_menu(walker, node):
        walker.drop(node, Hint.POSSIBLE_MENU.value)
        return None
    return container(walker, node)


def item_list(walker: Walker, node: LexborNode) -> Leave | None:
    inner = container(walker, node)
    if inner is None:
        return None
    start = (node.attributes.get("start") or "").strip()[:9]
    walker.numbers.append(None if node.tag != "ol" else int(start) if start.isdecimal() else 1)

    def leave() -> None:
        inner()
        walker.numbers.pop()

    return leave


def item(walker: Walker, node: LexborNode) -> Leave | None:
    walker.flush()
    if walker.toc_depth and _is_toc_entry(walker, node):
        return None
    if walker.flat and not walker.plain:
        walker.pending.append(" • ")  # a cell has one line, on which the items would run together
    walker.out.enter_item(walker.numbers)
    return walker.leave_nested


def term(walker: Walker, node: LexborNode) -> Leave | None:
    walker.flush()
    if walker.toc_depth and _is_toc_entry(walker, node):
        return None

    def leave() -> None:
        walker.flush()
        walker.out.introduced = True

    return leave


def definition(walker: Walker, _node: LexborNode) -> Leave:
    walker.flush()
    walker.out.enter(": " if walker.out.introduced else "", "")
    return walker.leave_nested


def quotation(walker: Walker, _node: LexborNode) -> Leave:
    walker.flush()
    walker.out.enter("> ", "> ")
    return walker.leave_nested


def _hinted(walker: Walker, node: LexborNode, hint: Hint) -> Leave | None:
    rules = walker.options.rules
    if not walker.may_inspect:
        return walker.flush
    if hint is Hint.LABEL:
        return title(walker, node)
    if hint is Hint.LISTING and is_line_by_line(node):
        listing(walker, node)
        return None
    if hint is Hint.CALLOUT:
        return _callout(walker, node)
    if hint is Hint.TAB_STRIP and not walker.flat and (labels := panel_labels(node)):
        walker.options.panel_labels.update(labels)
        return None
    if rules and hint is Hint.TOC:
        return _toc(walker, node)
    if rules and rules.is_boilerplate(node, hint, walker.at_top):
        walker.drop(node, hint.value)
        return None
    return walker.flush


def _callout(walker: Walker, node: LexborNode) -> Leave:
    """Text after an admonition belongs to the section around it, so the admonition's heading must not open one."""
    if contains_tag(node, _TOP_HEADINGS):
        return walker.flush
    walker.callout_depth += 1

    def leave() -> None:
        walker.flush()
        walker.callout_depth -= 1

    return leave


def _toc(walker: Walker, node: LexborNode) -> Leave | None:
    """Entries that are only links go. Entries with a description stay."""
    if contains_tag(node, _NEVER_IN_TOC):
        return walker.flush
    items, start = walker.out.items, len(walker.out.items)
    has_entries = node.css_first("li a[href],dt a[href]") is not None
    walker.toc_depth += 1

    def leave() -> None:
        walker.flush()
        walker.toc_depth -= 1
        if has_entries and len(items) == start + 1 and _TOC_TITLE.fullmatch(items[-1].text):
            items.pop()

    return leave


def _is_unmarked_menu(walker: Walker, node: LexborNode) -> bool:
    rules = walker.options.rules
    return (
        rules is not None
        and not rules.in_main
        and not walker.flat
        and walker.may_inspect
        and is_link_bar(node)
    )


def _is_toc_entry(walker: Walker, node: LexborNode) -> bool:
    if not walker.may_inspect:
        return False
    linked = "".join([inner.text_lexbor() for inner in node.traverse() if is_link(inner)])
    text = node.text_lexbor()
    if not linked or (linked != text and count_letters(linked) < count_letters(text)):
        return False
    walker.drop(node, Hint.TOC.value)
    return True


_BY_TAGS: dict[str, Handler] = {
    "p div section main dl figure figcaption details fieldset form address center hgroup hr tr body": container,
    "nav footer header aside": landmark,
    "article": article,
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
    "br": inline.line_break,
    "img": inline.image,
    "math": inline.formula,
    "button": inline.button,
    "label": inline.label,
    "input": inline.checkbox,
    "script style template noscript svg canvas iframe video audio select textarea datalist dialog title head rp "
    "noframes noembed": inline.unread,
}
HANDLERS = {tag_id(tag): handler for tags, handler in _BY_TAGS.items() for tag in tags.split()}
