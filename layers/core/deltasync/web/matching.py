"""Matching the words that a person typed against the name of a page or a record."""

import unicodedata
from urllib.parse import unquote

import regex

_ACCENTS = regex.compile(r"\p{Mn}+")


class TypedWords:
    """Every word must occur, in any order. Case and accents do not count."""

    def __init__(self, text: str) -> None:
        self._words = _folded(text).split()
        self._may_be_url = "/" in text

    def __bool__(self) -> bool:
        return bool(self._words)

    def match_page(self, url: str, title: str | None) -> bool:
        return self._occur_in(f"{url} {unquote(url)} {title or ''}")

    def match_record(self, url: str, key: str, label: str | None) -> bool:
        # All the records of a list have its URL, so a plain word in that would find them all.
        return self._occur_in(f"{key} {label or ''} {url if self._may_be_url else ''}")

    def _occur_in(self, text: str) -> bool:
        folded = _folded(text)
        return all(word in folded for word in self._words)


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()
