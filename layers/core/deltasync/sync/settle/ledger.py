"""What a run has to say about each of its sources, and the entries that the state keeps of them."""

from dataclasses import dataclass, field, replace
from typing import Any

from deltasync.discover.scope import leads_away
from deltasync.log.state import SourceState
from deltasync.model.result import Failure, Hold
from deltasync.model.source import Source
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Observation, Plan, Site
from deltasync.sync.plan.first import config_of
from deltasync.sync.readings import Readings


@dataclass(slots=True, eq=False)
class Account:
    position: int
    source: Source
    before: SourceState | None
    after: SourceState
    site: Site | None
    observations: list[Observation] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    complete: bool = (
        False  # it has named all that it has, so whatever else the state has of it is gone
    )
    empty: bool = False  # and that is nothing
    switched: str | None = None  # how its pages were found, if not as the last time
    changed: bool = False
    behind: int = 0  # the billed changes that the ceiling left for a later run

    @property
    def name(self) -> str:
        return self.source.label

    @property
    def failed(self) -> list[Observation]:
        return [observation for observation in self.observations if observation.status == "failed"]

    def hold(self, reason: Any, count: int, message: str) -> None:
        self.holds.append(Hold(source=self.name, reason=reason, count=count, message=message))


class Ledger:
    def __init__(self, job: LeasedRun, plan: Plan) -> None:
        self.job, self.plan = job, plan
        outdated = set(plan.outdated)
        job.state.sources.preload(job.positions)
        self.accounts = {
            n: self._open(n, source)
            for n, source in enumerate(job.request.sources)
            if n not in outdated
        }
        self.by_name = {account.name: account for account in self.accounts.values()}
        self.packs: list[str] = []
        for result in map(job.scratch.result, plan.results):
            for observation in result.observations:
                observation.pack += len(self.packs)
                self.accounts[observation.source].observations.append(observation)
            self.packs += result.packs
        unfinished = {task.source for task in plan.pending}
        for account in self.accounts.values():
            self._judge(account, account.position not in unfinished)

    @property
    def checked_anything(self) -> bool:
        observations = (o for account in self.accounts.values() for o in account.observations)
        return (
            any(o.status in ("read", "same", "gone") for o in observations) or not self.failures()
        )

    def failures(self) -> list[Failure]:
        return [
            Failure(
                url=o.url, source=account.name, reason=o.error["reason"], message=o.error["message"]
            )
            for account in self.accounts.values()
            for o in account.failed
            if o.error
        ]

    def holds(self) -> list[Hold]:
        message = "left as it is: it was forgotten or reconfigured after `asOf`"
        sources = self.job.request.sources
        outdated = [
            Hold(source=sources[n].label, reason="outdated", message=message)
            for n in self.plan.outdated
        ]
        return [hold for account in self.accounts.values() for hold in account.holds] + outdated

    def entries(self, cursor: int) -> dict[str, SourceState]:
        """The state entries that this run changes."""
        readings = Readings(self.job)
        for account in self.accounts.values():
            self._configure(account, readings)
            self._note_trouble(account)
            if account.changed:
                account.after.changed_ms, account.after.changed_cursor = (
                    self.job.clock.now_ms(),
                    cursor,
                )
        return {
            account.name: account.after
            for account in self.accounts.values()
            if account.after != account.before
        }

    def _open(self, position: int, source: Source) -> Account:
        before = self.job.state.source(source.label)
        after = replace(before, tables=dict(before.tables)) if before else SourceState()
        return Account(position, source, before, after, self.plan.sites.get(str(position)))

    def _judge(self, account: Account, finished: bool) -> None:
        """Absence needs evidence. Here is decided whether a source has given it."""
        site = account.site
        for observation in account.observations:
            if (
                observation.status == "gone"
                and observation.kind in ("page", "start")
                and not account.after.found
            ):
                self._never_there(observation)
        if site is None:
            account.complete = finished and not account.failed
            return
        doubts = (o.kind in ("listing", "start") for o in account.failed)
        blind = (o.blind for o in account.observations if o.kind == "link")
        site.complete &= finished and not site.capped and not any(doubts) and not any(blind)
        account.complete = site.complete and site.method != "feed"
        account.switched = _switch(account.source, account.after, site)
        account.empty = account.complete and not site.linked

    def _never_there(self, observation: Observation) -> None:
        """A 404 is evidence for a page that was there. For one that never was, it is most likely a typing error."""
        if not (
            self.job.state.document(observation.url)
            or self.job.state.document(observation.requested)
        ):
            message = "the server says that there is no such page: check the URL"
            observation.status = "failed"
            observation.error = {
                "reason": "http_404",
                "message": message,
                "transient": False,
                "attempts": 1,
            }

    def _configure(self, account: Account, readings: Readings) -> None:
        request, after = self.job.request, account.after
        config = config_of(request, account.source)
        if config != after.config or config is None:
            asked_ms = (
                round(request.as_of.timestamp() * 1000)
                if request.as_of
                else self.job.run.accepted_ms
            )
            after.config, after.configured_ms = config, asked_ms
        if config is None:
            account.after, account.changed = SourceState(configured_ms=after.configured_ms), False
            return
        after.url, after.reading = (
            account.source.url,
            readings.stored(readings.of_source(account.source)),
        )
        site = account.site
        if site and site.linked and not (account.switched and (account.holds or not site.complete)):
            after.method, after.listing = site.method, next(iter(site.listings), None)
            after.at_home = not leads_away(after.url, site.root or after.url)

    def _note_trouble(self, account: Account) -> None:
        """An error that repeats is written once, so that a source that stays down costs no write a run."""
        after, failed, whole = account.after, account.failed, not self.job.request.only
        if failed and (error := failed[0].error):
            now = {"url": failed[0].url, "reason": error["reason"]}
            if not (after.failing and after.error and now.items() <= after.error.items()):
                after.error = now | {
                    "message": error["message"],
                    "since_ms": self.job.run.accepted_ms,
                }
        if failed or (whole and account.observations):
            after.failing = bool(failed)
        if account.holds or (whole and account.observations and not failed):
            after.held = account.holds[0].message if account.holds else None


def _switch(source: Source, known: SourceState, site: Site) -> str | None:
    """A method or a listing that stands in for another may lack pages that are still there."""
    if known.method != site.method:
        return (
            f"by {site.method}, not {known.method}"
            if known.method and source.discover == "auto"
            else None
        )
    if (
        site.listings
        and site.method != "feed"
        and known.url == source.url
        and known.listing not in (None, *site.listings)
    ):
        return f"through {site.listings[0]}, not {known.listing}"
    return None
