"""Compares two texts word by word."""

import re
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from typing import Literal, NamedTuple

# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_CJK = r"\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[^\W{_CJK}]+(?:[.,'][0-9]+)*|\s+|.", re.DOTALL)
_MAX_COMPARISONS = 1_000_000  # the matcher's time grows faster than the square of the length


class Span(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


def word_diff(before: str, after: str) -> list[Span]:
    """Returns the spans that are the same, removed and added, in order.

    Without the added spans they spell `before`, and without the removed ones `after`.
    """
    old = _TOKEN.findall(before)
    new = _TOKEN.findall(after)
    start = _common_prefix_length(old, new)
    suffix_length = _common_prefix_length(old[start:][::-1], new[start:][::-1])
    old_end = len(old) - suffix_length
    new_end = len(new) - suffix_length
    spans = [
        Span("same", "".join(old[:start])),
        *_diff_tokens(old[start:old_end], new[start:new_end]),
        Span("same", "".join(old[old_end:])),
    ]
    return [span for span in spans if span.text]


def _common_prefix_length(old: list[str], new: list[str]) -> int:
    for index, (old_token, new_token) in enumerate(zip(old, new, strict=False)):
        if old_token != new_token:
            return index
    return min(len(old), len(new))


def _diff_tokens(old: list[str], new: list[str]) -> Iterator[Span]:
    """Yields spans, some of them empty. Texts too long to compare count as wholly replaced."""
    matches: list[Match] = []
    if len(old) * len(new) <= _MAX_COMPARISONS:
        matches = SequenceMatcher(str.isspace, old, new, autojunk=False).get_matching_blocks()
    old_done = 0
    new_done = 0
    for old_start, new_start, size in matches:
        same = "".join(old[old_start : old_start + size])
        if not same.strip():
            continue  # a space that two changed words share would cut one change into many
        yield Span("removed", "".join(old[old_done:old_start]))
        yield Span("added", "".join(new[new_done:new_start]))
        yield Span("same", same)
        old_done = old_start + size
        new_done = new_start + size
    yield Span("removed", "".join(old[old_done:]))
    yield Span("added", "".join(new[new_done:]))
