"""Two texts compared word by word."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_CJK = r"\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[^\W{_CJK}]+(?:[.,'][0-9]+)*|\s+|.", re.DOTALL)
_MAX_COMPARISONS = 1_000_000  # the matcher's time grows faster than the square of the length


class Span(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


def word_diff(before: str, after: str) -> list[Span]:
    """Without the added spans this spells `before`, and without the removed ones `after`."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    start = _common(old, new)
    end = _common(old[start:][::-1], new[start:][::-1])
    spans = [
        Span("same", "".join(old[:start])),
        *_middle(old[start : len(old) - end], new[start : len(new) - end]),
        Span("same", "".join(old[len(old) - end :])),
    ]
    return [span for span in spans if span.text]


def _common(old: list[str], new: list[str]) -> int:
    return next(
        (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b),
        min(len(old), len(new)),
    )


def _middle(old: list[str], new: list[str]) -> Iterator[Span]:
    blocks = []
    if len(old) * len(new) <= _MAX_COMPARISONS:
        blocks = SequenceMatcher(str.isspace, old, new, autojunk=False).get_matching_blocks()
    # A space that two changed words have in common would cut one change into many.
    matches = [(i, j, size) for i, j, size in blocks if "".join(old[i : i + size]).strip()]
    old_at = new_at = 0
    for i, j, size in [*matches, (len(old), len(new), 0)]:
        yield Span("removed", "".join(old[old_at:i]))
        yield Span("added", "".join(new[new_at:j]))
        yield Span("same", "".join(old[i : i + size]))
        old_at, new_at = i + size, j + size
