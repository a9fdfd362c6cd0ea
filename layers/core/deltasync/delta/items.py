"""Pairs the items of two versions of an array, which have no identity but their content."""

from collections import Counter
from typing import Any, NamedTuple

from deltasync.delta.comparison import Comparison

# An item's other version is sought this far among those that differ, which keeps the time linear.
MAX_DISTANCE = 25

_Fields = frozenset[tuple[str, str]]  # each name, with its value as it is compared


class ItemPair(NamedTuple):
    """The indexes of an item's two versions. One that came or went has only one."""

    old: int | None
    new: int | None


def differing_items(
    before: list[Any], after: list[Any], path: str, comparison: Comparison
) -> list[ItemPair]:
    """Return the items that went, and then those that changed or came. A new place is no difference."""
    old_texts = [comparison.text([item], path) for item in before]
    new_texts = [comparison.text([item], path) for item in after]
    went = _without_equal(old_texts, new_texts)
    came = _without_equal(new_texts, old_texts)

    partners = _partners(
        [_fields(before[index], path, comparison) for index in went],
        [_fields(after[index], path, comparison) for index in came],
    )
    is_sole_object = len(before) == len(after) == 1 and type(before[0]) is type(after[0]) is dict
    if is_sole_object and came:
        partners = {0: 0}
    old_index = {came[new]: went[old] for new, old in partners.items()}
    changed = set(old_index.values())
    removed = [ItemPair(index, None) for index in went if index not in changed]
    return removed + [ItemPair(old_index.get(index), index) for index in came]


def _without_equal(texts: list[str], others: list[str]) -> list[int]:
    """Return the indexes of the texts that are left once each of the others has cancelled an equal one."""
    available = Counter(others)
    left = []
    for index, text in enumerate(texts):
        if available[text]:
            available[text] -= 1
        elif text != "null":  # an empty XML element
            left.append(index)
    return left


def _fields(item: Any, path: str, comparison: Comparison) -> _Fields:
    if not isinstance(item, dict):
        return frozenset()
    return frozenset(
        (name, comparison.text(value, f"{path}.{name}")) for name, value in item.items()
    )


def _partners(went: list[_Fields], came: list[_Fields]) -> dict[int, int]:
    """Map objects that came to those that went, the most alike first, if half of the smaller one is kept."""
    matches = []
    for new, new_fields in enumerate(came):
        for old in range(max(0, new - MAX_DISTANCE), min(len(went), new + MAX_DISTANCE + 1)):
            shared = len(new_fields & went[old])
            if shared and 2 * shared >= min(len(new_fields), len(went[old])):
                matches.append((-shared, abs(new - old), new, old))
    partners: dict[int, int] = {}
    taken = set()
    for _, _, new, old in sorted(matches):
        if new not in partners and old not in taken:
            partners[new] = old
            taken.add(old)
    return partners
