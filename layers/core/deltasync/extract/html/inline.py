"""Elements inside a line. Emphasis is not kept: restyling a word is no change to what a page says."""

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import code_span, collapse
from deltasync.extract.html.boilerplate import Attributes, count_letters, is_hidden, is_permalink
from deltasync.extract.html.class_hints import Hint, hint_of
from deltasync.extract.html.parsing import contains_tag, tag_id, tag_ids
from deltasync.extract.html.walker import LINE_BREAK, Leave, Walker, nothing
from deltasync.identity.urls import resolve

HIDING = frozenset(("style", "hidden", "aria-hidden"))
_SPAN_ID = tag_id("span")
# Code that holds blocks, or links that are wanted, cannot be taken as one span.
_STRUCTURE, _STRUCTURE_OR_LINK = tag_ids("pre br div"), tag_ids("pre br div a")
_INLINE_BOILERPLATE = (Hint.CONTROL, Hint.LINE_NUMBERS)


def styled(walker: Walker, node: LexborNode) -> Leave | None:
    """Any element without a handler of its own."""
    attributes = node.attributes
    suspect = attributes and (
        hint_of(attributes.get("class") or "") or not HIDING.isdisjoint(attributes)
    )
    return None if suspect and _is_dropped(walker, node, attributes) else nothing


def link(walker: Walker, node: LexborNode) -> Leave | None:
    if node.first_child is None:
        return None
    attributes = node.attributes
    suspect = hint_of(attributes.get("class") or "") or not HIDING.isdisjoint(attributes)
    if suspect and _is_dropped(walker, node, attributes):
        return None
    href = attributes.get("href")
    if href and href[0] == "#" and is_permalink(node, attributes, None):
        walker.drop(node, Hint.PERMALINK.value)
        return None
    if (
        walker.options.link_base
        and href
        and not walker.plain
        and (target := _target(href, walker.options.link_base))
    ):
        return _wrap(walker, "[", f"]({target})")
    return nothing


def code(walker: Walker, node: LexborNode) -> Leave | None:
    if walker.plain:
        return nothing
    # Nearly all code is one piece of text, which a highlighter may have wrapped in one span.
    only = node.first_child
    if only is not None and only.tag_id == _SPAN_ID and only.next is None:
        only = only.first_child
    text = only.text_content if only is not None and only.next is None else None
    if text is None:
        if contains_tag(node, _STRUCTURE_OR_LINK if walker.options.link_base else _STRUCTURE):
            return nothing
        text = node.text_lexbor()
    run, words = walker.pending, text.strip()
    if not words:
        run.append(text)
    elif words is not text or "`" in words:
        run.append(f"{' ' * text[0].isspace()}{code_span(words)}{' ' * text[-1].isspace()}")
    elif not run or run[-1][-1:] != "`":
        run.append(f"`{words}`")
    elif node.prev is not None and run[-1].count("`") == 2:
        run[-1] = (
            f"{run[-1][:-1]}{words}`"  # two spans that touch would read as one with a doubled backtick
        )
    else:
        run.append(f" `{words}`")
    return None


def struck(walker: Walker, _node: LexborNode) -> Leave:
    return nothing if walker.plain else _wrap(walker, "~~", "~~")


def superscript(walker: Walker, node: LexborNode) -> Leave:
    """Without a mark, 2 to the power of 31 would read as 231."""
    text = node.text().lstrip("-−+")
    if text.isdigit() and node.css_first('a[href*="#"]') is not None:
        return _wrap(walker, "[", "]")  # the number of a footnote
    if text[:1].isdigit() and walker.pending and walker.pending[-1][-1:].isalnum():
        walker.pending.append("^")
    return nothing


def line_break(walker: Walker, _node: LexborNode) -> None:
    walker.pending.append(LINE_BREAK)


def image(walker: Walker, node: LexborNode) -> None:
    attributes = node.attributes
    alt = "" if attributes.get("aria-hidden") == "true" else collapse(attributes.get("alt") or "")
    is_logo = "logo" in alt.lower() and not walker.out.items
    if alt and not is_logo and (not walker.plain or _stands_alone(node)):
        walker.pending.append(
            f" {alt} " if count_letters(alt) else alt
        )  # an emoji stands in the sentence as it is


def formula(walker: Walker, node: LexborNode) -> Leave | None:
    tex = node.css_first('annotation[encoding="application/x-tex"]')
    source = tex.text() if tex is not None else node.attributes.get("alttext")
    if not source:
        return nothing
    walker.pending.append(f"${source.strip()}$")
    return None


def button(walker: Walker, node: LexborNode) -> Leave | None:
    """Only a button that titles something, such as a folded answer or a tab, says anything."""
    attributes = node.attributes
    is_heading = (
        walker.plain and node.parent is not None and not node.parent.text(deep=False).strip()
    )
    titles = is_heading or attributes.get("role") == "tab" or "aria-controls" in attributes
    if titles and "copy" not in f"{attributes.get('class')} {node.id}".lower():
        walker.pending.append(" ")
        return styled(walker, node)
    walker.drop(node, "button")
    return None


def label(walker: Walker, node: LexborNode) -> Leave | None:
    walker.pending.append(" ")
    return styled(walker, node) and (lambda: walker.pending.append(" "))


def checkbox(walker: Walker, node: LexborNode) -> None:
    attributes = node.attributes
    if attributes.get("type") == "checkbox" and "disabled" in attributes:
        walker.pending.append("[x] " if "checked" in attributes else "[ ] ")


def unread(_walker: Walker, _node: LexborNode) -> None:
    """Scripts, styles, drawings and form fields."""


def _stands_alone(image: LexborNode) -> bool:
    """An image that is all of a heading is its text."""
    holder = image.parent
    if holder is not None and holder.tag == "a":
        holder = holder.parent
    return holder is not None and not holder.text().strip()


def _is_dropped(walker: Walker, node: LexborNode, attributes: Attributes) -> bool:
    if (names := attributes.get("class")) and (hint := hint_of(names)):
        rules = walker.options.rules
        if (hint is Hint.PERMALINK and is_permalink(node, attributes, hint)) or (
            hint in _INLINE_BOILERPLATE and rules and rules.is_boilerplate(node, hint, False)
        ):
            walker.drop(node, hint.value)
            return True
    return not HIDING.isdisjoint(attributes) and is_invisible(walker, node, attributes)


def is_invisible(walker: Walker, node: LexborNode, attributes: Attributes) -> bool:
    if walker.options.rules and is_hidden(node, attributes):
        walker.drop(node, "hidden")
        return True
    return False


def _target(href: str, base: str) -> str | None:
    if href.startswith(("mailto:", "tel:")):
        target = href
    elif address := resolve(href, base):
        fragment = href.partition("#")[2].strip()
        target = f"{address}#{fragment}" if fragment else address
    else:
        return None
    return "%20".join(target.split()).replace("(", "%28").replace(")", "%29")


def _wrap(walker: Walker, opening: str, closing: str) -> Leave:
    run, start, written = walker.pending, len(walker.pending), len(walker.out.items)

    def leave() -> None:
        text = "".join(run[start:])
        if len(walker.out.items) == written and (words := text.strip()):
            run[start:] = [
                " " * text[0].isspace(),
                opening,
                words,
                closing,
                " " * text[-1].isspace(),
            ]

    return leave
