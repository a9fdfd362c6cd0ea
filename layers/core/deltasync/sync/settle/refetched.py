"""Working out which refetches a run has done, and which it leaves to the next."""

from collections.abc import Iterator

from deltasync.log.last_checked import Refetched, url_tag
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Plan
from deltasync.sync.refetch import RefetchSchedule
from deltasync.sync.settle.outcomes import RunOutcomes, SourceOutcome
from deltasync.sync.settle.sources import KnownPages

MAX_MISSED = 2000  # keeps a note small
GUARD_REASONS = ("removals", "empty", "identical")


def next_refetched(
    leased: LeasedRun, plan: Plan, outcomes: RunOutcomes, known_pages: KnownPages
) -> Refetched:
    """Return how far the sources are refetched once this run is committed."""
    schedule = RefetchSchedule(leased, plan.refetched)
    missed = {
        url_tag(url)
        for outcome in outcomes
        for url in unconfirmed_urls(outcome, known_pages)
        if schedule.must_refetch(outcome.checked.source, url)
    }
    # The early batches of a resumed run went by an earlier time than this run's.
    if leased.settings.resume or len(missed) > MAX_MISSED:
        return plan.refetched or Refetched(until_ms=0, missed=[])
    return Refetched(until_ms=leased.run.accepted_ms, missed=sorted(missed))


def unconfirmed_urls(outcome: SourceOutcome, known_pages: KnownPages) -> Iterator[str]:
    """Yield the URLs of a source whose stored content this run neither confirmed nor replaced."""
    source = outcome.checked
    if source.known is None:
        return
    if source.source.records:
        # A file that was only partly applied loses its validators.
        if source.records is None:
            yield source.source.url
        return

    partly_applied = outcome.holds or outcome.deferred_chunks
    if partly_applied:
        for page in source.pages:
            if page.chunks is not None or page.status == "gone":
                yield page.url
    yield from _unanswered_urls(outcome, known_pages)


def _unanswered_urls(outcome: SourceOutcome, known_pages: KnownPages) -> Iterator[str]:
    """Yield the known pages that failed, or that an outage kept the run from reaching."""
    source = outcome.checked
    for failure in source.failures:
        if failure.requested in known_pages.by_url:
            yield failure.requested
        yield from known_pages.redirected_from(failure.requested)

    entry_failed = any(failure.kind in ("listing", "start") for failure in source.failures)
    # An error page or an empty listing hides pages as a failure does.
    tripped_a_guard = any(hold.reason in GUARD_REASONS for hold in outcome.holds)
    if entry_failed or tripped_a_guard:
        answered = {page.url for page in source.pages}
        for url, document in known_pages.by_url.items():
            if source.name in document.owners and url not in answered:
                yield url
