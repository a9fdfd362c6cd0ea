"""How each source fared: what failed, what a guard held, and what a limit left for later."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from deltasync.model.result import Discovery, Failure, Hold, Notice
from deltasync.sync.budget import Budget
from deltasync.sync.messages import Plan
from deltasync.sync.settle.ceiling import Admission
from deltasync.sync.settle.completeness import Completeness, SourceCompleteness
from deltasync.sync.settle.sources import CheckedSource, RunSources
from deltasync.sync.settle.waiting import Waiting


@dataclass(frozen=True, slots=True)
class SourceOutcome:
    checked: CheckedSource
    completeness: Completeness
    holds: list[Hold]
    deferred_chunks: int  # the billed changes that the ceiling left for a later run
    deferred_rereads: int  # and the rereads
    waiting: Waiting | None  # None if the ceiling left none of its changes behind


@dataclass(frozen=True)
class RunOutcomes:
    """The outcome of every source that a run checked. Iterating gives them in the order of the request."""

    by_name: dict[str, SourceOutcome]

    def __iter__(self) -> Iterator[SourceOutcome]:
        return iter(self.by_name.values())

    def failures(self) -> list[Failure]:
        return [
            Failure(
                url=failure.url,
                source=name,
                reason=failure.error["reason"],
                message=failure.error["message"],
            )
            for name, outcome in self.by_name.items()
            for failure in outcome.checked.failures
        ]

    def holds(self) -> list[Hold]:
        return [hold for outcome in self for hold in outcome.holds]

    def notices(self) -> list[Notice]:
        deferred = [_rereads_notice(outcome) for outcome in self if outcome.deferred_rereads]
        return deferred + [notice for outcome in self for notice in outcome.checked.notices]

    def discoveries(self) -> list[Discovery]:
        return [
            Discovery(
                source=name,
                method=outcome.checked.site.method,
                pages=outcome.checked.pages_found,
                complete=outcome.completeness.discovery_complete,
            )
            for name, outcome in self.by_name.items()
            if outcome.checked.site
        ]

    def any_source_answered(self) -> bool:
        for outcome in self:
            if outcome.checked.records:
                return True
            if any(page.status in ("read", "same", "gone") for page in outcome.checked.pages):
                return True
        return False

    def with_limits_reported(
        self, budget: Budget, plan: Plan, admission: Admission
    ) -> "RunOutcomes":
        """Add a hold for each source that the ceiling or another limit cut short."""
        shortfall = budget.shortfall(admission.needed)
        by_name = dict(self.by_name)
        for name, outcome in self.by_name.items():
            hold = _limit_hold(outcome, plan, shortfall)
            if hold:
                by_name[name] = replace(outcome, holds=[*outcome.holds, hold])
        return RunOutcomes(by_name)


def source_outcomes(
    sources: RunSources, completeness: SourceCompleteness, holds: list[Hold], admission: Admission
) -> RunOutcomes:
    """Gather what the stages of settling found of each source."""
    holds_by_source = defaultdict(list)
    for hold in holds:
        holds_by_source[hold.source].append(hold)
    by_name = {
        source.name: SourceOutcome(
            checked=source,
            completeness=completeness[source.position],
            holds=holds_by_source[source.name],
            deferred_chunks=admission.deferred_chunks[source.position],
            deferred_rereads=admission.deferred_rereads[source.position],
            waiting=admission.waiting.get(source.position),
        )
        for source in sources
    }
    return RunOutcomes(by_name)


def _rereads_notice(outcome: SourceOutcome) -> Notice:
    count = outcome.deferred_rereads
    chunks = "1 chunk" if count == 1 else f"{count:,} chunks"
    message = (
        f"{chunks} that only new rules, options or fields change did not fit under the ceiling. "
        "Later runs catch up, if the ceiling has room for a whole page or record"
    )
    return Notice(source=outcome.checked.name, kind="rereads_deferred", message=message)


def _limit_hold(outcome: SourceOutcome, plan: Plan, shortfall: str) -> Hold | None:
    source = outcome.checked
    stopped_by_ceiling = not source.finished and plan.stopped == "budget"
    if outcome.deferred_chunks or stopped_by_ceiling:
        message = f"changes were left behind, since {shortfall}: sync again"
        count = outcome.deferred_chunks
        return Hold(source=source.name, reason="budget", count=count, message=message)
    if not source.finished:
        message = "the run reached its limit of steps: split the request, or raise its rate"
        return Hold(source=source.name, reason="capped", message=message)
    if source.trap:
        return Hold(
            source=source.name, reason="capped", count=source.duplicates, message=source.trap
        )
    if source.site and source.site.capped and _leaves_known_pages_out(source):
        message = f"it stopped at {source.site.capped}, so pages that it has are neither checked nor removed"
        return Hold(source=source.name, reason="capped", message=message)
    return None


def _leaves_known_pages_out(source: CheckedSource) -> bool:
    """A cap that is met on every run is what its user asked for. It is news only when known pages fall outside it."""
    known_pages = source.known.documents if source.known else 0
    still_there = sum(page.status != "gone" for page in source.pages)
    return known_pages > still_there + len(source.failures)
