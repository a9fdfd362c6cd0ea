"""Fetched text in a form that no chat service obeys.

Each service has its own markup and its own escapes, and behind a webhook there may be any of them. So the characters
that start a mention, a tag, a link or a style are replaced by their full-width forms, which mean nothing to any.
"""

import re
from urllib.parse import quote

from deltasync.model.escape import visible

# Discord obeys `@everyone` and `@here` even inside a word.
_AT_OF_AN_ADDRESS = (
    r"(?<=[A-Za-z0-9])@(?!(?i:everyone|here|all|channel|room))[A-Za-z0-9-]+\.[A-Za-z]"
)
_MARKUP = re.compile(
    r"[*`~]"
    r"|<(?!=? ?[$€£]?\d[^>]*$)"  # before a number, with no `>` to close it, it starts nothing
    rf"|(?!{_AT_OF_AN_ADDRESS})@"
    r"|(?<=\])\("  # a link's address
    r"|(?<![^\W_])_|_(?![^\W_])"  # inside a word, it is no emphasis
    r"|&(?=#?\w+;)"  # an entity could spell any of these
)
_FULL_WIDTH_OFFSET = 0xFEE0


def one_line(text: str) -> str:
    """Returns text with its line breaks as spaces, and its hidden characters spelled out."""
    return visible(" ".join(text.splitlines()))


def inert(line: str) -> str:
    return _MARKUP.sub(lambda found: chr(ord(found[0]) + _FULL_WIDTH_OFFSET), line)


def inert_url(url: str) -> str:
    """Percent-encodes the same characters in a URL, which then still leads to its page."""
    encoded = quote(url, safe="%/:?#[]&=+,;!$'")
    return _MARKUP.sub(lambda found: f"%{ord(found[0]):02X}", encoded)
