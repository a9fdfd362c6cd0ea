"""Handlers for lists, and for terms with their definitions."""

from selectolax.lexbor import LexborNode

from deltasync.extract.html.elements import container
from deltasync.extract.html.inline import may_open_section
from deltasync.extract.html.parsing import next_element
from deltasync.extract.html.symbols import symbol_of_term
from deltasync.extract.html.toc import drop_if_toc_entry
from deltasync.extract.html.walker import Leave, Walker

_MAX_START_DIGITS = 9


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
    if walker.toc_depth and drop_if_toc_entry(walker, node):
        return None
    if walker.flat and not walker.plain:
        # A cell has one line, on which the items would run together.
        walker.pending.append(" • ")
    walker.out.enter_item(walker.numbers)
    return walker.leave_nested


def term(walker: Walker, node: LexborNode) -> Leave | None:
    walker.flush()
    if walker.toc_depth and drop_if_toc_entry(walker, node):
        return None
    symbol = symbol_of_term(node) if may_open_section(walker) else None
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


def _first_number(ordered_list: LexborNode) -> int:
    start = (ordered_list.attributes.get("start") or "").strip()[:_MAX_START_DIGITS]
    return int(start) if start.isdecimal() else 1
