"""Deciding what becomes of each page."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from deltasync.delta.pairing import Diff, linked, pair
from deltasync.identity.urls import host_of
from deltasync.sync.messages import Observation
from deltasync.sync.readings import Readings
from deltasync.sync.settle import guards
from deltasync.sync.settle.evidence import Page, gather
from deltasync.sync.settle.ledger import Account, Ledger


class Pages:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._request, self._readings = (
            ledger,
            ledger.job.request,
            Readings(ledger.job),
        )
        self.all = gather(ledger)
        self._hold_identical()
        for page in self.all.values():
            self._decide(page)
        pair(self._diffs())
        if self._hold_removals():
            pair(self._diffs())

    def groups(self, allowance: int) -> Iterator[list[Page]]:
        """Changed pages in groups that are admitted whole: both ends of a move go in together, or it is not free.

        A group that could never fit is taken apart, so that repeated runs still catch up.
        """
        for group in linked(self._diffs()):
            if (
                self._request.on_budget == "commit"
                and len(group) > 1
                and sum(d.billed for d in group) > allowance
            ):
                for part in self._taken_apart(group):
                    pair(part)
                    yield [self.all[diff.url] for diff in part]
            else:
                yield [self.all[diff.url] for diff in group]

    def account(self, page: Page) -> Account:
        """The source of this run that answers for a page's change."""
        if page.chosen:
            return self._ledger.accounts[page.chosen.source]
        known = (
            self._ledger.by_name[name] for name in page.old_owners if name in self._ledger.by_name
        )
        return next(known, None) or self._ledger.accounts[min(page.gone)]

    def billed(self) -> int:
        return sum(page.diff.billed for page in self.all.values() if page.diff)

    def _taken_apart(self, group: list[Diff]) -> list[list[Diff]]:
        """A page that goes stays with the one that takes most of its text, or a rename would lose it meanwhile."""
        parts = {diff.url: [diff] for diff in group if self.all[diff.url].owners}
        for diff in (diff for diff in group if diff.url not in parts):
            heirs = Counter(piece.partner.url for piece in diff.leaving if piece.partner)
            parts[heirs.most_common(1)[0][0]].append(diff)
        return list(parts.values())

    def _diffs(self) -> list[Diff]:
        changed = [page for page in self.all.values() if page.diff]
        changed.sort(key=lambda page: (self.account(page).position, page.url))
        return [page.diff for page in changed if page.diff]

    def _hold_identical(self) -> None:
        changed = (
            (
                page.url,
                seen.likeness,
                frozenset(chunk[1] for chunk in page.old.chunks) if page.old else frozenset(),
            )
            for page in self.all.values()
            for seen in page.sightings[:1]
            if seen.likeness
        )
        counts: Counter[int] = Counter()
        for url in guards.identical_pages(self._request, changed):
            self.all[url].held = True
            counts.update(self.all[url].listers)
        for position, count in sorted(counts.items()):
            guards.hold_identical(self._ledger.accounts[position], count)

    def _decide(self, page: Page) -> None:
        if page.held:
            page.owners = page.old_owners
            return
        page.owners = [] if page.gone and not page.sightings else self._owners(page)
        page.chosen = self._choose(page) if page.owners else None
        before = page.old.chunks if page.old else []
        if not page.owners:
            page.diff = Diff(page.url, before, [])
        elif page.chosen and page.chosen.chunks is not None:
            page.diff = Diff(page.url, before, page.chosen.chunks)

    def _owners(self, page: Page) -> list[str]:
        """Sources that are left out of the request keep their places. The others take theirs in its order."""
        accounts = self._ledger.by_name
        owners = [
            name
            for name in page.old_owners
            if name not in accounts
            or not accounts[name].complete
            or accounts[name].position in page.listers
        ]
        owners = list(
            dict.fromkeys(owners + [self._ledger.accounts[n].name for n in sorted(page.listers)])
        )
        in_order = iter(
            sorted(
                (name for name in owners if name in accounts),
                key=lambda name: accounts[name].position,
            )
        )
        return [next(in_order) if name in accounts else name for name in owners]

    def _choose(self, page: Page) -> Observation | None:
        """Only a reading with the owner's options counts, or a second source would flip it when the first fails."""
        if page.old is None:
            return min(page.sightings, key=_precedence)
        options = self._readings.of_owner(page.owners[0])
        wanted = options and self._readings.digest(options)
        fitting = (
            seen for seen in page.sightings if (seen.seen or page.old.seen)["reading"] == wanted
        )
        return min(fitting, key=_precedence, default=None)

    def _hold_removals(self) -> bool:
        had: defaultdict[int | str, dict[Page, Account]] = defaultdict(dict)
        for page in self.all.values():
            for account in self._judges(page):
                had[self._judged_with(account)].setdefault(page, account)
        held = []
        for group, pages in had.items():
            going = [page for page in pages if not page.owners and not _has_moved(page)]
            noun = f"pages on {group}" if isinstance(group, str) else "pages"
            if going and guards.removals_held(
                self._request, pages[going[0]], len(going), len(pages), noun
            ):
                held += going + _stand_ins(list(pages))
        for page in held:
            page.owners, page.diff, page.held = page.old_owners, None, True
        return bool(held)

    def _judges(self, page: Page) -> list[Account]:
        """Its owners. If all are left out of the request, the sources that met it, since their 404 removes it too."""
        owners = [
            self._ledger.by_name[name] for name in page.old_owners if name in self._ledger.by_name
        ]
        return owners or [
            self._ledger.accounts[n] for n in sorted(page.gone | page.listers) if page.old
        ]

    def _judged_with(self, account: Account) -> int | str:
        """Sources of one page each are judged together by host: alone, none could ever lose enough to be held.

        While a removal is held, such a source also has the page that its URL now redirects to.
        """
        documents = account.before.documents if account.before else 0
        alone = not account.source.discover and documents < max(
            2, self._request.guards.min_removals
        )
        return host_of(account.source.url) if alone else account.position


def _precedence(seen: Observation) -> tuple[int, bool, str]:
    return seen.source, seen.requested != seen.url, seen.requested


def _has_moved(page: Page) -> bool:
    """Most of its text has turned up elsewhere, which no outage brings about."""
    leaving = page.diff.leaving if page.diff else []
    return 2 * sum(piece.partner is not None for piece in leaving) > len(leaving)


def _stand_ins(pages: list[Page]) -> list[Page]:
    """A crawl's start page if all its text has gone, and the pages that now say the same.

    A crawl ends at a maintenance page, so it meets too few copies of it for the guard against identical pages.
    """
    wiped = [
        page for page in pages if page.diff and len(page.diff.leaving) == len(page.diff.before)
    ]
    starts = {seen.likeness for page in wiped for seen in page.sightings if seen.kind == "start"}
    return [page for page in wiped if page.chosen and page.chosen.likeness in starts]
