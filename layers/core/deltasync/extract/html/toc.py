"""Drops the entries of a table of contents, and keeps any text that describes them."""

import re

from selectolax.lexbor import LexborNode

from deltasync.extract.html.class_hints import Hint
from deltasync.extract.html.link_density import count_letters, is_link
from deltasync.extract.html.parsing import contains_tag, tag_ids
from deltasync.extract.html.walker import Leave, Walker

_NEVER_IN_TOC = tag_ids("h1 pre")
_TOC_TITLE = re.compile(
    r"\W*(?:(?:table of |page )?contents|(?:on|in) this (?:page|article))\W*", re.IGNORECASE
)


def enter_toc(walker: Walker, node: LexborNode) -> Leave | None:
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


def drop_if_toc_entry(walker: Walker, node: LexborNode) -> bool:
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
