"""Styles the text of one line of a diff: code spans, bold text and table cells.

Nothing here makes markup. It only labels stretches of text, so fetched HTML, images and links stay text.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import Literal, NamedTuple

from deltasync.delta.markdown_lines import CELL_START
from deltasync.delta.word_diff import Span, SpanKind

# `syntax` is not shown, `target` is a link's address, and `border` starts a cell.
Style = Literal["plain", "code", "strong", "target", "syntax", "bullet", "border"]

# The repeats are bounded, or a line full of opening marks would take quadratic time.
_INLINE = re.compile(
    r"(?<![`\\])(?P<ticks>`{1,9})(?!`)(?P<code>.{1,500}?)(?<!`)(?P=ticks)(?!`)"
    r"|\*\*(?P<strong>[^*\s`][^*`\n]{0,500})\*\*"
    r"|(?<=\])(?P<target>\([^\s()]{1,500}\))"
)
_BULLET = re.compile(r"^ *([-*]) ", re.MULTILINE)
_ESCAPED_BORDER = re.compile(r"\\\|")


class StyledText(NamedTuple):
    kind: SpanKind
    style: Style
    text: str


def styled_line(spans: Sequence[Span]) -> list[StyledText]:
    """Return a line of prose without its Markdown syntax."""
    return list(_styled(spans, is_row=False))


def styled_cells(spans: Sequence[Span]) -> list[list[StyledText]]:
    """Return the cells of a table's row."""
    cells: list[list[StyledText]] = []
    for piece in _styled(spans, is_row=True):
        if piece.style == "border":
            cells += [[] for _ in piece.text]
        elif cells:
            cells[-1].append(piece)
    # The last border closes the row.
    return cells[:-1] if cells and not cells[-1] else cells


def runs_of_kind(pieces: Sequence[StyledText]) -> list[tuple[SpanKind, list[StyledText]]]:
    """Group neighbours that were added, removed or kept, so that one change gets one mark."""
    return [(kind, list(run)) for kind, run in groupby(pieces, key=lambda piece: piece.kind)]


def _styled(spans: Sequence[Span], is_row: bool) -> Iterator[StyledText]:
    # Each side is read whole, since a change may lie in the middle of a code span.
    before = "".join(span.text for span in spans if span.kind != "added")
    after = "".join(span.text for span in spans if span.kind != "removed")
    old_styles = iter(_styles(before, is_row))
    new_styles = iter(_styles(after, is_row))
    for kind, text in spans:
        old = [] if kind == "added" else list(islice(old_styles, len(text)))
        new = [] if kind == "removed" else list(islice(new_styles, len(text)))
        styles = new or old
        changes_only_syntax = kind != "same" and set(styles) == {"syntax"}
        if changes_only_syntax:
            yield StyledText(kind, "plain", text)
            continue
        characters = zip(styles, text, strict=True)
        for style, group in groupby(characters, key=lambda pair: pair[0]):
            if style != "syntax":
                yield StyledText(kind, style, "".join(character for _, character in group))


def _styles(text: str, is_row: bool) -> list[Style]:
    """Return the style of each character."""
    styles: list[Style] = ["plain"] * len(text)

    def paint(style: Style, start: int, end: int) -> None:
        styles[start:end] = [style] * (end - start)

    inner_styles: tuple[Style, ...] = ("code", "strong", "target")
    for found in _INLINE.finditer(text):
        inner = next(style for style in inner_styles if found[style])
        paint("syntax", *found.span())
        paint(inner, *found.span(inner))
    if is_row:
        for found in CELL_START.finditer(text):
            styles[found.start()] = "border"
        for found in _ESCAPED_BORDER.finditer(text):
            styles[found.start()] = "syntax"
    else:
        for found in _BULLET.finditer(text):
            styles[found.start(1)] = "bullet"
    return styles
