"""Cuts one section's blocks into chunks, at places that its content decides.

Every boundary has a strength: its cut_priority, then a hash of the words after it. A run that is too long is cut at its
weakest boundary, again and again. No offset takes part, so an edit moves no cut but those beside it.
"""

import re
from itertools import accumulate, pairwise
from zlib import crc32

from deltasync.extract.blocks import INTRODUCED, Block

_KEY_CHARS = 48  # only a block's opening is hashed, so that most edits inside it leave its boundary as it was
_AIM = 0.7  # of the size: a longer run is cut, which leaves room for edits and for what must stay together
_SCRAP = (
    0.02  # of the size squared: the least product of two neighbours' lengths that is worth a cut
)

# From coarse to fine. Each matches the separator between two pieces.
_LINES = re.compile(r"(\n+)")
_SENTENCES = re.compile(r"((?<=[.!?;]) (?=\S)|(?<=[。！？])(?=\S))")
_WORDS = re.compile(r"((?<=\S) (?=\S))")
_SEAMS = (_LINES, _SENTENCES, _WORDS)
_LETTER_WINDOW = 8


def cut(blocks: list[Block], size: int) -> list[str]:
    """The chunks' texts: none is blank, and none is longer than `size`."""
    shown = [f"{b.separator}{b.marker}{b.head}{b.text}{b.tail}" for b in blocks]
    if sum(map(len, shown)) <= size * _AIM:
        return [text] if (text := "".join(shown).strip()) else []
    if max(map(len, shown)) > size:
        blocks = [part for block in blocks for part in _split(block, size)]
        shown = [f"{b.separator}{b.marker}{b.head}{b.text}{b.tail}" for b in blocks]
    texts = ["".join(shown[start:end]).strip() for start, end in _group(blocks, shown, size)]
    return [text for text in texts if text]


def _group(blocks: list[Block], shown: list[str], size: int) -> list[tuple[int, int]]:
    """The starts and ends of runs of blocks that fit `size`. Boundary `at` lies before block `at`."""
    offsets = [0, *accumulate(map(len, shown))]
    count, aim = len(blocks), size * _AIM
    if count < 2 or offsets[-1] <= aim:
        return [(0, count)]
    strengths = _strengths(blocks)
    before, after = list(range(-1, count)), list(range(1, count + 2))
    cuts: dict[int, None] = {}
    # Joining from the strongest boundary down gives the cuts of the recursion, without its quadratic worst case.
    for at in sorted(range(1, count), key=strengths.__getitem__, reverse=True):
        start, end = before[at], after[at]
        limit = size if blocks[at].cut_priority >= INTRODUCED else aim
        if start in cuts or end in cuts or offsets[end] - offsets[start] > limit:
            cuts[at] = None
        else:
            after[start], before[end] = end, start
    # What a cut saves on an edit grows with the product of the two lengths. One that saves too little is undone.
    for at in list(cuts):
        start, end = before[at], after[at]
        left, right = offsets[at] - offsets[start], offsets[end] - offsets[at]
        if left * right < size * size * _SCRAP and left + right <= size:
            after[start], before[end] = end, start
            del cuts[at]
    return list(pairwise([0, *sorted(cuts), count]))


def _strengths(blocks: list[Block]) -> list[int]:
    """Of the boundary before each block. The whole text decides only between blocks that open alike."""
    strengths = [
        block.cut_priority << 32 | crc32(block.text[:_KEY_CHARS].encode()) for block in blocks
    ]
    if len(set(strengths)) == len(strengths):
        return strengths
    return [
        strength << 32 | crc32(block.text.encode())
        for strength, block in zip(strengths, blocks, strict=True)
    ]


def _split(block: Block, size: int) -> list[Block]:
    """The block, or if it is over the size its parts, each inside the block's fence or under its header row."""
    head, text, tail = block.head, block.text, block.tail
    room = size - len(block.marker) - len(head) - len(tail)
    if len(text) <= room:
        return [block]
    if room < size // 4:
        head, text, tail, room = "", head + text + tail, "", size - len(block.marker)
    pieces = _pieces(text, "", room, 0)
    runs = [
        pieces[start:end]
        for start, end in _group(pieces, [p.separator + p.text for p in pieces], room)
    ]
    bodies = [
        run[0].text + "".join([piece.separator + piece.text for piece in run[1:]]) for run in runs
    ]
    parts = [Block(bodies[0], block.marker, block.separator, block.cut_priority, head, tail)]
    for run, body in zip(runs[1:], bodies[1:], strict=True):
        parts.append(
            Block(
                body,
                "",
                "\n\n" if head else run[0].separator,
                block.cut_priority % INTRODUCED,
                head,
                tail,
            )
        )
    return parts


def _pieces(text: str, separator: str, room: int, level: int) -> list[Block]:
    """Lines; for a line over `room`, sentences; then words; then letters."""
    if len(text) <= room:
        return [Block(text, "", separator)]
    if level == len(_SEAMS):
        return [
            Block(part, "", "" if n else separator, level + 1)
            for n, part in enumerate(_letters(text, room))
        ]
    parts = [separator, *_SEAMS[level].split(text)]
    pieces = []
    for n in range(0, len(parts), 2):
        finer = _pieces(parts[n + 1], parts[n], room, level + 1)
        finer[0].cut_priority = 0 if parts[n].startswith("\n\n") else level + 1
        pieces += finer
    return pieces


def _letters(text: str, room: int) -> list[str]:
    """Text without a space is cut where the hash of the next few letters is lowest."""
    parts, start = [], 0
    while len(text) - start > room:
        places = range(start + room, start + room // 4, -1)
        end = min(places, key=lambda at: crc32(text[at : at + _LETTER_WINDOW].encode()))
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]
