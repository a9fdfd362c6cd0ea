"""Handlers for buttons and form fields, whose words are boilerplate unless `keep` is `all`."""

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import collapse
from deltasync.extract.html.boilerplate import is_invisible
from deltasync.extract.html.inline import styled
from deltasync.extract.html.prices import has_price
from deltasync.extract.html.walker import Leave, Walker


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
    if _is_content(walker, node, options):
        walker.pending += [f" • {option} " for option in options if option]


def form_input(walker: Walker, node: LexborNode) -> None:
    """Writes the box of a task list, or a button that states a price. Other inputs are left out."""
    attributes = node.attributes
    kind = (attributes.get("type") or "").lower()
    if kind == "checkbox" and "disabled" in attributes:
        walker.pending.append("[x] " if "checked" in attributes else "[ ] ")
    elif kind in ("submit", "button", "reset"):
        caption = attributes.get("value") or ""
        if _is_content(walker, node, [caption]):
            walker.pending.append(f" {caption} ")


def _is_content(walker: Walker, control: LexborNode, captions: list[str]) -> bool:
    """Whether a control states a price, or is visible where `keep: all` asks for every word."""
    if any(map(has_price, captions)):
        return True
    return walker.options.keeps_all and not is_invisible(control.attributes)
