"""Compares the chunks that left a section with those that arrived in it."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from deltasync.delta.stitching import in_order_of, stitch
from deltasync.delta.text_diff import DiffLine, text_diff
from deltasync.model.row import Row


def diff_chunks(old: Sequence[Row], new: Sequence[Row]) -> list[DiffLine]:
    """Returns the diff of two versions, given the rows on which their chunks arrived. `new` is in order."""
    old = [row for row in old if row.text]
    new_texts = [row.text for row in new if row.text]
    old = _in_page_order(old, new_texts)
    old_parts, new_parts = stitch([row.text or "" for row in old], new_texts)
    lines = text_diff("".join(old_parts), "".join(new_parts))
    if not old or not new_texts:
        return lines
    old_cuts = _cuts(old_parts)
    closed = {cut for cut, rows in zip(old_cuts[1:], pairwise(old), strict=False) if _touch(*rows)}
    return _with_gaps(lines, set(old_cuts) - closed, set(_cuts(new_parts)))


def _in_page_order(old: Sequence[Row], new_texts: list[str]) -> list[Row]:
    # The log has a page's order only among the chunks that arrived together.
    arrived_together = len({row.cursor for row in old}) == 1
    if arrived_together:
        return sorted(old, key=lambda row: row.seq)
    return [old[at] for at in in_order_of([row.text or "" for row in old], new_texts)]


def _touch(left: Row, right: Row) -> bool:
    """Whether one chunk arrived straight after the other, as neighbours on a new page do."""
    return (left.cursor, left.seq + 1) == (right.cursor, right.seq)


def _cuts(parts: list[str]) -> list[int]:
    """Returns where each part starts, and where the last ends, counted as `_size` does."""
    return [0, *accumulate(map(_size, parts))]


def _size(text: str) -> int:
    """Counts characters without white space, of which a cut has no fixed amount."""
    return sum(map(len, text.split()))


def _with_gaps(lines: list[DiffLine], old_cuts: set[int], new_cuts: set[int]) -> list[DiffLine]:
    """Flags each line before which both versions are cut, since an unchanged chunk may stand there."""
    flagged = []
    old_at = 0
    new_at = 0
    last_kind = "same"
    for line in lines:
        old_size = sum(_size(span.text) for span in line.spans if span.kind != "added")
        new_size = sum(_size(span.text) for span in line.spans if span.kind != "removed")
        is_at_cut = old_at in old_cuts and new_at in new_cuts
        is_inner_text = old_at + new_at > 0 and old_size + new_size > 0
        # The chunks of one long insertion or deletion have nothing between them.
        continues_change = line.kind == last_kind and line.kind in ("added", "removed")
        follows_gap = is_at_cut and is_inner_text and not continues_change
        flagged.append(line._replace(follows_gap=follows_gap))
        if old_size + new_size:
            last_kind = line.kind
        old_at += old_size
        new_at += new_size
    return flagged
