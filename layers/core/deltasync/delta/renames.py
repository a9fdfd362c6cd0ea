"""Finds the sections whose heading and text changed at once. The log has them as one that went and one that came."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from deltasync.delta.word_diff import words

# The share of their pairs of neighbouring words that two versions of a section have in common.
_MIN_SHARE = 0.5
# A pair that more sections have tells little, and to count it would take quadratic time.
_MAX_OWNERS = 20

_WordPair = tuple[str, str]


def find_renames(removed: Sequence[str], added: Sequence[str]) -> dict[int, int]:
    """Returns, by the position of an added text, that of the removed text of which it is a version."""
    new_pairs = [set(pairwise(words(text))) for text in added]
    owners: defaultdict[_WordPair, list[int]] = defaultdict(list)
    for new_at, pairs in enumerate(new_pairs):
        for pair in pairs:
            owners[pair].append(new_at)

    candidates: list[tuple[float, int, int]] = []
    for old_at, text in enumerate(removed):
        pairs = set(pairwise(words(text)))
        telling = [owners[pair] for pair in pairs if len(owners[pair]) <= _MAX_OWNERS]
        for new_at, count in Counter(owner for each in telling for owner in each).items():
            share = 2 * count / (len(pairs) + len(new_pairs[new_at]))
            if share >= _MIN_SHARE:
                candidates.append((-share, old_at, new_at))

    renames: dict[int, int] = {}
    taken: set[int] = set()
    for _, old_at, new_at in sorted(candidates):
        if new_at not in renames and old_at not in taken:
            renames[new_at] = old_at
            taken.add(old_at)
    return renames
