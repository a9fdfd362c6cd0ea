"""Turns a reader's headings and blocks into chunks with heading trails."""

import re
import unicodedata
from collections.abc import Iterator

from deltasync.extract.blocks import Block, Heading, collapse
from deltasync.extract.cutting import cut
from deltasync.extract.limits import MAX_HEADING_CHARS, MAX_LINES, check_lines
from deltasync.extract.masks import Masks
from deltasync.extract.model import Chunk

_UNWANTED = (
    "\0\u00ad\u200b\ufeff"  # NUL, and the invisible marks that only say where a line may break
)
_NUMBERING = re.compile(r"(?:(?:[A-Z]\.)?\d{1,3}(?:\.\d{1,3})*[.)]?|[A-Z][.)]) (?=\w)")
_GAPS = re.compile(r"(?<=\S)  +")


def clean(text: str) -> str:
    if text.isascii():
        return text.replace("\0", "")
    for mark in _UNWANTED:
        if mark in text:
            text = text.replace(mark, "")
    try:
        text.encode()
    except UnicodeEncodeError:
        text = text.encode(errors="ignore").decode()  # drops lone surrogates
    return unicodedata.normalize("NFC", text)


def label(text: str, masks: Masks | None) -> str:
    """A heading or title, on one line and of bounded length."""
    return _whole_label(text, masks)[:MAX_HEADING_CHARS].rstrip()


def to_chunks(items: list[Block | Heading], masks: Masks | None, size: int) -> list[Chunk]:
    sections = list(_sections(items, masks))
    chunks: list[Chunk] = []
    trail: list[Heading] = []
    for n, (heading, blocks) in enumerate(sections):
        if heading:
            while trail and trail[-1].level >= heading.level:
                trail.pop()
            trail.append(heading)
            following = sections[n + 1][0] if n + 1 < len(sections) else None
            if not blocks and (following is None or following.level <= heading.level):
                blocks = [Block(_unnumbered(heading.text))]
        if blocks:
            names, anchor = tuple([h.text for h in trail]), heading.anchor if heading else None
            chunks += [Chunk(names, anchor, text) for text in cut(blocks, size)]
    return chunks


def _sections(
    items: list[Block | Heading], masks: Masks | None
) -> Iterator[tuple[Heading | None, list[Block]]]:
    heading: Heading | None = None
    blocks: list[Block] = []
    for item in items:
        if isinstance(item, Block):
            ready = (
                not masks and not item.head and item.text.isascii() and len(item.text) <= MAX_LINES
            )
            if ready or _prepare(item, masks):
                blocks.append(item)
        elif text := _whole_label(item.text, masks):
            yield heading, blocks
            anchor = label(item.anchor, None) if item.anchor else None
            heading = Heading(item.level, text[:MAX_HEADING_CHARS].rstrip(), anchor or None)
            # An unclosed heading tag swallows real text, which must outlive the heading's bound.
            blocks = [Block(text)] if len(text) > MAX_HEADING_CHARS else []
    yield heading, blocks


def _prepare(block: Block, masks: Masks | None) -> bool:
    """Cleans and masks the block in place, and says whether anything is left."""
    if len(block.text) > MAX_LINES:
        check_lines(block.text)
    text = clean(block.text)
    if block.head:
        block.head = clean(block.head)
    if masks:
        if block.head and not block.tail:
            block.head = masks.apply(block.head)
        if (masked := masks.apply(text)) != text:
            text = masked if block.head else _GAPS.sub(" ", masked).strip()
    block.text = text
    return bool(text) and not text.isspace()


def _whole_label(text: str, masks: Masks | None) -> str:
    if len(text) > MAX_LINES:
        check_lines(text)
    text = collapse(clean(text))
    return collapse(masks.apply(text)) if masks else text


def _unnumbered(heading: str) -> str:
    """A heading with nothing under it stands in as its own text; without its number, so that renumbering is free."""
    number = _NUMBERING.match(heading)
    return heading[number.end() :] if number else heading
