"""Absence needs evidence. This module decides whether a source has given it."""

from collections.abc import Iterator, Set
from typing import NamedTuple

from deltasync.sync.messages import Site
from deltasync.sync.observations import CRAWLED, FailedTask, PageObservation
from deltasync.sync.settle.pages.observed import ObservedPages
from deltasync.sync.settle.sources import CheckedSource, KnownPages, RunSources


class Completeness(NamedTuple):
    complete: bool  # the source named all that it has, so whatever else the state has of it is gone
    empty: bool = False  # and it named nothing
    discovery_complete: bool = False  # it is a site, and its listing or crawl came to its end
    discovery_changed: str | None = None  # how its pages were found, if not as the last time


SourceCompleteness = dict[int, Completeness]  # by source position


def judge_completeness(
    sources: RunSources, pages: ObservedPages, error_pages: Set[str]
) -> SourceCompleteness:
    """Judge each source. `error_pages` has the URLs of held pages that may hide others."""
    # An error page has lost the links of the page that it stands in for.
    with_error_pages = {position for url in error_pages for position in pages[url].listed_by}
    return {
        source.position: _judge(source, sources.known_pages, source.position in with_error_pages)
        for source in sources
    }


def _judge(source: CheckedSource, known_pages: KnownPages, has_error_pages: bool) -> Completeness:
    site = source.site
    if site is None:
        return Completeness(
            complete=source.finished and not source.failures and not has_error_pages,
            discovery_changed="without `discover`" if source.dropped_discover else None,
        )
    discovery_complete = _discovery_is_complete(source, site)
    lists_only_recent_pages = site.method == "feed"
    complete = (
        discovery_complete
        and not lists_only_recent_pages
        and not has_error_pages
        and not _lost_a_redirect(source, known_pages)
    )
    return Completeness(
        complete=complete,
        empty=complete and not site.linked,
        discovery_complete=discovery_complete,
        discovery_changed=_discovery_change(source, site),
    )


def _discovery_is_complete(source: CheckedSource, site: Site) -> bool:
    came_to_its_end = site.complete and source.finished and not site.capped
    entry_failed = any(failure.kind in ("listing", "start") for failure in source.failures)
    links_unknown = any(page.kind == "link" and page.blind for page in _unread(source))
    return came_to_its_end and not entry_failed and not links_unknown


def _lost_a_redirect(source: CheckedSource, known_pages: KnownPages) -> bool:
    """Tell whether a crawl could not read a URL that used to lead to a page, and so missed that page's links."""
    return any(
        page.kind in CRAWLED and known_pages.redirected_from(page.requested)
        for page in _unread(source)
    )


def _unread(source: CheckedSource) -> Iterator[FailedTask | PageObservation]:
    yield from source.failures
    yield from (page for page in source.pages if page.status == "skipped")


def _discovery_change(source: CheckedSource, site: Site) -> str | None:
    """Describe a method or a listing that stands in for another, since it may lack pages that are still there."""
    known = source.known
    if known is None or known.method is None:
        return None
    if known.method != site.method:
        chosen_by_user = source.source.discover != "auto"
        return None if chosen_by_user else f"by {site.method}, not {known.method}"
    if site.method == "feed" or known.url != source.source.url:
        return None
    if site.listings and known.listing and known.listing not in site.listings:
        return f"through {site.listings[0]}, not {known.listing}"
    return None
