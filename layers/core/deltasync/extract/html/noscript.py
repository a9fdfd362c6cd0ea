"""Reads `<noscript>` on a page that has little else, as a browser without scripts would."""

import re

from selectolax.lexbor import LexborNode

from deltasync.extract.blocks import Block, Heading, collapse

_MAX_SHELL_CHARS = 250
_MAX_NOTICE_CHARS = 700
_NOTICE = re.compile(r"script|\bjs\b|browser", re.IGNORECASE)


def reveal_noscript(body: LexborNode, items: list[Block | Heading]) -> bool:
    """Unwraps each `<noscript>` that says more than the page did, and says whether any did."""
    length = 0
    for item in items:
        length += len(item.text)
        if length > _MAX_SHELL_CHARS:
            return False
    fallbacks = [node for node in body.css("noscript") if _says_more(node, length)]
    for node in fallbacks:
        node.unwrap()
    return bool(fallbacks)


def _says_more(noscript: LexborNode, page_chars: int) -> bool:
    """Whether the element has more text than the page, and is no request to turn scripts on."""
    noscript.strip_tags(["style", "script", "iframe"])
    text = collapse(noscript.text())
    is_notice = len(text) <= _MAX_NOTICE_CHARS and _NOTICE.search(text)
    return len(text) > page_chars and not is_notice
