"""The ways to walk a part of a page, from dropping the most to dropping nothing.

Each notes what it leaves out in `dropped`, if that is given.
"""

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import Block, Heading
from deltasync.extract.html import inline
from deltasync.extract.html.boilerplate import BoilerplateRules
from deltasync.extract.html.class_hints import Hint
from deltasync.extract.html.handlers import HANDLERS
from deltasync.extract.html.parsing import outermost
from deltasync.extract.html.pruning import prune
from deltasync.extract.html.stamps import drop_stamps
from deltasync.extract.html.walker import Walker, WalkOptions
from deltasync.extract.model import DroppedElement

Items = list[Block | Heading]
Dropped = list[DroppedElement] | None


def walk_main(
    roots: list[LexborNode], in_main: bool, link_base: str | None, dropped: Dropped
) -> Items:
    """Reads the elements under every rule. `in_main` says that the site's template lies outside."""
    options = WalkOptions(HANDLERS, inline.styled, None, link_base, dropped)
    walker = Walker(options)
    hints: dict[int, Hint] = {}
    for root in roots:
        options.rules = BoilerplateRules(root, in_main)
        walker.read(root)
        hints |= options.rules.kept_hints
    return drop_stamps(prune(walker, hints), dropped)


def walk_selection(matches: list[LexborNode], link_base: str | None, dropped: Dropped) -> Items:
    """Reads what `select` matches. Boilerplate inside a match is dropped, but never a match."""
    options = WalkOptions(HANDLERS, inline.styled, None, link_base, dropped)
    roots = outermost(matches)
    has_inner_matches = len(matches) > len(roots)
    if has_inner_matches:
        options.exempt_from_rules(matches)
    walker = Walker(options)
    items = walker.out.items
    for root in roots:
        start = len(items)
        options.rules = BoilerplateRules(root, in_main=True)
        walker.read(root)
        may_be_selected_stamp = has_inner_matches or len(items) == start + 1
        if not may_be_selected_stamp:
            items[start:] = drop_stamps(items[start:], dropped)
    return items


def walk_visible(nodes: list[LexborNode], link_base: str | None, dropped: Dropped) -> Items:
    """Reads all that a reader can see of the elements."""
    options = WalkOptions(HANDLERS, inline.styled, None, link_base, dropped, keeps_all=True)
    return _walk(outermost(nodes), options)


def walk_everything(roots: list[LexborNode], link_base: str | None, dropped: Dropped) -> Items:
    """Reads the elements with their hidden text too."""
    return _walk(roots, WalkOptions(HANDLERS, inline.styled, None, link_base, dropped))


def _walk(roots: list[LexborNode], options: WalkOptions) -> Items:
    walker = Walker(options)
    for root in roots:
        walker.read(root)
    return walker.out.items
