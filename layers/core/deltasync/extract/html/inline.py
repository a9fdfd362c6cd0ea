"""Handlers for elements inside a line.

Emphasis is not kept, because restyling a word does not change what a page says.
"""

import re

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import code_span, collapse
from deltasync.extract.html.boilerplate import Attributes, is_hidden, is_invisible, is_permalink
from deltasync.extract.html.class_hints import Hint, hint_of
from deltasync.extract.html.icons import icon_label
from deltasync.extract.html.images import is_decorative
from deltasync.extract.html.link_density import count_letters
from deltasync.extract.html.parsing import contains_tag, tag_id, tag_ids
from deltasync.extract.html.prices import has_price
from deltasync.extract.html.stamps import is_age
from deltasync.extract.html.struck import holds_blocks, strike
from deltasync.extract.html.symbols import symbol_of_line
from deltasync.extract.html.walker import LINE_BREAK, Leave, Walker, nothing
from deltasync.identity.sessions import clean_url
from deltasync.identity.urls import resolve

HIDING_ATTRIBUTES = frozenset(("style", "hidden", "aria-hidden"))
_NOTABLE_ATTRIBUTES = HIDING_ATTRIBUTES | {"aria-label", "title", "id"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SPAN_ID = tag_id("span")
# Code that holds blocks, or links that are wanted, cannot be taken as one span.
_STRUCTURE = tag_ids("pre br div")
_STRUCTURE_OR_LINK = tag_ids("pre br div a")
_INLINE_BOILERPLATE = (
    Hint.CONTROL,
    Hint.LINE_NUMBERS,
    Hint.COUNTER,
    Hint.STAMP,
    Hint.BUTTON,
    Hint.HIDDEN,
)


def styled(walker: Walker, node: LexborNode) -> Leave | None:
    """Enters any element that has no handler of its own, unless it is boilerplate."""
    attributes = node.attributes
    # Nearly every element is cleared by this test, which spares the hot path a call.
    is_notable = attributes and (
        hint_of(attributes.get("class") or "") or not _NOTABLE_ATTRIBUTES.isdisjoint(attributes)
    )
    if not is_notable:
        return nothing
    if _drop_if_boilerplate(walker, node, attributes):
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


def drawing(walker: Walker, node: LexborNode) -> None:
    """Writes the label of an <svg> that is an icon. Other drawings are left out."""
    attributes = node.attributes
    if not is_hidden(node, attributes):
        write_icon(walker, node, attributes)


def write_icon(walker: Walker, node: LexborNode, attributes: Attributes) -> bool:
    """Writes the label of an element that is an icon, and says whether it did."""
    text = icon_label(node, attributes) if walker.may_inspect and not walker.plain else ""
    if text:
        walker.pending.append(f" {text} ")
    return bool(text)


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
    if is_suspect and _drop_if_boilerplate(walker, node, attributes):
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


def image(walker: Walker, node: LexborNode) -> None:
    """Writes an image's alternative text."""
    attributes = node.attributes
    alt = collapse(attributes.get("alt") or "")
    if not alt or attributes.get("aria-hidden") == "true":
        return
    is_site_logo = "logo" in alt.lower() and not walker.out.items
    decorates_heading = walker.plain and not _stands_alone(node)
    if is_site_logo or decorates_heading:
        return
    if walker.options.rules and not walker.flat and is_decorative(node):
        walker.drop(node, "decorative image")
        return
    is_emoji = not count_letters(alt)
    walker.pending.append(alt if is_emoji else f" {alt} ")


def formula(walker: Walker, node: LexborNode) -> Leave | None:
    """Writes a formula's TeX source, where the page has it."""
    tex = node.css_first('annotation[encoding="application/x-tex"]')
    source = tex.text() if tex is not None else node.attributes.get("alttext")
    if not source:
        return nothing
    walker.pending.append(f"${source.strip()}$")
    return None


def button(walker: Walker, node: LexborNode) -> Leave | None:
    """Drops a button, unless it states a price or is the title of a folded answer or a tab."""
    attributes = node.attributes
    parent = node.parent
    is_heading = walker.plain and parent is not None and not parent.text(deep=False).strip()
    opens_panel = attributes.get("role") == "tab" or "aria-controls" in attributes
    is_copy_button = "copy" in f"{attributes.get('class')} {node.id}".lower()
    if (is_heading or opens_panel) and not is_copy_button:
        walker.pending.append(" ")
        return styled(walker, node)
    if walker.options.rules is None or has_price(node.text(separator=" ")):
        return label(walker, node)
    walker.drop(node, "button")
    return None


def label(walker: Walker, node: LexborNode) -> Leave | None:
    """Enters a form field's label, with a space on each side."""
    walker.pending.append(" ")
    if styled(walker, node) is None:
        return None
    return lambda: walker.pending.append(" ")


def choices(walker: Walker, node: LexborNode) -> None:
    """Writes the options of a <select> if any states a price. Which is chosen is left out."""
    options = [collapse(option.text()) for option in node.css("option")]
    if any(map(has_price, options)):
        walker.pending += [f" • {option} " for option in options if option]


def form_input(walker: Walker, node: LexborNode) -> None:
    """Writes the box of a task list, or a button that states a price. Other inputs are left out."""
    attributes = node.attributes
    if attributes.get("type") == "checkbox" and "disabled" in attributes:
        walker.pending.append("[x] " if "checked" in attributes else "[ ] ")
    elif attributes.get("type") in ("submit", "button"):
        caption = attributes.get("value") or ""
        if has_price(caption):
            walker.pending.append(f" {caption} ")


def ignore(_walker: Walker, _node: LexborNode) -> None:
    """Steps over scripts, styles, ruby readings and form fields."""


def _stands_alone(image: LexborNode) -> bool:
    """Whether the image has no text beside it, as when it is the whole of a heading."""
    holder = image.parent
    if holder is not None and holder.tag == "a":
        holder = holder.parent
    return holder is not None and not holder.text().strip()


def _drop_if_boilerplate(walker: Walker, node: LexborNode, attributes: Attributes) -> bool:
    """Drops a permalink mark, a control or a hidden element, and says whether it did."""
    classes = attributes.get("class")
    hint = hint_of(classes) if classes else None
    if hint and _confirms_hint(walker, node, attributes, hint):
        walker.drop(node, hint.value)
        return True
    if HIDING_ATTRIBUTES.isdisjoint(attributes):
        return False
    return drop_if_hidden(walker, node, attributes)


def _confirms_hint(walker: Walker, node: LexborNode, attributes: Attributes, hint: Hint) -> bool:
    if hint is Hint.PERMALINK:
        return is_permalink(node, attributes, hint)
    rules = walker.options.rules
    if rules is None or hint not in _INLINE_BOILERPLATE:
        return False
    return rules.is_boilerplate(node, hint, at_top=False)


def drop_if_hidden(walker: Walker, node: LexborNode, attributes: Attributes) -> bool:
    """Drops an element that no reader sees, and says whether it did."""
    options = walker.options
    is_unseen = options.drops_invisible and is_invisible(attributes)
    if (options.rules or is_unseen) and is_hidden(node, attributes):
        walker.drop(node, "hidden")
        return True
    return False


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
