"""Hashes that are equal for pages that say the same, as the error pages of one outage do."""

import re
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import unquote

from deltasync.identity.ids import content_hash
from deltasync.identity.urls import origin_of

LIKENESS_CHARS = 24
MAX_TEMPLATE_CHARS = 10_000  # no error page is longer, and masking takes time

_TOKEN = re.compile(r"([A-Za-z\d][A-Za-z\d_+=-]*)")
_SIGN_OF_AN_ID = re.compile(r"\d|^[a-fA-F]{6,}$|^[A-Z]{6,}$|[a-z][A-Z]|[A-Za-z]{20}")
_MASKED_RUN = re.compile(r"#(?:\W*#)+")
_TITLE_SEPARATOR = re.compile(r" [-|:\u00b7\u2013\u2014] ")


def likeness(texts: Sequence[str], url: str) -> str:
    """Hash a page's text apart from its own path, which error pages echo."""
    text = "\0".join(texts)
    path = url.removeprefix(origin_of(url))
    if len(path) > 1:
        text = text.replace(path, "")
    return content_hash(text)[:LIKENESS_CHARS]


def template(texts: Sequence[str], url: str, title: str, headings: Sequence[str]) -> str | None:
    """Hash a page's text apart from ids, numbers, and its own path, title and first headings. A long page has none.

    `headings` are those of its first chunk.
    """
    text = "\n".join(texts)
    if len(text) > MAX_TEMPLATE_CHARS:
        return None
    path = url.removeprefix(origin_of(url))
    own_names = {path, unquote(path), title, *_TITLE_SEPARATOR.split(title), *headings}
    for name in sorted(own_names, key=lambda name: (-len(name), name)):
        if name.strip("/") and name in text:
            before = "" if name.startswith("/") else "(?<![A-Za-z0-9])"
            text = re.sub(f"{before}{re.escape(name)}(?![A-Za-z0-9])", "#", text)
    parts = _TOKEN.split(text)  # every second one is a token
    parts[1::2] = map(_mask_id, parts[1::2])
    return content_hash(_MASKED_RUN.sub("#", "".join(parts)))[:LIKENESS_CHARS]


@lru_cache(maxsize=4096)  # a site's pages share most of their words
def _mask_id(token: str) -> str:
    return "#" if _SIGN_OF_AN_ID.search(token) else token
