"""Finding out how a stream's sources were set up, which rows do not say."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from deltasync.errors import InvalidRequest
from deltasync.log.remembered import options_to_remember
from deltasync.log.runs import REPAIR_WORK, Run, recent_runs
from deltasync.log.state import SourceState
from deltasync.model.request import Request
from deltasync.model.result import Result
from deltasync.storage.ports import Store
from deltasync.sync.source_config import (
    configuration_fingerprint,
    page_options,
    stored_page_options,
)


def sources_from_runs(
    store: Store, stream: str, keep_lease: Callable[[], None]
) -> dict[str, SourceState]:
    """Return each source as the last run that kept its request left it. A forgotten one has no `config`.

    A source has no `options` if a later run, whose request was not kept, may have changed them.
    """
    sources: dict[str, SourceState] = {}
    methods: dict[str, str] = {}
    options_are_certain = True
    for run in recent_runs(store, stream):
        keep_lease()
        result = run.result
        if result is None or not _was_applied(result):
            continue
        for discovery in result.discovered:
            if discovery.method != "only":
                methods.setdefault(discovery.source, discovery.method)
        for name, entry in _applied_sources(run, result).items():
            if name in sources:
                _add_earlier(sources[name], entry)
            else:
                sources[name] = entry if options_are_certain else replace(entry, options=None)
        if _may_have_set_up_unknown_sources(run):
            options_are_certain = False
    for name, entry in sources.items():
        if entry.config:
            entry.method = methods.get(name)
    return sources


def _add_earlier(latest: SourceState, earlier: SourceState) -> None:
    """Take from an earlier run what a source keeps through later ones."""
    if not latest.config or not earlier.config:
        return
    latest.order = earlier.order
    if earlier.trusted and earlier.config == latest.config:
        latest.trusted = True


def _was_applied(result: Result) -> bool:
    """A run in which every source failed still sets them up."""
    every_source_failed = result.outcome == "failed" and result.failure_count > 0
    return not result.dry_run and (
        result.outcome in ("committed", "unchanged") or every_source_failed
    )


def _may_have_set_up_unknown_sources(run: Run) -> bool:
    """Tell whether a run may have set up sources, and kept no request that says how."""
    changed_state = run.base_state is not None  # A quiet run gives that up with its request.
    sets_up_nothing = run.work == REPAIR_WORK or run.set_up == "recalled"
    return run.repeat is None and changed_state and not sets_up_nothing


def _applied_sources(run: Run, result: Result) -> dict[str, SourceState]:
    outdated = {hold.source for hold in result.held if hold.reason == "outdated"}
    return {name: entry for name, entry in _sources_of(run).items() if name not in outdated}


def _sources_of(run: Run) -> dict[str, SourceState]:
    if run.repeat is None:
        return {}
    with suppress(InvalidRequest):
        request = Request.parse(json.loads(run.repeat))
        if request.op == "forget":
            return {
                source.label: SourceState(configured_ms=run.accepted_ms)
                for source in request.sources
            }
        recalled = set(request.remembered)
        return {
            source.label: SourceState(
                url=source.url,
                config=configuration_fingerprint(request, source),
                configured_ms=run.accepted_ms,
                reading=stored_page_options(page_options(request, source)),
                options=options_to_remember(request, source),
                order=[run.accepted_ms, position],
                trusted=run.set_up == "trusted" and source.label not in recalled,
            )
            for position, source in enumerate(request.sources)
        }
    return {}
