"""Turns a reader's headings and blocks into chunks with heading trails."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from deltasync.extract.blocks import Block, Heading, collapse
from deltasync.extract.cutting import cut
from deltasync.extract.limits import MAX_HEADING_CHARS, MAX_LINES, check_lines
from deltasync.extract.masks import Masks
from deltasync.extract.model import Chunk

# NUL, and the invisible marks that only say where a line may break.
_UNWANTED = "\0\u00ad\u200b\ufeff"
_NUMBERING = re.compile(r"(?:(?:[A-Z]\.)?\d{1,3}(?:\.\d{1,3})*[.)]?|[A-Z][.)]) (?=\w)")
_GAPS = re.compile(r"(?<=\S)  +")
_MINOR_LEVEL = 4


@dataclass(slots=True)
class _Section:
    heading: Heading | None  # None for the text before the first heading
    blocks: list[Block]


def clean(text: str) -> str:
    """Removes invisible marks and lone surrogates, and normalises the text to NFC."""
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


def clean_label(text: str, masks: Masks | None) -> str:
    """Returns a title or an anchor cleaned, masked, on one line and of bounded length."""
    return _clean_line(text, masks)[:MAX_HEADING_CHARS].rstrip()


def to_chunks(items: list[Block | Heading], masks: Masks | None, size: int) -> list[Chunk]:
    """Groups the items into sections, and cuts each into chunks of at most `size` characters."""
    sections = list(_sections(items, masks))
    next_headings = [section.heading for section in sections[1:]] + [None]
    chunks: list[Chunk] = []
    trail: list[Heading] = []
    for section, next_heading in zip(sections, next_headings, strict=True):
        heading = section.heading
        blocks = section.blocks
        while heading and trail and trail[-1].level >= heading.level:
            trail.pop()
        if heading and heading.text:
            trail.append(heading)
            has_subsection = next_heading is not None and next_heading.level > heading.level
            if not blocks and not has_subsection:
                # The heading becomes its own text. Its number is left out, so that
                # renumbering costs nothing.
                blocks = [Block(_without_numbering(heading.text))]
        if blocks:
            headings = tuple([parent.text for parent in trail])
            anchor = _anchor(trail)
            chunks += [Chunk(headings, anchor, text) for text in cut(blocks, size)]
    return chunks


def _anchor(trail: list[Heading]) -> str | None:
    """Returns the section's anchor. A minor one that has none, such as "Returns", takes its parent's."""
    for heading in reversed(trail):
        if heading.anchor or heading.level < _MINOR_LEVEL:
            return heading.anchor
    return None


def _sections(items: list[Block | Heading], masks: Masks | None) -> Iterator[_Section]:
    """Yields each heading with the blocks under it, all cleaned and masked."""
    heading: Heading | None = None
    blocks: list[Block] = []
    for item in items:
        if isinstance(item, Block):
            is_short_ascii = item.text.isascii() and len(item.text) <= MAX_LINES
            is_clean = is_short_ascii and not masks and not item.head
            if is_clean or _clean_block(item, masks):
                blocks.append(item)
            continue
        text = _clean_line(item.text, masks)
        if item.text and not text:
            continue
        yield _Section(heading, blocks)
        anchor = clean_label(item.anchor, None) if item.anchor else None
        heading = Heading(item.level, text[:MAX_HEADING_CHARS].rstrip(), anchor or None)
        # An unclosed heading tag swallows real text, which the limit on headings must not lose.
        blocks = [Block(text)] if len(text) > MAX_HEADING_CHARS else []
    yield _Section(heading, blocks)


def _clean_block(block: Block, masks: Masks | None) -> bool:
    """Cleans and masks the block in place, and says whether anything is left."""
    check_lines(block.text)
    text = clean(block.text)
    if block.head:
        block.head = clean(block.head)
    if masks:
        is_table = block.head and not block.tail
        if is_table:
            block.head = masks.apply(block.head)
        masked = masks.apply(text)
        if masked != text:
            # Code and tables keep their spacing. Prose loses the gaps that a mask leaves.
            text = masked if block.head else _GAPS.sub(" ", masked).strip()
    block.text = text
    return bool(text) and not text.isspace()


def _clean_line(text: str, masks: Masks | None) -> str:
    check_lines(text)
    text = collapse(clean(text))
    return collapse(masks.apply(text)) if masks else text


def _without_numbering(heading: str) -> str:
    number = _NUMBERING.match(heading)
    return heading[number.end() :] if number else heading
