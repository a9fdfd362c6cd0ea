"""Joins a section's chunks into its text again, so that where it was cut does not show as a change."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from deltasync.delta.markdown_lines import read_lines

_SEAM_CHARS = 40  # how much text on each side of a cut is looked for in the other version
_SPACE = re.compile(r"\s*")
_PHRASE_END = re.compile(r"\n+|(?<=[.!?;]) |(?<=[。！？])")


def stitch(old: Sequence[str], new: Sequence[str]) -> tuple[str, str]:
    """Returns the old and the new text of a section, given the chunks of each in order.

    A cut loses the white space that stood there, and repeats a table's header or a listing's fences.
    The other version shows what stood there, unless it is cut or edited in the same place.
    """
    return _join(old, guide=_join(new, guide="")), _join(new, guide=_join(old, guide=""))


def in_order_of(chunks: Sequence[str], other: Sequence[str]) -> list[str]:
    """Sorts chunks by where the other version has their sentences and lines.

    A chunk of which it has none stays behind the one that it follows now.
    """
    places: dict[str, list[int]] = {}
    for place, phrase in enumerate(_PHRASE_END.split("\n".join(other))):
        places.setdefault(phrase, []).append(place)
    ranked: list[tuple[float, str]] = []
    rank = -1.0
    for chunk in chunks:
        found = [places.get(phrase, []) for phrase in _PHRASE_END.split(_unframed(chunk))]
        unique = [each[0] for each in found if len(each) == 1]
        if unique:
            rank = median(unique)
        ranked.append((rank, chunk))
    return [chunk for _, chunk in sorted(ranked, key=lambda pair: pair[0])]


def _unframed(chunk: str) -> str:
    return "\n".join(
        line.text for line in read_lines(chunk) if line.role in ("prose", "row", "code")
    )


def _join(chunks: Sequence[str], guide: str) -> str:
    parts = list(chunks[:1])
    for left, right in pairwise(chunks):
        space = _space_between(left, right, guide)
        closing, opening = _repeated_frame(left, right)
        if space is None and opening:
            parts[-1] = parts[-1].removesuffix(closing)
            rest = right.removeprefix(opening)
            space = _space_between(parts[-1], rest, guide)
            parts += ["\n" if space is None else space, rest]
        else:
            parts += ["\n\n" if space is None else space, right]
    return "".join(parts)


def _space_between(left: str, right: str, guide: str) -> str | None:
    """Returns the white space that `guide` has between the end of `left` and the start of `right`."""
    ending = left[-_SEAM_CHARS:].rstrip()
    start = right[:_SEAM_CHARS].lstrip()
    ending_at = guide.find(ending)
    if ending_at < 0:
        return None
    space = _SPACE.match(guide, ending_at + len(ending))
    if not space or not guide.startswith(start, space.end()):
        return None
    # Code keeps its indentation and trailing spaces, which must not be written twice.
    trailing = left[len(left.rstrip()) :]
    leading = right[: len(right) - len(right.lstrip())]
    return space[0].removeprefix(trailing).removesuffix(leading)


def _repeated_frame(left: str, right: str) -> tuple[str, str]:
    """Returns the end of `left` and the start of `right` that only a cut through a table or listing put there."""
    ending = read_lines(left)
    start = read_lines(right)
    if not ending or len(start) < 3:
        return "", ""
    last_head = next((line for line in ending[::-1] if line.role in ("header", "opening")), None)
    if start[0] != last_head:
        return "", ""
    if (ending[-1].role, start[2].role) == ("row", "row"):
        return "", f"{start[0].text}\n{start[1].text}\n"
    if ending[-1].role == "closing":
        return f"\n{ending[-1].text}", f"{start[0].text}\n"
    return "", ""
