"""Splits a text that is longer than a model's window, so that all of it is embedded."""

import re

from deltasync.mirror.embed.models import Embedder
from deltasync.mirror.embedding_text import under_trail

# The ends of paragraphs, lines, sentences and words.
_BREAKS = [re.compile(pattern) for pattern in (r"\n\n", r"\n", r"[.!?] |[。！？]", r"\s")]


def split_to_fit(trail: str, text: str, model: Embedder) -> list[str]:
    """Return parts that each fit the window. Each repeats the heading trail, unless that takes half of it."""
    is_trail_short = model.count_tokens(trail) <= model.window_tokens // 2
    if is_trail_short and text.strip():
        return _parts(trail, text, model)
    return _parts("", under_trail(trail, text), model)


def _parts(trail: str, text: str, model: Embedder) -> list[str]:
    if not text.strip():
        return []
    whole = under_trail(trail, text)
    if len(text) == 1 or model.count_tokens(whole) <= model.window_tokens:
        return [whole]
    cut = _cut_near_middle(text)
    return _parts(trail, text[:cut], model) + _parts(trail, text[cut:], model)


def _cut_near_middle(text: str) -> int:
    """Return the place of the strongest break in the middle third."""
    middle = len(text) // 2
    third = len(text) // 3
    for pattern in _BREAKS:
        ends = [found.end() for found in pattern.finditer(text, third, 2 * third)]
        if ends:
            return min(ends, key=lambda end: abs(end - middle))
    return middle
