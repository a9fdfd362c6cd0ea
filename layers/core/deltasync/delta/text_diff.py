"""Compares two Markdown texts: blocks first, then rows or lines, then cells and words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from deltasync.delta.markdown_lines import (
    CELL_START,
    TABLE_ROLES,
    Line,
    Role,
    into_blocks,
    read_lines,
)
from deltasync.delta.matching import common_ends, matching_pairs, split_at
from deltasync.delta.word_diff import Span, SpanKind, merged, word_diff, words

# Two lines are versions of each other if they share this much of the words of the shorter.
_MIN_SHARE = 0.5
# So are two paragraphs that share this many words in a row, however much else they have.
_MIN_PASSAGE_WORDS = 4


class DiffLine(NamedTuple):
    """A line of a diff. Prose that was split, joined or wrapped anew is one such line, with breaks inside."""

    role: Role
    kind: Literal["same", "removed", "added", "edited"]
    spans: list[Span]
    follows_gap: bool = False  # whether unchanged text may have been left out before it


class _Link(NamedTuple):
    """Old and new lines that are versions of each other."""

    old: range
    new: range


def text_diff(before: str, after: str) -> list[DiffLine]:
    """Returns every line of two texts, with what was removed and added.

    Without what was added, the lines spell `before`. Without what was removed, they spell `after`.
    """
    old = into_blocks(read_lines(before))
    new = into_blocks(read_lines(after))
    pairs = matching_pairs(_block_keys(old), _block_keys(new))
    lines: list[DiffLine] = []
    for old_blocks, new_blocks in split_at(old, new, pairs):
        old_lines = [line for block in old_blocks for line in block]
        new_lines = [line for block in new_blocks for line in block]
        lines += _diff_lines(old_lines, new_lines)
    return lines


def _block_keys(blocks: list[tuple[Line, ...]]) -> list[tuple[Line, ...] | None]:
    return [None if block[0].role == "blank" else block for block in blocks]


def _has_content(line: Line) -> bool:
    """Whether a line says anything. Blank lines, rules and fences are alike everywhere."""
    return line.role in ("prose", "header", "row", "code") and bool(line.text.strip())


def _diff_lines(old: Sequence[Line], new: Sequence[Line]) -> Iterator[DiffLine]:
    old_keys = [line if _has_content(line) else None for line in old]
    new_keys = [line if _has_content(line) else None for line in new]
    for old_lines, new_lines in split_at(old, new, matching_pairs(old_keys, new_keys)):
        if old_lines == new_lines:
            yield from _whole("same", old_lines)
        else:
            yield from _diff_changed(old_lines, new_lines)


def _diff_changed(old: Sequence[Line], new: Sequence[Line]) -> Iterator[DiffLine]:
    """Compares lines of which none is unchanged, each with the one that it resembles."""
    old_done = 0
    new_done = 0
    for link in _links(old, new):
        yield from _diff_unlike(old[old_done : link.old.start], new[new_done : link.new.start])
        old_done = link.old.stop
        new_done = link.new.stop
        before = "\n".join(old[position].text for position in link.old)
        after = "\n".join(new[position].text for position in link.new)
        yield _edited(new[link.new.start].role, before, after)
    yield from _diff_unlike(old[old_done:], new[new_done:])


def _links(old: Sequence[Line], new: Sequence[Line]) -> list[_Link]:
    """Finds the lines that resemble each other, by where the words that both sides share lie."""
    if not old or not new:
        return []
    old_words, old_owners = _words(old)
    new_words, new_owners = _words(new)
    old_sizes = Counter(old_owners)
    new_sizes = Counter(new_owners)
    pairs = matching_pairs(old_words, new_words)
    shared = Counter((old_owners[old_at], new_owners[new_at]) for old_at, new_at in pairs)
    passages = _shared_passages(pairs, old_owners, new_owners)

    links: list[_Link] = []
    last_count = 0
    for (old_at, new_at), count in shared.items():
        shares_most = count >= _MIN_SHARE * min(old_sizes[old_at], new_sizes[new_at])
        shares_passage = new[new_at].role == "prose" and (old_at, new_at) in passages
        if not shares_most and not shares_passage:
            continue
        link = _Link(range(old_at, old_at + 1), range(new_at, new_at + 1))
        is_taken = bool(links) and (old_at in links[-1].old or new_at in links[-1].new)
        if not is_taken:
            links.append(link)
        elif _continues_prose(links[-1], link, old, new):
            last = links[-1]
            links[-1] = _Link(range(last.old.start, old_at + 1), range(last.new.start, new_at + 1))
        elif count > last_count:
            links[-1] = link
        else:
            continue
        last_count = count
    return links


def _shared_passages(
    pairs: list[tuple[int, int]], old_owners: list[int], new_owners: list[int]
) -> set[tuple[int, int]]:
    """Returns the old and new lines that have `_MIN_PASSAGE_WORDS` matched words in a row."""
    # Along an unbroken run, a word's position minus its rank among the pairs is constant.
    runs = Counter(
        (old_owners[old_at], new_owners[new_at], old_at - rank, new_at - rank)
        for rank, (old_at, new_at) in enumerate(pairs)
    )
    return {run[:2] for run, size in runs.items() if size >= _MIN_PASSAGE_WORDS}


def _continues_prose(last: _Link, link: _Link, old: Sequence[Line], new: Sequence[Line]) -> bool:
    """Whether two links that share a line are one passage that was split or joined.

    The prose between them then came or went in the middle of that passage.
    """
    between = [*old[last.old.stop : link.old.start], *new[last.new.stop : link.new.start]]
    is_all_prose = all(line.role in ("prose", "blank") for line in between)
    return new[link.new.start].role == "prose" and is_all_prose


def _words(lines: Sequence[Line]) -> tuple[list[tuple[Role, str]], list[int]]:
    """Returns the lines' words, each with its line's role, and the position of each word's line."""
    keys: list[tuple[Role, str]] = []
    owners: list[int] = []
    for position, line in enumerate(lines):
        found = [(line.role, word) for word in words(line.text)]
        keys += found
        owners += [position] * len(found)
    return keys, owners


def _diff_unlike(old: Sequence[Line], new: Sequence[Line]) -> Iterator[DiffLine]:
    """Compares lines that resemble none. They are edits only if each has its like in the same place."""
    start, end = common_ends(old, new)
    removed = old[start : len(old) - end]
    added = new[start : len(new) - end]
    yield from _whole("same", old[:start])
    if [line.role for line in removed] == [line.role for line in added]:
        for before, after in zip(removed, added, strict=True):
            yield _edited(after.role, before.text, after.text)
    else:
        yield from _whole("removed", removed)
        yield from _whole("added", added)
    yield from _whole("same", old[len(old) - end :])


def _whole(kind: SpanKind, lines: Sequence[Line]) -> Iterator[DiffLine]:
    return (DiffLine(line.role, kind, [Span(kind, line.text)]) for line in lines)


def _edited(role: Role, before: str, after: str) -> DiffLine:
    if before == after:
        return DiffLine(role, "same", [Span("same", after)])
    spans = _diff_cells(before, after) if role in TABLE_ROLES else word_diff(before, after)
    return DiffLine(role, "edited", spans)


def _diff_cells(before: str, after: str) -> list[Span]:
    """Compares two rows of a table, so that no edit runs from one cell into the next."""
    old = CELL_START.split(before)
    new = CELL_START.split(after)
    pairs = [] if len(old) == len(new) else matching_pairs(old, new)
    spans: list[Span] = []
    for old_cells, new_cells in split_at(old, new, pairs):
        for old_cell, new_cell in zip(old_cells, new_cells, strict=False):
            spans += word_diff(old_cell, new_cell)
        spans.append(Span("removed", "".join(old_cells[len(new_cells) :])))
        spans.append(Span("added", "".join(new_cells[len(old_cells) :])))
    return merged(spans)
