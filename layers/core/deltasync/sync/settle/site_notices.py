"""Saying what a site's discovery left out: one short notice for each kind, since every run stores them."""

from collections.abc import Callable

from deltasync.fetch.local import folder_url
from deltasync.identity.urls import origin_of
from deltasync.model.result import Notice
from deltasync.sync.observations import DISCOVERED
from deltasync.sync.settle.pages.observed import ObservedPages
from deltasync.sync.settle.sources import CheckedSource
from deltasync.sync.stage.links import discovered_links

MAX_EXAMPLES = 3
MAX_EXAMPLES_CHARS = 100  # The first example is given in any case.
MAX_URL_CHARS = 100


def site_notices(source: CheckedSource, pages: ObservedPages, twins: list[str]) -> list[Notice]:
    """Summarise the URLs of a site that gave no page. `twins` are those that have begun to differ."""
    assert source.site, "only a site has discovered URLs"
    skipped = [page for page in source.pages if page.status == "skipped"]
    forbidden = [page.requested for page in skipped if page.reason == "robots_disallowed"]
    unreadable = [page.requested for page in skipped if page.reason != "robots_disallowed"]
    unreadable += source.site.files
    gone = [page for page in source.pages if page.status == "gone"]
    broken = [page.requested for page in gone if page.kind in DISCOVERED]

    def plain(url: str) -> str:
        return short_url(url, source)

    def with_referrer(url: str) -> str:
        referrer = _referrer(url, source, pages)
        return f"{plain(url)} (on {plain(referrer)})" if referrer else plain(url)

    kinds = [
        ("skipped_files", "unreadable file(s) skipped", unreadable, plain),
        ("skipped_links", "link(s) out of the folder skipped", source.site.outward_links, plain),
        ("robots_disallowed", "URL(s) forbidden by robots.txt", forbidden, plain),
        ("broken_links", "broken link(s)", broken, with_referrer),
        ("twins_differ", "twin(s) now differ, and are added if that lasts", twins, plain),
    ]
    return [
        Notice(source=source.name, kind=kind, message=_summary(what, urls, describe))
        for kind, what, urls, describe in kinds
        if urls
    ]


def short_url(url: str, source: CheckedSource) -> str:
    """Return a URL for a message: without the source's own origin, and of a bounded length."""
    if source.source.is_local:
        url = url.removeprefix(folder_url(source.source))
    elif origin_of(url) == origin_of(source.source.url):
        url = url.removeprefix(origin_of(url))
    return url if len(url) <= MAX_URL_CHARS else url[:MAX_URL_CHARS] + "..."


def _summary(what: str, urls: list[str], describe: Callable[[str], str]) -> str:
    examples = [describe(url) for url in sorted(urls)[:MAX_EXAMPLES]]
    while len(examples) > 1 and sum(map(len, examples)) > MAX_EXAMPLES_CHARS:
        examples.pop()
    lead = ":" if len(examples) == len(urls) else ", such as"
    return f"{len(urls):,} {what}{lead} {', '.join(examples)}"


def _referrer(url: str, source: CheckedSource, pages: ObservedPages) -> str | None:
    """Return the first crawled page that links to a URL."""
    last_segment = url.partition("?")[0].rstrip("/").rpartition("/")[2]
    for observation in source.pages:
        if observation.status not in ("read", "same"):
            continue
        old = pages[observation.url].old
        seen = observation.seen or (old.seen if old else None)
        links = seen.get("links", "") if seen else ""
        # The first test only spares most pages the second.
        if last_segment in links and url in discovered_links(source.source, observation.url, links):
            return observation.url
    return None
