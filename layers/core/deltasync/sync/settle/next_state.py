"""Building the entry that the state keeps of each source after a run."""

from dataclasses import replace

from deltasync.discover.scope import leads_away
from deltasync.log.remembered import options_to_remember
from deltasync.log.state import RecordsSeen, SourceFailure, SourceState
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.settle.outcomes import RunOutcomes, SourceOutcome
from deltasync.sync.settle.pages.write import WrittenPages
from deltasync.sync.settle.records.write import WrittenRecords, WrittenRecordSet
from deltasync.sync.source_config import (
    configuration_fingerprint,
    page_options,
    stored_page_options,
)


def next_source_states(
    leased: LeasedRun,
    outcomes: RunOutcomes,
    pages: WrittenPages,
    records: WrittenRecords,
    cursor: int,
) -> dict[str, SourceState]:
    """Return, by source name, the entries that this run changes."""
    states = {}
    recalled = frozenset(leased.settings.remembered)
    for name, outcome in outcomes.by_name.items():
        source = outcome.checked
        record_sets = records.get(source.position, [])
        entry = replace(source.known) if source.known else SourceState()
        _note_configuration(entry, leased, outcome)
        if leased.settings.op == "forget":
            entry = SourceState(configured_ms=entry.configured_ms)
        else:
            if name not in recalled:
                _note_setup(entry, leased, outcome)
            _note_discovery(entry, outcome)
            _note_pages(entry, pages.urls_by_owner.get(name, []))
            _note_records(entry, outcome, record_sets)
            _note_trouble(entry, leased, outcome)
            _note_waiting(entry, outcome)
            records_changed = any(record_set.changed for record_set in record_sets)
            if records_changed or source.position in pages.changed_sources:
                entry.changed_ms = leased.clock.now_ms()
                entry.changed_cursor = cursor
        if entry != source.known:
            states[name] = entry
    return states


def changes_setup(leased: LeasedRun, outcome: SourceOutcome) -> bool:
    """Tell whether a run adds a source, forgets it or changes how it is set up."""
    known = outcome.checked.known
    if known is None or leased.settings.op == "forget":
        return True
    entry = replace(known)
    _note_configuration(entry, leased, outcome)
    if outcome.checked.name not in leased.settings.remembered:
        _note_setup(entry, leased, outcome)
    return entry != known


def _note_configuration(entry: SourceState, leased: LeasedRun, outcome: SourceOutcome) -> None:
    request = leased.settings
    source = outcome.checked.source
    config = configuration_fingerprint(request, source)
    if config != entry.config or request.op == "forget":
        as_of_ms = round(request.as_of.timestamp() * 1000) if request.as_of else None
        entry.config = config
        entry.trusted = False
        entry.configured_ms = leased.run.accepted_ms if as_of_ms is None else as_of_ms
    entry.url = source.url
    entry.plain_requests = outcome.checked.sends_plain_requests
    entry.reading = stored_page_options(page_options(request, source))


def _note_setup(entry: SourceState, leased: LeasedRun, outcome: SourceOutcome) -> None:
    """Remember a source that was given in full, so that its name is enough from now on."""
    entry.options = options_to_remember(leased.settings, outcome.checked.source)
    entry.order = entry.order or [leased.run.accepted_ms, outcome.checked.position]
    if leased.run.set_up == "trusted":
        entry.trusted = True


def _note_discovery(entry: SourceState, outcome: SourceOutcome) -> None:
    """Remember how a site's pages were found. Another way than the last must first have worked in full."""
    site = outcome.checked.site
    gave_up_its_pages = outcome.completeness.complete and not outcome.holds
    if outcome.checked.dropped_discover and gave_up_its_pages:
        entry.method = None
        entry.listing = None
    if site is None or not site.linked:
        return
    worked_in_full = outcome.completeness.discovery_complete and not outcome.holds
    if outcome.completeness.discovery_changed and not worked_in_full:
        return
    entry.method = site.method
    entry.listing = site.listings[0] if site.listings else None
    entry.at_home = not leads_away(entry.url, site.root or entry.url)


def _note_pages(entry: SourceState, urls: list[str]) -> None:
    """A source outside the request can lose a page too, to a 404. Its count stays high, which is harmless."""
    entry.documents = len(urls)
    entry.sole = urls[0] if len(urls) == 1 else None
    entry.found = entry.found or bool(urls)


def _note_records(
    entry: SourceState, outcome: SourceOutcome, record_sets: list[WrittenRecordSet]
) -> None:
    if not record_sets:
        return
    tables = entry.tables | {each.url: each.segments for each in record_sets}
    entry.tables = {url: segments for url, segments in tables.items() if segments}
    entry.records += sum(each.growth for each in record_sets)

    source = outcome.checked
    seen: RecordsSeen = (source.records.seen if source.records else entry.seen).copy()
    lacks_changes = outcome.holds or outcome.deferred_chunks or not source.source.records
    if lacks_changes or outcome.deferred_rereads:
        # Neither the file's old ETag nor its new one describes what the state has.
        seen.pop("file", None)
        seen.pop("rules", None)
    else:
        seen.pop("schema", None)
    if lacks_changes:
        seen.pop("body", None)
    entry.seen = seen


def _note_waiting(entry: SourceState, outcome: SourceOutcome) -> None:
    """A source that could not be checked keeps its places in the queue."""
    source = outcome.checked
    if outcome.waiting is not None:
        entry.waiting = outcome.waiting
    elif source.finished and not source.failures:
        entry.waiting = {}


def _note_trouble(entry: SourceState, leased: LeasedRun, outcome: SourceOutcome) -> None:
    source = outcome.checked
    if source.failures:
        _note_failure(entry, leased, outcome)
    elif source.observed_anything and not leased.settings.only:
        entry.failing = False
        entry.held = None
    if outcome.holds:
        entry.held = outcome.holds[0].message


def _note_failure(entry: SourceState, leased: LeasedRun, outcome: SourceOutcome) -> None:
    """A failure that repeats is written once, so that a source that stays down costs no write a run."""
    failures = outcome.checked.failures
    first = failures[0]
    reasons = {first.error["reason"]}
    if any(failure.error["reason"] == "host_down" for failure in failures):
        # Chance decides whether this URL was tried before its host was given up.
        reasons = {failure.error["reason"] for failure in failures}
    last = entry.error if entry.failing else None
    repeats = last is not None and last["url"] == first.url and last["reason"] in reasons
    if not repeats:
        entry.error = SourceFailure(
            url=first.url,
            reason=first.error["reason"],
            message=first.error["message"],
            since_ms=leased.run.accepted_ms,
        )
    entry.failing = True
