"""Answers "is this the same source configuration?", for each purpose that asks.

| fingerprint   | kept in              | if it differs                                             |
| ------------- | -------------------- | --------------------------------------------------------- |
| configuration | the source's state   | the source was reconfigured, so older replays leave it be |
| work          | a run, and its notes | a run cannot resume another, or rely on its last check    |
| page rules    | each page's state    | the page is read again, whatever its validators say       |
| record rules  | the source's state   | the file is read again, whatever its validators say       |
| request       | each page's state    | the page is fetched with no condition                     |

All are stored. Whatever is added to one must leave it as it was for a source that does not use the new option.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from deltasync import extract, records
from deltasync.identity.ids import fingerprint
from deltasync.log.last_checked import checked_ms
from deltasync.log.state import State
from deltasync.model.request import Request
from deltasync.model.source import Source
from deltasync.storage.ports import Store

PAGE_RULES_CHARS = 16


def configuration_fingerprint(request: Request, source: Source) -> str | None:
    """Return what the state keeps to tell whether a source was reconfigured: None for one that is forgotten."""
    if request.op != "sync":
        return None
    return fingerprint([_options_fingerprint(source), request.chunk_size_of(source)])


def work_fingerprint(request: Request) -> str:
    """Return a value that is equal for requests that read the same sources alike, whatever their ceiling or pace."""
    sources = [(source.label, _options_fingerprint(source)) for source in request.sources]
    sizes = [request.chunk_size_of(source) for source in request.sources]
    size = sizes[0] if len(set(sizes)) == 1 else sizes
    return fingerprint([request.op, request.dry_run, size, request.only, sources])


def page_rules_fingerprint(options: extract.ReadOptions) -> str:
    """Return a value that is equal when the same bytes give the same chunks."""
    return _page_rules_fingerprint(extract.RULES_VERSION, options)


def is_of_earlier_rules(page_rules: str, options: extract.ReadOptions) -> bool:
    """Tell whether a page rules fingerprint is that of these options under an earlier version of the rules."""
    versions = range(extract.RULES_VERSION)
    return any(_page_rules_fingerprint(version, options) == page_rules for version in versions)


def request_fingerprint(source: Source) -> str | None:
    """Return a value that is equal when a source asks for a page in the same way: None if it adds nothing to the URL.

    Literal credentials are left out, so rotating one changes nothing.
    """
    public = source.without_credentials()
    if public.sends_plain_requests and not public.render:
        return None
    headers = sorted((name.lower(), value) for name, value in public.headers.items())
    asked: list[Any] = [headers, sorted(public.params.items())]
    if public.auth:
        asked.append(public.auth.as_given())
    if public.render:
        asked.append({"render": public.render})
    return fingerprint(asked)[:PAGE_RULES_CHARS]


def record_rules_fingerprint(source: Source) -> str:
    """Return a value that is equal when the same file gives the same records."""
    return fingerprint([records.RULES_VERSION, _options_fingerprint(source)])


def page_options(request: Request, source: Source) -> extract.ReadOptions:
    """Return the options that a source's pages are read with."""
    return extract.ReadOptions(
        select=source.select,
        drop=source.drop,
        mask=source.mask,
        links=source.links,
        keep=source.keep,
        chunk_size_chars=request.chunk_size_of(source),
    )


def stored_page_options(options: extract.ReadOptions) -> dict[str, Any]:
    """Return page options as JSON, without those that have their default."""
    defaults = vars(extract.ReadOptions())
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in vars(options).items()
        if value != defaults[name]
    }


def restored_page_options(stored: dict[str, Any]) -> extract.ReadOptions:
    """Undo `stored_page_options`."""
    options: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
    }
    return extract.ReadOptions(**options)


def outdated_sources(
    store: Store, state: State, request: Request, sources: Sequence[Source]
) -> list[str]:
    """Name the sources that, since the request's `asOf`, were forgotten, or set up or checked in another way."""
    if request.as_of is None:
        return []
    state.sources.preload(source.label for source in sources)
    configured_ms = {}
    for source in sources:
        known = state.source(source.label)
        if known and known.config != configuration_fingerprint(request, source):
            configured_ms[source.label] = known.configured_ms
    if not configured_ms:
        return []
    last_checked_ms = checked_ms(store, request.stream, configured_ms)
    as_of_ms = round(request.as_of.timestamp() * 1000)
    return [
        name
        for name, ms in configured_ms.items()
        if max(ms, last_checked_ms.get(name, 0)) > as_of_ms
    ]


@lru_cache(1024)
def _page_rules_fingerprint(version: int, options: extract.ReadOptions) -> str:
    return fingerprint([version, stored_page_options(options)])[:PAGE_RULES_CHARS]


def _options_fingerprint(source: Source) -> str:
    """Cover every option of a source but its name, its chunk size and its literal credentials."""
    options = source.without_credentials().as_given()
    options.pop("chunkSizeChars", None)
    return fingerprint(options | {"name": None})
