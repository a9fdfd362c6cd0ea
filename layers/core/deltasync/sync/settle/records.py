"""Deciding what becomes of each source's records."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import orjson

from deltasync.log.state import State
from deltasync.log.table import Table
from deltasync.sync.settle import guards
from deltasync.sync.settle.ledger import Account, Ledger

Holdings = dict[str, dict[str, str]]  # by source: its table, as it was before the run


class Candidate(NamedTuple):
    """A line of a record source's packs. An absent record has only `path` and `old`."""

    path: str
    old: str | None  # its value in the source's table: "hash place"
    digest: str | None = None
    text: str | None = None
    record: str | None = None  # the whole record, where `text` has only part of it


class RecordSet:
    """One source's records under one URL. A source whose URL has changed has a second set, in which all are absent."""

    def __init__(self, ledger: Ledger, account: Account, url: str) -> None:
        self.account, self.url = account, url
        self._scratch, self.table = (
            ledger.job.scratch,
            ledger.job.state.records(account.before, url),
        )
        self.holdings: Holdings = {}  # of all sources with this URL, if there are several
        options, forgotten = account.source.records, ledger.job.request.op == "forget"
        current = bool(options) and url == account.source.url
        read = (
            o for o in account.observations if o.kind == "records" and o.status in ("read", "same")
        )
        self.observation = next(read, None) if current else None
        self.fresh = self.admitted = self.observation.fresh if self.observation else 0
        window = bool(options and options.mode == "window")
        self.removing = forgotten or (not window and (self.observation is not None or not current))
        self.absent = self.observation.absent_count if self.observation else 0
        if self.removing and not self.observation:
            self.absent = sum(1 for _ in self.table.items())

    def share(self, holdings: Holdings) -> None:
        """A chunk that another source has brought already makes no row, so the ceiling must not count it."""
        self.holdings = holdings
        self.fresh = self.admitted = sum(
            not self.place_before(change) for change in self._candidates()
        )

    def place_before(self, change: Candidate) -> str | None:
        """Where this very chunk arrived in an earlier run, if some source has it."""
        for table in self.holdings.values():
            digest, _, place = table.get(change.path, "").partition(" ")
            if digest == change.digest:
                return place
        return None

    def changes(self) -> Iterator[Candidate]:
        """What is applied: the candidates that were admitted, in the source's order, and then the removals."""
        left = self.admitted
        for change in self._candidates():
            if self.holdings and self.place_before(change):
                yield change
            elif left:
                left -= 1
                yield change
            elif not self.holdings:
                break
        if self.removing and self.observation:
            yield from self._lines(self.observation.absent)
        elif (
            self.removing and not self.account.behind
        ):  # An old URL's records stay until the new one's are all in.
            yield from (Candidate(path, old) for path, old in self.table.items())

    def _candidates(self) -> Iterator[Candidate]:
        return self._lines(self.observation.candidates if self.observation else [])

    def _lines(self, packs: list[str]) -> Iterator[Candidate]:
        return (
            Candidate(*orjson.loads(line)) for name in packs for line in self._scratch.pack(name)
        )


def record_sets(ledger: Ledger) -> list[RecordSet]:
    """The sets that this run may change, with the removal guard applied."""
    sets = []
    for account in (account for account in ledger.accounts.values() if account.complete):
        urls = dict.fromkeys(
            [*([account.source.url] if account.source.records else ()), *account.after.tables]
        )
        if own := [RecordSet(ledger, account, url) for url in urls]:
            _guard(ledger, account, own)
        sets += own
    _share(ledger.job.state, sets)
    return sets


def _guard(ledger: Ledger, account: Account, own: list[RecordSet]) -> None:
    listing = own[0].observation
    account.empty |= bool(listing and listing.status == "read" and not listing.total)
    going = sum(one.absent for one in own if one.removing)
    if guards.removals_held(ledger.job.request, account, going, account.after.records, "records"):
        for one in own:
            one.removing = False


def _share(state: State, sets: list[RecordSet]) -> None:
    urls = {one.url for one in sets if one.fresh or (one.removing and one.absent)}
    tables: defaultdict[str, dict[str, Table]] = defaultdict(dict)  # by URL and source
    for name, value in state.sources.items() if urls else ():
        for url in urls.intersection(value.get("tables", ())):
            tables[url][name] = Table(state.objects, value["tables"][url])
    for one in (one for one in sets if one.url in urls):
        tables[one.url][one.account.name] = one.table
    shared = {
        url: {name: t.load() for name, t in held.items()}
        for url, held in tables.items()
        if len(held) > 1
    }
    for one in (one for one in sets if one.url in shared):
        one.share(shared[one.url])
