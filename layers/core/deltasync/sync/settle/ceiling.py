"""The ceiling: changes are admitted in a fixed order, whatever order the batches ran or were retried in."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from deltasync.delta.pairing import linked
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.settle.pages.decide import PageChange, PageDecisions, paired_again
from deltasync.sync.settle.records.decide import RecordSet

PageGroup = list[PageChange]  # admitted whole, or not at all


@dataclass(frozen=True)
class Admission:
    """What the ceiling lets in. Amounts are in billed chunks."""

    pages: PageDecisions
    record_sets: list[RecordSet]
    deferred_chunks: Counter[int]  # by source position: left for a later run
    billed: int
    needed: int  # to leave nothing behind
    refused: bool  # the run must commit nothing

    @property
    def left_changes_behind(self) -> bool:
        return self.needed > self.billed


def admit(leased: LeasedRun, pages: PageDecisions, record_sets: list[RecordSet]) -> Admission:
    """Take whole pages, and single records, for as long as they fit: by source, then by URL or place in the file."""
    allowance = max(0, leased.budget.allowance)
    in_steps = leased.settings.on_budget == "commit"
    units: list[RecordSet | PageGroup] = [*record_sets, *_page_groups(pages, allowance, in_steps)]

    room = allowance
    admitted_sets = []
    admitted_pages: list[PageChange] = []
    deferred_urls = set()
    deferred_chunks: Counter[int] = Counter()
    for unit in sorted(units, key=_source_of):
        if isinstance(unit, RecordSet):
            admitted = min(unit.billed, room)
            admitted_sets.append(replace(unit, admitted=admitted))
            deferred_chunks[unit.source.position] += unit.billed - admitted
            room -= admitted
        elif _cost(unit) <= room:
            admitted_pages += unit
            room -= _cost(unit)
        else:
            for source, diff in unit:
                deferred_urls.add(diff.url)
                deferred_chunks[source] += diff.billed

    billed = allowance - room
    needed = _cost(list(pages.changes.values())) + sum(each.billed for each in record_sets)
    base_cost_fits = leased.budget.allowance >= 0
    return Admission(
        pages=pages.holding(deferred_urls, admitted_pages),
        record_sets=[_keeping_former_url(each, deferred_chunks) for each in admitted_sets],
        deferred_chunks=deferred_chunks,
        billed=billed,
        needed=needed,
        refused=not base_cost_fits or (needed > billed and not in_steps),
    )


def _page_groups(pages: PageDecisions, allowance: int, in_steps: bool) -> Iterator[PageGroup]:
    """Group the changed pages so that both ends of a move go in together, or it would not be free.

    A group that could never fit is taken apart, so that repeated runs still catch up.
    """
    for diffs in linked([change.diff for change in pages.changes.values()]):
        group = [pages.changes[diff.url] for diff in diffs]
        if in_steps and len(group) > 1 and _cost(group) > allowance:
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


def _source_of(unit: RecordSet | PageGroup) -> int:
    return unit.source.position if isinstance(unit, RecordSet) else unit[0].source
