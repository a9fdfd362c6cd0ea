"""Compares two texts word by word. No span ends inside a grapheme, such as a flag or a letter with its accents."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

import regex

from deltasync.delta.matching import common_ends, matching_pairs, split_at

# These scripts put no spaces between words, so each of their graphemes counts as one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"(?=[^\W{_UNSPACED}])\X"
_INSIDE_NUMBER = r"[.,'](?=[0-9])|(?<=[0-9])[-:/](?=[0-9])"  # also a date or a time
_WORD = rf"{_LETTER}(?:{_LETTER}|{_INSIDE_NUMBER})*"
# For each flag of a row, \X would count all those before it.
_FLAG_IN_ROW = r"\p{Regional_Indicator}{2}(?=\p{Regional_Indicator})"
_TOKEN = regex.compile(rf"{_FLAG_IN_ROW}|{_WORD}|(?:(?=\s)\X)+|\X")
# Unrelated URLs share dots, slashes and "com", which would cut one edit into many.
_URL = r"https?://(?:(?=[\w/.?#&=%~+:@-])(?=[!-~])\X)+"
_URL_OR_TOKEN = regex.compile(rf"{_URL}|{_TOKEN.pattern}")
# Between two edits of this many tokens, one shared word is chance.
_REWRITE_TOKENS = 8

SpanKind = Literal["same", "removed", "added"]


class Span(NamedTuple):
    kind: SpanKind
    text: str


class _Stretch(NamedTuple):
    """Tokens of the old text, and those that stand in their place in the new."""

    old: Sequence[str]
    new: Sequence[str]

    @property
    def is_same(self) -> bool:
        return self.old == self.new


def word_diff(before: str, after: str) -> list[Span]:
    """Returns the spans that are the same, removed and added, in order.

    Without the added spans they spell `before`, and without the removed ones `after`.
    """
    if before == after:
        return merged([Span("same", after)])
    if not before or not after:
        return merged([Span("removed", before), Span("added", after)])
    old = _URL_OR_TOKEN.findall(before)
    new = _URL_OR_TOKEN.findall(after)
    # White space is not matched for its own sake, or it would outvote the words.
    pairs = matching_pairs(_without_spaces(old), _without_spaces(new))
    stretches = _grouped(_Stretch(*sides) for sides in split_at(old, new, pairs))
    return merged(span for stretch in _without_chance(stretches) for span in _spans(stretch))


def tokens(text: str) -> list[str]:
    """Splits a text into words, runs of white space, and single other graphemes."""
    return _TOKEN.findall(text)


def words(text: str) -> list[str]:
    """Returns a text's words and numbers, without punctuation."""
    return [token for token in tokens(text) if token[0].isalnum()]


def merged(spans: Iterable[Span]) -> list[Span]:
    """Drops the empty spans, and joins neighbours of one kind."""
    filled = (span for span in spans if span.text)
    return [
        Span(kind, "".join(span.text for span in group))
        for kind, group in groupby(filled, key=lambda span: span.kind)
    ]


def _without_spaces(found: list[str]) -> list[str | None]:
    return [None if token.isspace() else token for token in found]


def _grouped(stretches: Iterable[_Stretch]) -> list[_Stretch]:
    """Joins neighbours, so that unchanged and changed stretches alternate."""
    groups = groupby(stretches, key=lambda stretch: stretch.is_same)
    return [_concatenated(list(group)) for _, group in groups]


def _concatenated(stretches: list[_Stretch]) -> _Stretch:
    old = [token for stretch in stretches for token in stretch.old]
    new = [token for stretch in stretches for token in stretch.new]
    return _Stretch(old, new)


def _without_chance(stretches: list[_Stretch]) -> Iterator[_Stretch]:
    """Makes one edit of a rewritten passage, which a shared comma or "the" would cut into many."""

    def is_rewrite(position: int) -> bool:
        if not 0 <= position < len(stretches):
            return False
        return min(map(len, stretches[position])) >= _REWRITE_TOKENS

    def is_edit(position: int) -> bool:
        stretch = stretches[position]
        is_between_rewrites = is_rewrite(position - 1) and is_rewrite(position + 1)
        return not stretch.is_same or (len(stretch.old) == 1 and is_between_rewrites)

    for _, positions in groupby(range(len(stretches)), key=is_edit):
        yield _concatenated([stretches[position] for position in positions])


def _spans(stretch: _Stretch) -> list[Span]:
    """Returns a stretch's spans, some of them empty.

    The white space around an edit is not part of it, nor is the start or end that two URLs share.
    """
    if stretch.is_same:
        return [Span("same", "".join(stretch.new))]
    old = tokens("".join(stretch.old))
    new = tokens("".join(stretch.new))
    start, end = common_ends(old, new)
    return [
        Span("same", "".join(old[:start])),
        Span("removed", "".join(old[start : len(old) - end])),
        Span("added", "".join(new[start : len(new) - end])),
        Span("same", "".join(old[len(old) - end :])),
    ]
