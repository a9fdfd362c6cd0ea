"""The order in which changes get their turn under a ceiling: what has waited longest goes first.

Each source's state lists the changes that the ceiling left behind, with the cursor at which it first did.
"""

from collections.abc import Iterable
from itertools import chain, zip_longest
from operator import attrgetter
from typing import NamedTuple

from deltasync.identity.ids import content_hash

MAX_WAITING = 1000  # for each source; the rest of its backlog moves up as these are admitted
TAG_CHARS = 10

Waiting = dict[str, int]  # the cursor of the commit that first left a change out, by its tag


class Turn(NamedTuple):
    """A change that asks to be admitted."""

    source: int
    subject: str  # a page's URL, or a record's section path
    number: int  # among the run's groups of pages, or among its source's changed records
    cost: int
    last_cursor: int | None  # at which its subject last changed; None for a new one
    since: int  # the cursor from which it has waited


def in_turn(turns: Iterable[Turn], waiting: Waiting, limit: int) -> list[Turn]:
    """Return the first `limit` changes of one source, in the order of their turns.

    Those that are not yet waiting come last. New and known subjects then alternate, and a known one that changed
    lately goes to the back, so that no kind of noise can keep another change out of the list.
    """
    waited = []
    new: list[Turn] = []
    known = []
    for turn in turns:
        since = waiting.get(_tag(turn)) if waiting else None
        if since is not None and not _had_its_turn(turn, since):
            waited.append(turn._replace(since=since))
        elif turn.last_cursor is not None:
            known.append(turn)
        elif len(new) < limit:
            new.append(turn)
        if len(known) > 2 * limit:  # A source can have millions.
            known = _least_recently_changed(known, limit)
    waited.sort(key=lambda turn: (turn.since, turn.last_cursor or 0))
    pairs = zip_longest(_least_recently_changed(known, limit), new)
    others = [turn for turn in chain.from_iterable(pairs) if turn]
    return (waited + others)[:limit]


def merged(lists: Iterable[Waiting]) -> Waiting:
    """Join the lists of several sources, so that a page keeps its place when another source takes it over."""
    joined: Waiting = {}
    for waiting in lists:
        for tag, since in waiting.items():
            joined[tag] = max(since, joined.get(tag, 0))
    return joined


def longest_waiting_first(turns: Iterable[Turn]) -> list[Turn]:
    """Merge the turns of several sources. Those that have waited equally long keep their order."""
    return sorted(turns, key=attrgetter("since", "source"))


def still_waiting(deferred: Iterable[Turn]) -> dict[int, Waiting]:
    """Return, by source position, the list that the state keeps of these changes."""
    by_source: dict[int, Waiting] = {}
    for turn in deferred:
        waiting = by_source.setdefault(turn.source, {})
        if len(waiting) < MAX_WAITING:
            waiting[_tag(turn)] = turn.since
    return by_source


def _had_its_turn(turn: Turn, since: int) -> bool:
    """Tell whether a place is out of date: a source that is down goes on listing what another has brought."""
    return turn.last_cursor is not None and turn.last_cursor >= since


def _least_recently_changed(turns: list[Turn], limit: int) -> list[Turn]:
    return sorted(turns, key=attrgetter("last_cursor"))[:limit]


def _tag(turn: Turn) -> str:
    return content_hash(turn.subject)[:TAG_CHARS]
