"""The ceiling: changes are admitted in a fixed order, whatever order the batches ran or were retried in."""

from collections.abc import Iterator
from typing import NamedTuple

from deltasync.sync.settle.evidence import Page
from deltasync.sync.settle.ledger import Ledger
from deltasync.sync.settle.pages import Pages
from deltasync.sync.settle.records import RecordSet


class Admission(NamedTuple):
    billed: int
    needed: int  # to leave nothing behind


def admit(ledger: Ledger, pages: Pages, sets: list[RecordSet]) -> Admission:
    """Take whole pages, and single records, for as long as they fit: by source, then by URL or place in the file."""
    left = allowance = max(0, ledger.job.budget.allowance)
    needed = pages.billed() + sum(
        one.fresh for one in sets
    )  # before a group is taken apart and loses its moves
    for unit in _in_order(pages, sets, allowance):
        if isinstance(unit, RecordSet):
            cost, unit.admitted = unit.fresh, min(unit.fresh, left)
            unit.account.behind += cost - unit.admitted
            left -= unit.admitted
        elif (cost := sum(page.diff.billed for page in unit if page.diff)) <= left:
            left -= cost
        else:
            for page in unit:
                page.held = True
                pages.account(page).behind += page.diff.billed if page.diff else 0
    return Admission(allowance - left, needed)


def _in_order(
    pages: Pages, sets: list[RecordSet], allowance: int
) -> Iterator[RecordSet | list[Page]]:
    units: list[tuple[int, RecordSet | list[Page]]] = [(one.account.position, one) for one in sets]
    units += [(pages.account(group[0]).position, group) for group in pages.groups(allowance)]
    return (unit for _, unit in sorted(units, key=lambda unit: unit[0]))
