"""Finding out how a stream's sources were set up, which rows do not say."""

import json
from collections.abc import Callable
from contextlib import suppress

from deltasync.errors import InvalidRequest
from deltasync.log.runs import Run, recent_runs
from deltasync.log.state import SourceState
from deltasync.model.request import Request
from deltasync.storage.ports import Store
from deltasync.sync.source_config import (
    configuration_fingerprint,
    page_options,
    stored_page_options,
)


def sources_from_runs(
    store: Store, stream: str, keep_lease: Callable[[], None]
) -> dict[str, SourceState]:
    """Return each source as the last run that kept its request left it. A forgotten one has no `config`."""
    sources: dict[str, SourceState] = {}
    methods: dict[str, str] = {}
    for run in recent_runs(store, stream):
        keep_lease()
        result = run.result
        if result is None or result.dry_run or result.outcome not in ("committed", "unchanged"):
            continue
        for discovery in result.discovered:
            if discovery.method != "only":
                methods.setdefault(discovery.source, discovery.method)
        outdated = {hold.source for hold in result.held if hold.reason == "outdated"}
        for name, entry in _sources_of(run).items():
            if name not in outdated:
                sources.setdefault(name, entry)
    for name, entry in sources.items():
        if entry.config:
            entry.method = methods.get(name)
    return sources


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
        return {
            source.label: SourceState(
                url=source.url,
                config=configuration_fingerprint(request, source),
                configured_ms=run.accepted_ms,
                reading=stored_page_options(page_options(request, source)),
            )
            for source in request.sources
        }
    return {}
