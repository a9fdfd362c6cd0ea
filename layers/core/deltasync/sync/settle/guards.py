"""The guards against reading an outage as a change."""

from collections import defaultdict
from collections.abc import Iterable

from deltasync.model.request import Request
from deltasync.sync.settle.ledger import Account

_MEND = "Check the source, and if it is right, sync with `force`"


def removals_held(request: Request, account: Account, going: int, had: int, noun: str) -> bool:
    """Judge the removal of `going` of the `had` pages or records, and report a hold under the account."""
    if not going or request.force or request.op == "forget":
        return False
    guards = request.guards
    if account.empty:
        account.hold(
            "empty",
            going,
            f"it came back empty, so the removal of {going:,} {noun} is held. {_MEND}",
        )
        return True
    if account.switched:
        change = f"its pages are now found {account.switched}"
        account.hold(
            "removals",
            going,
            f"{change}, so the removal of the {going:,} that this misses is held. {_MEND}",
        )
        return True
    if going >= guards.min_removals and going > had * guards.removal_share:
        account.hold(
            "removals",
            going,
            f"{going:,} of {had:,} {noun} would go, so their removal is held. {_MEND}",
        )
        return True
    return False


def identical_pages(request: Request, pages: Iterable[tuple[str, str, frozenset[str]]]) -> set[str]:
    """The URLs to hold, of changed pages given as (URL, likeness now, content hashes before)."""
    groups = defaultdict(list)
    for url, likeness, before in () if request.force else pages:
        groups[likeness].append((url, before))
    alike = (
        g
        for g in groups.values()
        if len({before for _, before in g if before}) >= request.guards.min_identical
    )
    return {url for group in alike for url, _ in group}


def hold_identical(account: Account, count: int) -> None:
    message = f"{count:,} of its pages became identical to others, like an error or maintenance page. {_MEND}"
    account.hold("identical", count, message)
    account.complete = account.empty = False  # such a page has lost its links too
