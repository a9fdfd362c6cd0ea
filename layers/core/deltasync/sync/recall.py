"""Filling in a request's sources from what the stream remembers of them."""

from functools import partial
from typing import Any, NamedTuple

from deltasync.errors import InvalidRequest
from deltasync.identity.files import normalize_any
from deltasync.log.read.reader import Reader
from deltasync.log.remembered import NOT_REMEMBERED, remembered_source
from deltasync.log.state import SourceState, State, source_from
from deltasync.model.request import DEFAULT_CHUNK_SIZE_CHARS, Request
from deltasync.model.source import Source
from deltasync.storage.ports import Store
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.source_config import configuration_fingerprint

MAX_NAME_CHARS = 200  # in a message


class Recalled(NamedTuple):
    # All its sources are in full. Its `remembered` names those that came from the state, and any that a bare sync
    # has to leave out.
    request: Request
    trusted: list[Source]  # those that the caller gave in full, or that were set up as trusted


def recall(store: Store, request: Request) -> Recalled:
    """Give a request the sources that it only names, or all of the stream's if it has none.

    Raises InvalidRequest if a source that it names is not remembered, or if nothing is left to check.
    """
    gives_all_in_full = request.sources and not request.remembered
    if request.op != "sync" or gives_all_in_full:
        return Recalled(request, list(request.sources))
    read = partial(_named_sources, request) if request.remembered else _all_sources
    known = Reader(store, request.stream).from_state(read)
    if not known and not request.sources:
        raise InvalidRequest(
            f"the stream {request.stream!r} remembers no `sources`: give a URL, a folder or a source file"
        )
    recalled = []
    for name, entry in known.items():
        source = remembered_source(name, entry)
        if source:
            recalled.append(_with_own_chunk_size(source, request))
    if not recalled and not request.sources:
        raise _not_remembered(next(iter(known)))

    sources = {"sources": [*request.sources, *recalled], "remembered": list(known)}
    whole = Request.parse(request.as_given() | sources)
    untrusted = {name for name, entry in known.items() if not entry.trusted}
    return Recalled(whole, [source for source in whole.sources if source.label not in untrusted])


def changed_since_recall(leased: LeasedRun) -> list[str]:
    """Name the recalled sources that another run forgot or set up anew before this one took the lease.

    Checking them would bring the old options back.
    """
    request = leased.settings
    names = [name for name in request.remembered if name in leased.positions]
    leased.state.sources.preload(names)
    changed = []
    for name in names:
        known = leased.state.source(name)
        given = remembered_source(name, known) if known else None
        if given is None:
            changed.append(name)
            continue
        now = Source.parse(_with_own_chunk_size(given, request))
        recalled = leased.sources[leased.positions[name]]
        if configuration_fingerprint(request, now) != configuration_fingerprint(request, recalled):
            changed.append(name)
    return changed


def _all_sources(state: State) -> dict[str, SourceState]:
    """Return the sources in the order in which they were set up, which decides whose a shared page is."""
    entries = [(name, source_from(value)) for name, value in state.sources.items()]
    entries.sort(key=lambda named: named[1].order)
    return {name: entry for name, entry in entries if entry.config}


def _named_sources(request: Request, state: State) -> dict[str, SourceState]:
    state.sources.preload(request.remembered)
    known = {}
    for given in request.remembered:
        name = given if state.source(given) else _as_url(given)
        entry = state.source(name)
        if entry is None or not entry.config:
            raise InvalidRequest(
                f"the stream has no source named {given[:MAX_NAME_CHARS]!r}: give its `url` to set it up, "
                "or see `deltasync status` for the names"
            )
        if entry.options is None:
            raise _not_remembered(name)
        known[name] = entry
    for source in request.sources:
        known.pop(source.label, None)
    return known


def _as_url(name: str) -> str:
    """Return the name that a source has if this is a spelling of its URL."""
    try:
        return normalize_any(name)
    except ValueError:
        return name


def _with_own_chunk_size(source: dict[str, Any], request: Request) -> dict[str, Any]:
    """Keep a source's chunk size, whatever the request sets for the sources that it gives in full."""
    if request.chunk_size_chars == DEFAULT_CHUNK_SIZE_CHARS:
        return source
    return {"chunkSizeChars": DEFAULT_CHUNK_SIZE_CHARS} | source


def _not_remembered(name: str) -> InvalidRequest:
    return InvalidRequest(f"{name[:MAX_NAME_CHARS]}: {NOT_REMEMBERED}")
