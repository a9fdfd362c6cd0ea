"""Finding the pages that lost most of their text, and timing how long that has lasted."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from deltasync.log.state import DocumentState
from deltasync.model.request import Request
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.observations import PageObservation
from deltasync.sync.settle.guards.sites import PageGroup
from deltasync.sync.settle.guards.stored_text import StoredText
from deltasync.sync.settle.pages.decide import PageDecisions
from deltasync.sync.settle.pages.observed import ObservedPage, ObservedPages
from deltasync.sync.settle.sources import RunSources

SUBSTANTIAL_CHARS = 500
KEPT_SHARE = 0.2  # a page that keeps no more of its text has collapsed


@dataclass(frozen=True)
class Collapse:
    page: ObservedPage
    answer: PageObservation  # what stands in its place: under its own URL, or after a redirect
    old_chars: int
    since_ms: int


def is_collapse(old_chars: int, kept_chars: int) -> bool:
    """Tell whether a substantial text has lost about four fifths of its length."""
    return old_chars >= SUBSTANTIAL_CHARS and kept_chars <= old_chars * KEPT_SHARE


def find_collapses(
    leased: LeasedRun,
    sources: RunSources,
    pages: ObservedPages,
    changed: Mapping[str, PageObservation],
    stored: StoredText,
) -> dict[str, Collapse]:
    """Return the pages that have collapsed, by URL. Text that arrives on another page is not lost."""
    arriving: set[str] = set()
    # A twin is not stored, so its text looks new in every run.
    twins = {url for page in pages.values() if page.old for url in page.old.twins}
    for url in changed.keys() - twins:
        arriving |= _digests(changed[url].chunks or []) - _digests(pages[url].old_chunks)

    collapses = {}
    for url, answer in changed.items():
        chunk_size_chars = leased.settings.chunk_size_of(leased.sources[answer.source])
        for page in _replaced_pages(pages[url], sources, pages):
            if page.old is None or not _may_have_collapsed(chunk_size_chars, page.old, answer):
                continue
            moved_digests = (page.old.content_hashes() & arriving) - _digests(answer.chunks or [])
            moved = [chunk for chunk in page.old_chunks if chunk[1] in moved_digests]
            old_chars = stored.chars(page.old_chunks)
            if is_collapse(old_chars, answer.chars + stored.chars(moved)):
                since_ms = page.old.collapsed_ms or leased.run.accepted_ms
                collapses[page.url] = Collapse(page, answer, old_chars, since_ms)
    return collapses


def has_lasted(leased: LeasedRun, collapse: Collapse) -> bool:
    """Tell whether an earlier run found this collapse, at least `confirmSecs` ago."""
    found_before = bool(collapse.page.old and collapse.page.old.collapsed_ms)
    lasted_ms = leased.run.accepted_ms - collapse.since_ms
    return found_before and lasted_ms >= leased.settings.guards.confirm_secs * 1000


def collapsed_together(
    request: Request,
    groups: list[PageGroup],
    pages: ObservedPages,
    collapses: Mapping[str, Collapse],
) -> set[str]:
    """Return the URLs of the pages that collapsed with many others of their site. No time confirms those."""
    together = set()
    for group in groups:
        urls = group.source_by_url.keys() & collapses.keys()
        # Else an outage that mixes in some 503s would shrink to a few pages, which time confirms.
        collapsed = urls | {url for url in group.source_by_url if _stays_collapsed(pages[url])}
        affected = len(collapsed)
        if any(collapses[url].answer.kind == "start" for url in urls):
            # A crawl ends at a maintenance page, and so never meets the other copies of it.
            unreached = {url for url in group.source_by_url if not pages[url].listed_by}
            affected = len(collapsed | unreached)
        if len(collapsed) >= request.guards.min_identical or group.is_nearly_all(affected):
            together |= urls
    return together


def with_collapse_clocks(
    documents: Mapping[str, DocumentState | None],
    decisions: PageDecisions,
    collapses: Mapping[str, Collapse],
) -> dict[str, DocumentState | None]:
    """Return the state entries that change, with a clock started for each held collapse, and none on a healed page."""
    entries = dict(documents)
    for url, decision in decisions.by_url.items():
        page = decision.page
        entry = entries.get(url, page.old)
        if entry is None:
            continue
        if decision.held and url in collapses:
            entry = _with_clock(entry, collapses[url].since_ms)
        elif entry.collapsed_ms and page.observations:
            entry = replace(entry, collapsed_ms=None)
        else:
            continue
        if entry == page.old:
            entries.pop(url, None)
        else:
            entries[url] = entry
    return entries


def stopped_clocks(
    pages: ObservedPages, collapses: Mapping[str, Collapse]
) -> dict[str, DocumentState]:
    """Return the state entries of the pages that have healed, with nothing changed but that their clocks are gone."""
    return {
        url: replace(page.old, collapsed_ms=None)
        for url, page in pages.items()
        if page.old and page.old.collapsed_ms and page.observations and url not in collapses
    }


def _stays_collapsed(page: ObservedPage) -> bool:
    """Tell whether an earlier run found a page collapsed, and this one could not read it."""
    return bool(page.old and page.old.collapsed_ms) and not page.observations


def _with_clock(entry: DocumentState, since_ms: int) -> DocumentState:
    """The validators go, or a server that kept them through the collapse would answer 304 as if it had healed."""
    seen = entry.seen.copy()
    seen.pop("etag", None)
    seen.pop("last_modified", None)
    return replace(entry, seen=seen, collapsed_ms=since_ms)


def _replaced_pages(
    page: ObservedPage, sources: RunSources, pages: ObservedPages
) -> Iterator[ObservedPage]:
    """Yield a page, and those that nobody read because their URLs now redirect to it permanently."""
    yield page
    for observation in page.observations:
        requested = observation.requested
        for url in (requested, *sources.known_pages.redirected_from(requested)):
            if url in pages and not pages[url].observations:
                yield pages[url]


def _may_have_collapsed(chunk_size_chars: int, old: DocumentState, answer: PageObservation) -> bool:
    """Rule out an ordinary edit without reading the log: the chunks that go are too few to hold so much text."""
    if answer.reread:
        return False
    leaving = len(old.chunks) - len(old.content_hashes() & _digests(answer.chunks or []))
    same_chunk_size = answer.seen is not None and answer.seen["reading"] == old.seen["reading"]
    if not same_chunk_size:
        return leaving > 0
    return is_collapse(answer.chars + leaving * chunk_size_chars, answer.chars)


def _digests(chunks: list[list[str]]) -> set[str]:
    return {chunk[1] for chunk in chunks}
