"""Settling: the one place where what a run observed becomes rows, over all of its batches at once.

`settle` shows the order. Each stage takes values and returns values, and changes nothing that it is given.
"""

from dataclasses import replace

from deltasync.log.append import Appender
from deltasync.log.objects import Objects
from deltasync.log.state import DocumentState
from deltasync.storage.temporary import Discard
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Plan
from deltasync.sync.settle.ceiling import admit, was_aborted_early
from deltasync.sync.settle.completeness import judge_completeness
from deltasync.sync.settle.guards import apply_guards
from deltasync.sync.settle.guards.collapse import stopped_clocks, with_collapse_clocks
from deltasync.sync.settle.guards.error_pages import find_error_pages
from deltasync.sync.settle.next_state import next_source_states
from deltasync.sync.settle.outcomes import source_outcomes
from deltasync.sync.settle.pages.decide import decide_pages
from deltasync.sync.settle.pages.duplicates import fold_duplicates
from deltasync.sync.settle.pages.observed import observe_pages
from deltasync.sync.settle.pages.write import write_pages
from deltasync.sync.settle.provenance import write_provenance
from deltasync.sync.settle.records.decide import decide_record_sets
from deltasync.sync.settle.records.write import write_records
from deltasync.sync.settle.refetched import next_refetched
from deltasync.sync.settle.result import Settlement, over_budget, settled
from deltasync.sync.settle.sources import load_sources
from deltasync.sync.settle.trouble_counts import next_trouble_counts

__all__ = ["Settlement", "settle"]


def settle(leased: LeasedRun, plan: Plan) -> Settlement:
    """Turn a finished plan into a commit. Nothing that this writes can be reached until that is applied."""
    # Observations: what each source, and each page, was found to be.
    sources = load_sources(leased, plan)
    pages = observe_pages(leased.state, sources)
    error_pages = find_error_pages(leased, sources, pages)

    # Completeness: which sources named all that they have, so that an absence is a removal.
    completeness = judge_completeness(sources, pages, error_pages.hiding_others)

    # Duplicates: which URLs are only another name for a page.
    sources, pages = fold_duplicates(
        leased.settings, sources, completeness, pages, error_pages.held
    )

    # Pairing: what becomes of each page and record, and which chunk takes the place of which.
    decisions = decide_pages(leased, sources, completeness, pages, error_pages.held)
    record_sets = decide_record_sets(leased, sources, completeness)

    # Guards: hold back what looks like an outage.
    guarded = apply_guards(leased.settings, sources, completeness, decisions, record_sets)

    # Ceiling: admit the changes that fit.
    admission = admit(leased, guarded.pages, guarded.record_sets)
    outcomes = source_outcomes(sources, completeness, error_pages.holds + guarded.holds, admission)
    healed = stopped_clocks(pages, error_pages.collapses)
    if admission.refused or was_aborted_early(leased, plan):
        return _noting(leased, over_budget(leased, plan, outcomes, admission), healed)

    # Rows.
    outcomes = outcomes.with_limits_reported(leased.budget, plan, admission)
    appender = _appender(leased)
    written_pages = write_pages(leased, sources, admission, appender)
    written_records = write_records(leased.state, admission.record_sets, appender)
    if admission.left_changes_behind and not appender.rows:
        return _noting(leased, over_budget(leased, plan, outcomes, admission), healed)

    write_provenance(admission, written_records, appender)

    # State.
    states = next_source_states(leased, outcomes, written_pages, written_records, appender.cursor)
    documents = with_collapse_clocks(
        written_pages.documents, admission.pages, error_pages.collapses
    )
    manifest, state = appender.finish(documents, states)
    refetched = next_refetched(leased, plan, outcomes, sources.known_pages)
    settlement = settled(leased, plan, outcomes, admission, appender, manifest, state, refetched)
    trouble = next_trouble_counts(leased, states, state)
    return replace(settlement, commit=replace(settlement.commit, trouble=trouble))


def _noting(leased: LeasedRun, refusal: Settlement, healed: dict[str, DocumentState]) -> Settlement:
    """Let a refused run note that pages have healed, or their next outage would count from the last one."""
    if not healed or leased.settings.dry_run:
        return refusal
    _, state = _appender(leased).finish(healed, {})
    return replace(refusal, commit=replace(refusal.commit, state=state))


def _appender(leased: LeasedRun) -> Appender:
    """Open the run's manifest. A dry run does the same work, and discards what it writes."""
    dry_run = leased.settings.dry_run
    objects = Objects(Discard(), leased.run.stream) if dry_run else leased.state.objects
    return Appender(leased.lease, leased.state, objects, leased.env.sizes.object_bytes)
