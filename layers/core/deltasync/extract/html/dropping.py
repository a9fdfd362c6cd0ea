"""Leaves hidden elements and inline boilerplate out of a walk."""

from selectolax.lexbor import LexborNode

from deltasync.extract.html.boilerplate import Attributes, is_hidden, is_invisible, is_permalink
from deltasync.extract.html.class_hints import Hint, hint_of
from deltasync.extract.html.walker import Walker

HIDING_ATTRIBUTES = frozenset(("style", "hidden", "aria-hidden"))
_INLINE_BOILERPLATE = (
    Hint.CONTROL,
    Hint.LINE_NUMBERS,
    Hint.COUNTER,
    Hint.STAMP,
    Hint.BUTTON,
    Hint.HIDDEN,
)


def drop_if_boilerplate(walker: Walker, node: LexborNode, attributes: Attributes) -> bool:
    """Drops a permalink mark, a control or a hidden element, and says whether it did."""
    classes = attributes.get("class")
    hint = hint_of(classes) if classes else None
    if hint and _confirms_hint(walker, node, attributes, hint):
        walker.drop(node, hint.value)
        return True
    if HIDING_ATTRIBUTES.isdisjoint(attributes):
        return False
    return drop_if_hidden(walker, node, attributes)


def drop_if_hidden(walker: Walker, node: LexborNode, attributes: Attributes) -> bool:
    """Drops an element that no reader sees, and says whether it did."""
    options = walker.options
    is_unseen = options.keeps_all and is_invisible(attributes)
    if (options.rules or is_unseen) and is_hidden(node, attributes):
        walker.drop(node, "hidden")
        return True
    return False


def _confirms_hint(walker: Walker, node: LexborNode, attributes: Attributes, hint: Hint) -> bool:
    if hint is Hint.PERMALINK:
        return is_permalink(node, attributes, hint)
    rules = walker.options.rules
    if rules is None or hint not in _INLINE_BOILERPLATE:
        return False
    return rules.is_boilerplate(node, hint, at_top=False)
