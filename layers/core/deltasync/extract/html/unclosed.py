"""Closes the formatting elements that a page leaves open, where that would do harm.

The parser copies an open <font>, <b> or <a>, with its attributes, into every block that
follows. A few hundred of them take gigabytes, and the copy of a named anchor gives its
name to the next section.
"""

import re
from typing import NamedTuple

_MAX_COPIED_BYTES = 32 * 2**20
# What the parser takes for one copy, roughly.
_ELEMENT_BYTES = 250
_ATTRIBUTE_BYTES = 150

_FORMATTING = rb"a|code|em|strong|b|i|tt|small|s|u|font|big|strike|nobr"
_INLINE = rb"span|img|svg|path|use|br|wbr|sub|sup|abbr|kbd|var|" + _FORMATTING
# Matches a start tag unless its end tag follows with only text and inline tags between. Each
# scan stops at the next tag of the same name, so the search takes linear time.
_MAYBE_UNCLOSED = re.compile(
    rb"""
    <(?=[abcefinstu])(?!span)(%b)  # the two lookaheads only save time
    (?: > | [\s/] [^<>"']*+ (?: (?: "[^"]*+" | '[^']*+' | ["'] ) [^<>"']*+ )*+ > )
    (?! [^<]*+ (?: <(?!/?\1[\s/>]) /?(?:%b)[\s/>] [^<]*+ )*+ </\1\s*+> )
    """
    % (_FORMATTING, _INLINE),
    re.VERBOSE,
)
_NEXT_LINK_OR_END = re.compile(rb"<a[\s>]|\Z")


class _OpenTag(NamedTuple):
    end: int  # the offset after its `>`
    name: bytes
    is_named_anchor: bool
    copied_bytes: int  # the most that its copies can take


def close_harmful_tags(source: bytes) -> bytes:
    """Puts an end tag right after each open anchor, and after the costliest other open tags."""
    harmful = []
    copied_bytes = 0
    for tag in sorted(_open_tags(source.lower()), key=lambda tag: tag.copied_bytes):
        if tag.is_named_anchor or copied_bytes + tag.copied_bytes > _MAX_COPIED_BYTES:
            harmful.append(tag)
        else:
            copied_bytes += tag.copied_bytes
    parts = []
    start = 0
    for tag in sorted(harmful):
        parts.append(b"%b</%b>" % (source[start : tag.end], tag.name))
        start = tag.end
    return b"".join([*parts, source[start:]])


def _open_tags(source: bytes) -> list[_OpenTag]:
    """Returns the formatting tags that may stay open in a page in lower case."""
    tags = []
    later_tags = 0
    counted_from = len(source)
    for match in reversed(list(_MAYBE_UNCLOSED.finditer(source))):
        text = match[0]
        name = match[1]
        if name == b"a":
            copies = _tags_before_next_link(source, match.end())
        else:
            later_tags += source.count(b"<", match.end(), counted_from)
            counted_from = match.end()
            copies = later_tags
        copy_bytes = _ELEMENT_BYTES + _ATTRIBUTE_BYTES * (len(text.split()) - 1) + len(text)
        is_named_anchor = name == b"a" and b"href" not in text and _has_name(text)
        tags.append(_OpenTag(match.end(), name, is_named_anchor, copies * copy_bytes))
    return tags


def _has_name(tag: bytes) -> bool:
    return any(word.startswith((b"id=", b"name=")) for word in tag.split())


def _tags_before_next_link(source: bytes, start: int) -> int:
    """Counts the tags that an open <a> can reach. The next <a> closes it."""
    following = _NEXT_LINK_OR_END.search(source, start)
    return source.count(b"<", start, following.start() if following else None)
