"""Reads plain text as paragraphs between blank lines.

Wrapped prose is unwrapped. Anything that was laid out by hand keeps its lines.
"""

import re
from itertools import pairwise

from deltasync.extract.blocks import Block, ParsedBlocks, unwrap
from deltasync.extract.limits import check_lines
from deltasync.extract.raw_document import RawDocument

_BLANK_LINES = re.compile(r"\n{2,}")
_ITEM = re.compile(r"\n(?= *(?:[-*+•]|\d{1,3}[.)]) )")
_STARTS_ITEM = re.compile(r" *(?:[-*+•]|\d{1,3}[.)]) ")
_LAID_OUT = re.compile(r"\S(?:\t| {3})|[-=_*~]{4}|[{}]$", re.MULTILINE)
_ENTRY = re.compile(r"\s*(?:[\[#$]|\d+[-:/.,]\d|[\w.-]+ ?[:=,]\S|[\w.-]+(?::| =) )")
_MIN_WRAP_CHARS = 20
_FULL_LINE_SHARE = 0.7  # of the longest line, counting the word that follows
_MIN_SHARE_OF_FULL_LINES = 0.9
_DOS_END_OF_FILE = "\x1a"


def read_text(raw: RawDocument) -> ParsedBlocks:
    """Reads a text file into one block for each paragraph."""
    text = raw.text()
    check_lines(text)
    lines = [line.rstrip() for line in text.removesuffix(_DOS_END_OF_FILE).split("\n")]
    paragraphs = _BLANK_LINES.split("\n".join(lines).strip("\n"))
    return ParsedBlocks([Block(_reflow(paragraph)) for paragraph in paragraphs if paragraph])


def _reflow(paragraph: str) -> str:
    """Unwraps a paragraph, or each item of a list."""
    may_hold_list = _STARTS_ITEM.match(paragraph) or ":\n" in paragraph
    parts = _ITEM.split(paragraph) if may_hold_list else [paragraph]
    return "\n".join(map(_unwrap_prose, parts))


def _unwrap_prose(part: str) -> str:
    if not _is_prose(part):
        return part
    if not _STARTS_ITEM.match(part):
        return unwrap(part)
    indent = len(part) - len(part.lstrip(" "))
    return " " * indent + unwrap(part)


def _is_prose(part: str) -> bool:
    """Whether each line ends only because the next word would not have fitted."""
    if _LAID_OUT.search(part):
        return False
    lines = part.split("\n")
    if len(lines) == 1:
        return True
    width = max(map(len, lines))
    if width < _MIN_WRAP_CHARS:
        return False
    is_log_or_settings = all(map(_ENTRY.match, lines))
    is_word_list = part.isascii() and " " not in part
    if is_log_or_settings or is_word_list:
        return False
    full_lines = 0
    for line, next_line in pairwise(lines):
        next_word = next_line.lstrip().partition(" ")[0]
        if len(line) + len(next_word) >= _FULL_LINE_SHARE * width:
            full_lines += 1
    return full_lines >= _MIN_SHARE_OF_FULL_LINES * (len(lines) - 1)
