"""Joins a section's chunks into its text again, so that where it was cut does not show as a change."""

import re
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from deltasync.delta.markdown_lines import into_blocks, read_lines

_SEAM_CHARS = 40  # how much text on each side of a cut is looked for in the other version
_SEARCH_CHARS = 50_000  # and how far from the same place, which keeps the time linear
_PHRASE_END = re.compile(r"\n+|(?<=[.!?;]) |(?<=[。！？])")


class _Frame(NamedTuple):
    """What a cut through a table or listing adds to the chunk before it, and to the one after it."""

    closing: str
    opening: str


def stitch(old: Sequence[str], new: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns the old and the new chunks of a section, each changed so that they add up to its text.

    A cut loses the white space that stood there, and repeats a table's header or a listing's fences.
    The other version shows what stood there, unless it is cut in the same place.
    """
    old_chunks = [_without_inner_frames(*pair) for pair in _with_nearby(old, "\n\n".join(new))]
    new_chunks = [_without_inner_frames(*pair) for pair in _with_nearby(new, "\n\n".join(old))]
    old_guide = "".join(_uncut(old_chunks, guide=""))
    new_guide = "".join(_uncut(new_chunks, guide=""))
    return _uncut(old_chunks, new_guide), _uncut(new_chunks, old_guide)


def in_order_of(chunks: Sequence[str], other: Sequence[str]) -> list[int]:
    """Returns the chunks' positions, sorted by where the other version has their sentences and lines.

    A chunk of which it has none stays behind the one that it follows now.
    """
    places: dict[str, list[int]] = {}
    for place, phrase in enumerate(_PHRASE_END.split("\n".join(other))):
        places.setdefault(phrase, []).append(place)
    ranks: list[float] = []
    rank = -1.0
    for chunk in chunks:
        found = [places.get(phrase, []) for phrase in _PHRASE_END.split(_unframed(chunk))]
        unique = [each[0] for each in found if len(each) == 1]
        if unique:
            rank = median(unique)
        ranks.append(rank)
    return sorted(range(len(chunks)), key=ranks.__getitem__)


def _unframed(chunk: str) -> str:
    lines = read_lines(chunk)
    return "\n".join(line.text for line in lines if line.role in ("prose", "row", "code"))


def _with_nearby(chunks: Sequence[str], guide: str) -> Iterator[tuple[str, str]]:
    """Yields each chunk with the part of the guide that lies around the same place."""
    total_chars = sum(map(len, chunks))
    done_chars = 0
    for chunk in chunks:
        start = len(guide) * done_chars // total_chars
        yield chunk, guide[max(start - _SEARCH_CHARS, 0) : start + len(chunk) + _SEARCH_CHARS]
        done_chars += len(chunk)


def _uncut(chunks: Sequence[str], guide: str) -> list[str]:
    parts: list[str] = []
    left = ""
    for right, nearby in _with_nearby(chunks, guide):
        frame = _repeated_frame(left, right)
        if not parts:
            parts.append(right)
        elif frame and not _has_two_blocks(nearby, left, right, frame):
            parts[-1] = parts[-1].removesuffix(frame.closing)
            rest = right.removeprefix(frame.opening)
            parts.append(_space_inside(parts[-1], rest, frame, nearby) + rest)
        else:
            parts.append(_space_between(left, right, nearby) + right)
        left = right
    return parts


def _without_inner_frames(chunk: str, guide: str) -> str:
    """Joins two parts of a long table or listing that share a chunk, where the guide has them as one."""
    blocks = ["\n".join(line.text for line in block) for block in into_blocks(read_lines(chunk))]
    pieces = blocks[:1]
    for at in range(1, len(blocks)):
        right = blocks[at]
        left = blocks[at - 2] if at >= 2 else ""
        frame = _repeated_frame(left, right)
        if frame and _has_one_block(guide, left, right, frame):
            pieces.pop()  # the blank line
            ending = pieces.pop().removesuffix(frame.closing)
            rest = right.removeprefix(frame.opening)
            pieces.append(ending + _space_inside(ending, rest, frame, guide) + rest)
        else:
            pieces.append(right)
    return "\n".join(pieces)


def _repeated_frame(left: str, right: str) -> _Frame | None:
    """Returns the frame of a table or listing that ends `left`, if `right` starts with the same."""
    ending = read_lines(left)
    start = read_lines(right)
    if not ending or len(start) < 3:
        return None
    last_block = into_blocks(ending)[-1]
    if start[0] != last_block[0]:
        return None
    if start[0].role == "header":
        return _Frame("", f"{start[0].text}\n{start[1].text}\n")
    if ending[-1].role == "closing":
        return _Frame(f"\n{ending[-1].text}", f"{start[0].text}\n")
    return None


def _has_two_blocks(guide: str, left: str, right: str, frame: _Frame) -> bool:
    """Whether the guide shows that a table or listing does end here, and that a like one follows."""
    ending = left[-_SEAM_CHARS - len(frame.closing) :]
    start = right[: len(frame.opening) + _SEAM_CHARS]
    ends_here = f"{ending}\n\n{frame.opening}" in guide
    starts_here = bool(frame.closing) and f"{frame.closing}\n\n{start}" in guide
    return ends_here or starts_here


def _has_one_block(guide: str, left: str, right: str, frame: _Frame) -> bool:
    """Whether the guide shows that a table or listing goes on after `left`, or began before `right`."""
    ending = left.removesuffix(frame.closing)[-_SEAM_CHARS:]
    start = right.removeprefix(frame.opening).removesuffix(frame.closing)[:_SEAM_CHARS]
    goes_on = ending in guide and f"{ending}{frame.closing}\n\n" not in f"{guide}\n\n"
    began = start in guide and f"{frame.opening}{start}" not in guide
    return (goes_on or began) and not _has_two_blocks(guide, left, right, frame)


def _space_inside(left: str, right: str, frame: _Frame, guide: str) -> str:
    """Returns the white space at a cut through a table or listing."""
    is_table = not frame.closing
    if is_table and left.endswith("|") and right.startswith("|"):
        return "\n"
    ending = re.escape(left[-_SEAM_CHARS:])
    start = re.escape(right[:_SEAM_CHARS])
    if is_table:
        return _first_found(guide, [f"{ending}( ?){start}"], default=" ")
    # Code keeps its indentation, so that only line breaks or one space are lost.
    patterns = [rf"{ending}(\n+| ?){start}", rf"{ending}(\n+)"]
    return _first_found(guide, patterns, default="\n")


def _space_between(left: str, right: str, guide: str) -> str:
    """Returns the white space at a cut between blocks, or through a paragraph."""
    is_prose = read_lines(left)[-1].role == read_lines(right)[0].role == "prose"
    if not is_prose or not guide:
        return _space_before(right, guide, at_least="\n\n") or "\n\n"
    ending = re.escape(left[-_SEAM_CHARS:])
    start = re.escape(right[:_SEAM_CHARS])
    exact = re.search(rf"{ending}(\s*){start}", guide)
    if exact:
        return exact[1]
    # One side of the cut was edited, so the other has to do. A line break is the safer guess.
    patterns = [rf"{ending}(\n+)", rf"{ending}( ?)\S", rf"\S( ?){start}"]
    space = _space_before(right, guide, at_least="\n")
    return space or _first_found(guide, patterns, default="\n\n")


def _space_before(chunk: str, guide: str, at_least: str) -> str | None:
    """Returns the line breaks and the indentation that the guide has before the start of a chunk."""
    before, found, _ = guide.partition(chunk[:_SEAM_CHARS])
    space = before[len(before.rstrip()) :]
    return space if found and space.startswith(at_least) else None


def _first_found(guide: str, patterns: list[str], default: str) -> str:
    for pattern in patterns:
        match = re.search(pattern, guide)
        if match:
            return match[1]
    return default
