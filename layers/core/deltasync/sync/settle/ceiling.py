"""The ceiling: the source's own changes are admitted first, by how long they have waited, and then the rereads.

The order does not depend on the order in which batches ran or were retried.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from deltasync.delta.pairing import linked
from deltasync.log.state import Place
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Plan
from deltasync.sync.settle.pages.decide import PageChange, PageDecision, PageDecisions, paired_again
from deltasync.sync.settle.records.decide import RecordSet
from deltasync.sync.settle.waiting import (
    MAX_WAITING,
    Turn,
    Waiting,
    in_turn,
    longest_waiting_first,
    merged,
    still_waiting,
)
from deltasync.sync.stage.reread import chunks_hash

PageGroup = list[PageChange]  # admitted whole, or not at all


@dataclass(frozen=True)
class Admission:
    """What the ceiling lets in. Amounts are in billed chunks, and leave rereads out unless they say so."""

    pages: PageDecisions
    record_sets: list[RecordSet]
    deferred_chunks: Counter[int]  # by source position: left for a later run
    billed: int
    needed: int  # to leave nothing behind
    refused: bool  # the run must commit nothing
    waiting: dict[int, Waiting] = field(default_factory=dict)  # by source position
    deferred_rereads: Counter[int] = field(default_factory=Counter)  # by source position
    deferred_reread_pages: dict[str, str] = field(default_factory=dict)  # a hash of their chunks

    @property
    def left_changes_behind(self) -> bool:
        return self.needed > self.billed


def admit(leased: LeasedRun, pages: PageDecisions, record_sets: list[RecordSet]) -> Admission:
    """Take whole pages, and single records, for as long as they fit."""
    real, rereads = split_off_rereads(pages)
    allowance = leased.budget.allowance
    needed = _cost(real) + sum(each.billed for each in record_sets)
    everything = Admission(
        pages.holding(set(), real), record_sets, Counter(), needed, needed, refused=False
    )
    if needed <= allowance:
        admission = everything
    elif allowance >= 0 and leased.settings.on_budget == "commit":
        admission = _admit_in_turn(leased, everything)
    else:
        return replace(everything, billed=0, refused=True)
    return _admit_rereads(admission, rereads, allowance)


def was_aborted_early(leased: LeasedRun, plan: Plan) -> bool:
    """Tell whether the plan step stopped a run that must commit all or nothing.

    What the run saw may fit after all, once a guard has held some of it. It is still only a part.
    """
    return plan.stopped == "budget" and leased.settings.on_budget == "abort"


def is_reread(decision: PageDecision) -> bool:
    return decision.accepted is not None and decision.accepted.reread


def split_off_rereads(pages: PageDecisions) -> tuple[list[PageChange], list[PageChange]]:
    """Return the real changes and the rereads. No move ties one kind to the other, so each can wait alone."""
    real = []
    rereads = []
    for url, change in pages.changes.items():
        if is_reread(pages.by_url[url]):
            rereads.append(change)
        else:
            real.append(change)
    if real and rereads:
        return paired_again(real), paired_again(rereads)
    return real, rereads


def _admit_in_turn(leased: LeasedRun, everything: Admission) -> Admission:
    """Cut the real changes down to those that fit."""
    pages = everything.pages
    allowance = leased.budget.allowance
    groups = list(_page_groups(list(pages.changes.values()), pages, allowance))
    page_turns = _page_turns(leased, groups, pages)
    record_turns = _record_turns(leased, everything.record_sets)

    room = allowance
    admitted = set()
    deferred = []
    for turn in longest_waiting_first(page_turns + record_turns):
        if turn.cost <= room:
            admitted.add(turn)
            room -= turn.cost
        else:
            deferred.append(turn)

    admitted_pages: list[PageChange] = []
    deferred_urls = set()
    deferred_chunks: Counter[int] = Counter()
    for turn in page_turns:
        if turn in admitted:
            admitted_pages += groups[turn.number]
            continue
        for source, diff in groups[turn.number]:
            deferred_urls.add(diff.url)
            deferred_chunks[source] += diff.billed

    numbers = defaultdict(set)
    for turn in admitted.intersection(record_turns):
        numbers[turn.source].add(turn.number)
    record_sets = []
    for record_set in everything.record_sets:
        position = record_set.source.position
        if record_set.billed:
            deferred_chunks[position] += record_set.billed - len(numbers[position])
        record_sets.append(replace(record_set, admitted=numbers[position]))

    return replace(
        everything,
        pages=pages.holding(deferred_urls, admitted_pages),
        record_sets=[_keeping_former_url(each, deferred_chunks) for each in record_sets],
        deferred_chunks=deferred_chunks,
        billed=allowance - room,
        waiting=still_waiting(deferred),
    )


def _page_turns(leased: LeasedRun, groups: list[PageGroup], pages: PageDecisions) -> list[Turn]:
    cursor = leased.run.base_cursor + 1
    by_source = defaultdict(list)
    for number, group in enumerate(groups):
        source, diff = group[0]
        places = [place for _, _, place in pages.by_url[diff.url].page.old_chunks]
        last_cursor = max((Place.parse(place).cursor for place in places), default=None)
        by_source[source].append(Turn(source, diff.url, number, _cost(group), last_cursor, cursor))
    known_sources = filter(None, map(leased.state.source, leased.positions))
    waiting = merged(known.waiting for known in known_sources)
    turns = []
    for own_turns in by_source.values():
        turns += in_turn(own_turns, waiting, len(own_turns))
    return turns


def _record_turns(leased: LeasedRun, record_sets: list[RecordSet]) -> list[Turn]:
    """Return the turns of as many records of each source as could be admitted or listed as waiting."""
    limit = leased.budget.allowance + MAX_WAITING
    turns = []
    for record_set in record_sets:
        known = record_set.source.known
        own_turns = _billed_records(record_set, leased.run.base_cursor + 1)
        turns += in_turn(own_turns, known.waiting if known else {}, limit)
    return turns


def _billed_records(record_set: RecordSet, cursor: int) -> Iterator[Turn]:
    for number, change in enumerate(record_set.candidates()):
        if change.cause is None and not record_set.is_free(change):
            last_cursor = Place.parse(change.old.place).cursor if change.old else None
            yield Turn(record_set.source.position, change.path, number, 1, last_cursor, cursor)


def _admit_rereads(admission: Admission, rereads: list[PageChange], allowance: int) -> Admission:
    """Add the rereads that fit in what the real changes have left. They need no turns, since none comes twice."""
    room = allowance - admission.billed
    deferred: Counter[int] = Counter()
    admitted_pages = list(admission.pages.changes.values())
    deferred_pages = {}
    for group in _page_groups(rereads, admission.pages, room):
        if _cost(group) <= room:
            admitted_pages += group
            room -= _cost(group)
            continue
        for source, diff in group:
            deferred_pages[diff.url] = chunks_hash(diff.after)
            deferred[source] += diff.billed

    record_sets = []
    for record_set in admission.record_sets:
        left_over = max(0, record_set.rereads - room)
        room -= record_set.rereads - left_over
        deferred[record_set.source.position] += left_over
        record_sets.append(replace(record_set, deferred_rereads=left_over))

    return replace(
        admission,
        pages=admission.pages.holding(deferred_pages.keys(), admitted_pages),
        record_sets=record_sets,
        deferred_rereads=deferred,
        deferred_reread_pages=deferred_pages,
    )


def _page_groups(
    changes: list[PageChange], pages: PageDecisions, allowance: int
) -> Iterator[PageGroup]:
    """Group changed pages so that both ends of a move go in together, or it would not be free.

    A group that could never fit is taken apart, so that repeated runs still catch up.
    """
    by_url = {change.diff.url: change for change in changes}
    for diffs in linked([change.diff for change in changes]):
        group = [by_url[diff.url] for diff in diffs]
        if len(group) > 1 and _cost(group) > allowance:
            yield from map(paired_again, _taken_apart(group, pages))
        else:
            yield group


def _taken_apart(group: PageGroup, pages: PageDecisions) -> list[PageGroup]:
    """A page that goes stays with the one that takes most of its text, or a rename would lose it meanwhile."""
    parts = {change.diff.url: [change] for change in group if pages.by_url[change.diff.url].owners}
    removed = [change for change in group if change.diff.url not in parts]
    for change in removed:
        heirs = Counter(chunk.partner.url for chunk in change.diff.leaving if chunk.partner)
        [(main_heir, _)] = heirs.most_common(1)
        parts[main_heir].append(change)
    return list(parts.values())


def _keeping_former_url(record_set: RecordSet, deferred_chunks: Counter[int]) -> RecordSet:
    """The records of a source's former URL stay until those of its new one are all in."""
    if record_set.observation is None and deferred_chunks[record_set.source.position]:
        return replace(record_set, removals=0)
    return record_set


def _cost(group: PageGroup) -> int:
    return sum(change.diff.billed for change in group)
