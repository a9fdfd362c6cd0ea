"""Cuts one section's blocks into chunks, at places that its content decides.

Every boundary has a strength: its cut priority, then a hash of the words after it. A run
of blocks that is too long is cut at its weakest boundary, again and again. No offset
takes part, so an edit moves no cut but those beside it.
"""

import re
from itertools import accumulate, pairwise
from zlib import crc32

from deltasync.extract.blocks import INTRODUCED, Block

# Only a block's opening is hashed, so that most edits inside it leave its boundary as it was.
_HASHED_CHARS = 48
# A run longer than this share of the size is cut. The rest is room for edits, and for
# blocks that must stay together.
_TARGET_SHARE = 0.7
# The least product of two neighbours' lengths that is worth a cut, as a share of the size squared.
_MIN_CUT_GAIN = 0.08

# From coarse to fine. Each matches the separator between two pieces.
_LINES = re.compile(r"(\n+)")
_SENTENCES = re.compile(r"((?<=[.!?;]) (?=\S)|(?<=[。！？])(?=\S))")
_WORDS = re.compile(r"((?<=\S) (?=\S))")
_SEPARATORS = (_LINES, _SENTENCES, _WORDS)
_LETTER_WINDOW = 8


def cut(blocks: list[Block], size: int) -> list[str]:
    """Returns the chunks' texts. None is blank, and none is longer than `size`."""
    rendered = _render(blocks)
    if sum(map(len, rendered)) <= size * _TARGET_SHARE:
        text = "".join(rendered).strip()
        return [text] if text else []
    if max(map(len, rendered)) > size:
        blocks = [part for block in blocks for part in _split_block(block, size)]
        rendered = _render(blocks)
    runs = _group(blocks, rendered, size)
    texts = ["".join(rendered[start:end]).strip() for start, end in runs]
    return [text for text in texts if text]


def _render(blocks: list[Block]) -> list[str]:
    return [
        f"{block.separator}{block.marker}{block.head}{block.text}{block.tail}" for block in blocks
    ]


def _group(blocks: list[Block], rendered: list[str], size: int) -> list[tuple[int, int]]:
    """Returns the start and end of each run of blocks, such that every run fits `size`."""
    offsets = [0, *accumulate(map(len, rendered))]
    count = len(blocks)
    target = size * _TARGET_SHARE
    if count < 2 or offsets[-1] <= target:
        return [(0, count)]

    # Boundary n lies before block n. These two lists link the boundaries that are left.
    previous = list(range(-1, count))
    following = list(range(1, count + 2))
    cuts: dict[int, None] = {}  # a set that keeps its order

    # Joining from the strongest boundary down gives the same cuts as cutting from the
    # weakest up, without the quadratic worst case.
    strengths = _strengths(blocks)
    for boundary in sorted(range(1, count), key=strengths.__getitem__, reverse=True):
        start = previous[boundary]
        end = following[boundary]
        limit = size if blocks[boundary].cut_priority >= INTRODUCED else target
        is_beside_cut = start in cuts or end in cuts
        if is_beside_cut or offsets[end] - offsets[start] > limit:
            cuts[boundary] = None
        else:
            following[start] = end
            previous[end] = start

    # What a cut saves on an edit grows with the product of the lengths on its two sides.
    for boundary in list(cuts):
        start = previous[boundary]
        end = following[boundary]
        left = offsets[boundary] - offsets[start]
        right = offsets[end] - offsets[boundary]
        saves_too_little = left * right < size * size * _MIN_CUT_GAIN
        if saves_too_little and left + right <= size:
            following[start] = end
            previous[end] = start
            del cuts[boundary]
    return list(pairwise([0, *sorted(cuts), count]))


def _strengths(blocks: list[Block]) -> list[int]:
    """Returns the strength of the boundary before each block."""
    strengths = [
        block.cut_priority << 32 | crc32(block.text[:_HASHED_CHARS].encode()) for block in blocks
    ]
    if len(set(strengths)) == len(strengths):
        return strengths
    # The whole text decides only between blocks that open alike.
    return [
        strength << 32 | crc32(block.text.encode())
        for strength, block in zip(strengths, blocks, strict=True)
    ]


def _split_block(block: Block, size: int) -> list[Block]:
    """Splits a block that is over the size. Each part keeps the fence or the header row."""
    head = block.head
    text = block.text
    tail = block.tail
    room = size - len(block.marker) - len(head) - len(tail)
    if len(text) <= room:
        return [block]
    if room < size // 4:
        # The head is too long to repeat, so it is split like any other text.
        text = head + text + tail
        head = ""
        tail = ""
        room = size - len(block.marker)

    pieces = _split_text(text, "", room, level=0)
    parts: list[Block] = []
    for start, end in _group(pieces, _render(pieces), room):
        first, *others = pieces[start:end]
        body = first.text + "".join(_render(others))
        if not parts:
            parts.append(Block(body, block.marker, block.separator, block.cut_priority, head, tail))
        else:
            separator = "\n\n" if head else first.separator
            cut_priority = block.cut_priority % INTRODUCED  # only the first part is introduced
            parts.append(Block(body, "", separator, cut_priority, head, tail))
    return parts


def _split_text(text: str, separator: str, room: int, level: int) -> list[Block]:
    """Splits text into pieces that fit `room`: lines, or else sentences, words or letters."""
    if len(text) <= room:
        return [Block(text, "", separator)]
    if level == len(_SEPARATORS):
        pieces = [Block(part, "", "", level + 1) for part in _split_letters(text, room)]
        pieces[0].separator = separator
        return pieces
    alternating = [separator, *_SEPARATORS[level].split(text)]
    pieces = []
    for before, part in zip(alternating[::2], alternating[1::2], strict=True):
        finer = _split_text(part, before, room, level + 1)
        follows_blank_line = before.startswith("\n\n")
        finer[0].cut_priority = 0 if follows_blank_line else level + 1
        pieces += finer
    return pieces


def _split_letters(text: str, room: int) -> list[str]:
    """Splits text that has no space, where the hash of the next few letters is lowest."""
    parts = []
    start = 0
    while len(text) - start > room:
        places = range(start + room, start + room // 4, -1)
        end = min(places, key=lambda at: crc32(text[at : at + _LETTER_WINDOW].encode()))
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]
