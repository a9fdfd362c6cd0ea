"""Finds what two sequences have in common. Every level of a diff uses it: blocks, lines, cells and words."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")

# The table of one comparison has a bit for each pair of items. Larger ones are split in two.
MAX_TABLE_BITS = 100_000_000


class Match(NamedTuple):
    """Items that are equal: where they start in each sequence, and how many there are."""

    old: int
    new: int
    size: int = 1


def matching_pairs(
    old: Sequence[Hashable | None], new: Sequence[Hashable | None]
) -> list[tuple[int, int]]:
    """Returns the positions of a longest common subsequence, in order. None matches nothing."""
    old_positions = [position for position, item in enumerate(old) if item is not None]
    new_positions = [position for position, item in enumerate(new) if item is not None]
    old_items = [old[position] for position in old_positions]
    new_items = [new[position] for position in new_positions]
    matches = _joined(_matches(old_items, new_items), old_items, new_items)
    return [
        (old_positions[match.old + step], new_positions[match.new + step])
        for match in matches
        for step in range(match.size)
    ]


def split_at(
    old: Sequence[T], new: Sequence[T], pairs: Sequence[tuple[int, int]]
) -> Iterator[tuple[Sequence[T], Sequence[T]]]:
    """Yields both sides of each pair, and of each stretch between two pairs that is not empty."""
    old_done = 0
    new_done = 0
    for old_at, new_at in pairs:
        if old_at > old_done or new_at > new_done:
            yield old[old_done:old_at], new[new_done:new_at]
        old_done = old_at + 1
        new_done = new_at + 1
        yield old[old_at:old_done], new[new_at:new_done]
    if old_done < len(old) or new_done < len(new):
        yield old[old_done:], new[new_done:]


def common_ends(old: Sequence[T], new: Sequence[T]) -> tuple[int, int]:
    """Returns how many items are equal at the start, and how many of the rest at the end."""
    shortest = min(len(old), len(new))
    start = 0
    while start < shortest and old[start] == new[start]:
        start += 1
    end = 0
    while start + end < shortest and old[-1 - end] == new[-1 - end]:
        end += 1
    return start, end


def _matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Match]:
    start, end = common_ends(old, new)
    old_rest = old[start : len(old) - end]
    new_rest = new[start : len(new) - end]
    if set(old_rest).isdisjoint(new_rest):
        inner = []
    elif len(old_rest) * len(new_rest) <= MAX_TABLE_BITS:
        inner = _longest_common(old_rest, new_rest)
    else:
        old_cut, new_cut = _middle(old_rest, new_rest)
        inner = _matches(old_rest[:old_cut], new_rest[:new_cut])
        inner += _shifted(_matches(old_rest[old_cut:], new_rest[new_cut:]), old_cut, new_cut)
    last = Match(len(old) - end, len(new) - end, end)
    return [Match(0, 0, start), *_shifted(inner, start, start), last]


def _shifted(matches: list[Match], old_by: int, new_by: int) -> list[Match]:
    return [Match(match.old + old_by, match.new + new_by, match.size) for match in matches]


def _longest_common(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Match]:
    """Returns a longest common subsequence, by the bit-parallel method of Allison and Dix.

    Bit j of `rows[i]` is clear where `new[j]` lengthens what `new[:j]` shares with `old[:i]`.
    """
    if len(new) > len(old):
        # Each step handles a whole row, so that long rows would take quadratic time.
        return [Match(match.new, match.old) for match in _longest_common(new, old)]
    wanted = set(old)
    places: defaultdict[Hashable, int] = defaultdict(int)
    for position, item in enumerate(new):
        if item in wanted:
            places[item] |= 1 << position
    all_set = (1 << len(new)) - 1
    rows = [all_set]
    for item in old:
        hits = rows[-1] & places[item]
        rows.append(((rows[-1] + hits) | (rows[-1] - hits)) & all_set)

    matches: list[Match] = []
    old_left = len(old)
    new_left = len(new)
    while old_left and new_left:
        if old[old_left - 1] == new[new_left - 1]:
            old_left -= 1
            new_left -= 1
            matches.append(Match(old_left, new_left))
        elif rows[old_left] >> (new_left - 1) & 1:
            new_left -= 1
        else:
            old_left -= 1
    return matches[::-1]


def _middle(old: Sequence[Hashable], new: Sequence[Hashable]) -> tuple[int, int]:
    """Returns where to split two long sequences: at an item that each has once, or else in half."""
    old_counts = Counter(old)
    new_counts = Counter(new)
    unique = {item for item, count in old_counts.items() if count == 1 == new_counts[item]}
    in_old_order = [item for item in old if item in unique]
    new_ranks = {item: rank for rank, item in enumerate(item for item in new if item in unique)}
    # The first and last quarters are left out, so that each split makes progress.
    ranks = range(len(unique) // 4 + 1, len(unique) * 3 // 4)
    if not ranks:
        return len(old) // 2, len(new) // 2
    # An item that has moved would part the others from their matches.
    least_moved = min(ranks, key=lambda rank: abs(new_ranks[in_old_order[rank]] - rank))
    item = in_old_order[least_moved]
    return old.index(item), new.index(item)


def _joined(matches: list[Match], old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Match]:
    """Moves each run of matches up to the one before it where it fits there too, so that edits stay whole."""
    runs = [Match(0, 0, 0)]
    for run in _runs(matches):
        last = runs[-1]
        old_end = last.old + last.size
        new_end = last.new + last.size
        if old[old_end : old_end + run.size] == new[new_end : new_end + run.size]:
            runs[-1] = last._replace(size=last.size + run.size)
        else:
            runs.append(run)
    return runs


def _runs(matches: list[Match]) -> Iterator[Match]:
    """Merges the matches that follow each other on both sides."""
    run = Match(0, 0, 0)
    for match in matches:
        if (match.old, match.new) == (run.old + run.size, run.new + run.size):
            run = Match(run.old, run.new, run.size + match.size)
        else:
            yield run
            run = match
    yield run
