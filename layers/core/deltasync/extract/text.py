"""Plain text: paragraphs between blank lines. Wrapped prose is unwrapped; anything laid out by hand keeps its lines."""

import re
from itertools import pairwise

from deltasync.extract.blocks import Block, Reading, unwrap

_BLANK_LINES = re.compile(r"\n{2,}")
_ITEM = re.compile(r"\n(?= *(?:[-*+•]|\d{1,3}[.)]) )")
_STARTS_ITEM = re.compile(r" *(?:[-*+•]|\d{1,3}[.)]) ")
_LAID_OUT = re.compile(r"\S(?:\t| {3})|[-=_*~]{4}|[{}]$", re.MULTILINE)
_ENTRY = re.compile(r"\s*(?:[\[#$]|\d+[-:/.,]\d|[\w.-]+ ?[:=,]\S|[\w.-]+(?::| =) )")
_MIN_WRAP_CHARS = 20


def read_text(text: str) -> Reading:
    trimmed = "\n".join([line.rstrip() for line in text.removesuffix("\x1a").split("\n")]).strip(
        "\n"
    )
    return Reading(
        [Block(_reflow(paragraph)) for paragraph in _BLANK_LINES.split(trimmed) if paragraph]
    )


def _reflow(paragraph: str) -> str:
    parts = (
        _ITEM.split(paragraph)
        if _STARTS_ITEM.match(paragraph) or ":\n" in paragraph
        else [paragraph]
    )
    return "\n".join([_indent(part) + unwrap(part) if _is_prose(part) else part for part in parts])


def _indent(part: str) -> str:
    return part[: len(part) - len(part.lstrip(" "))] if _STARTS_ITEM.match(part) else ""


def _is_prose(part: str) -> bool:
    """Whether each line ends only because the next word would not have fitted."""
    if _LAID_OUT.search(part):
        return False
    lines = part.split("\n")
    if len(lines) == 1:
        return True
    width = max(map(len, lines))
    if (
        width < _MIN_WRAP_CHARS
        or all(map(_ENTRY.match, lines))
        or (part.isascii() and " " not in part)
    ):
        return False
    full = sum(
        len(line) + len(after.lstrip().partition(" ")[0]) >= 0.7 * width
        for line, after in pairwise(lines)
    )
    return full >= 0.9 * (len(lines) - 1)
