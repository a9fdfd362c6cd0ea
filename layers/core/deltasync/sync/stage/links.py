"""Gathering the links that a batch's crawled pages have, for the next plan."""

from collections import defaultdict

from deltasync.identity.ids import content_hash
from deltasync.identity.sessions import clean_links
from deltasync.log.state import DocumentState, PageSeen
from deltasync.model.source import Source
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import CrawledPage, DiscoveredUrls, Task
from deltasync.sync.observations import FailedTask, PageObservation

CONTENT_HASH_CHARS = 12

_Level = tuple[int, int]  # a source's position, and a depth


class LinkCollector:
    """Keeps each link once for each source and depth, and notes which pages have it."""

    def __init__(self, leased: LeasedRun) -> None:
        self._leased = leased
        self._numbers: defaultdict[_Level, dict[str, int]] = defaultdict(dict)
        self._pages: defaultdict[_Level, list[CrawledPage]] = defaultdict(list)

    def add(self, task: Task, observation: PageObservation | FailedTask, links: str | None) -> None:
        """Note one crawled page. `links` has one URL a line."""
        source = self._leased.sources[task.source]
        level = (task.source, task.depth)
        numbers = self._numbers[level]
        urls = discovered_links(source, task.url, links)
        page = CrawledPage([numbers.setdefault(url, len(numbers)) for url in urls])
        if isinstance(observation, PageObservation) and observation.status in ("read", "same"):
            old = self._leased.state.document(observation.url)
            page = _with_content(page, observation, old)
            if old and _only_session_ids_differ(source, observation, old.seen):
                observation.seen = None  # Or the state would be written on every run.
        if urls or page.text:
            self._pages[level].append(page)

    def findings(self) -> list[DiscoveredUrls]:
        return [
            DiscoveredUrls(
                source, depth=depth, links=list(self._numbers[source, depth]), crawled=pages
            )
            for (source, depth), pages in self._pages.items()
        ]


def discovered_links(source: Source, page_url: str, links: str | None) -> list[str]:
    """Return the URLs that a page's stored links stand for in a source."""
    return clean_links(links.split("\n"), page_url, source.drop_params) if links else []


def _with_content(
    page: CrawledPage, observation: PageObservation, old: DocumentState | None
) -> CrawledPage:
    chunks = observation.chunks_after(old)
    text = " ".join(digest for _, digest in chunks)
    paths = "\0".join(path for path, _ in chunks)
    address = observation.url.partition("?")[0].partition(";")[0]
    return page._replace(
        address=content_hash(address)[:CONTENT_HASH_CHARS],
        text=content_hash(text)[:CONTENT_HASH_CHARS],
        content=content_hash(text + paths)[:CONTENT_HASH_CHARS] if chunks else None,
    )


def _only_session_ids_differ(source: Source, observation: PageObservation, old: PageSeen) -> bool:
    seen = observation.seen
    if seen is None or observation.chunks is not None or "links" not in old:
        return False
    if seen.get("links") == old["links"]:
        return False
    if {**seen, "body": old["body"], "links": old["links"]} != old:
        return False
    before = discovered_links(source, observation.requested, old["links"])
    return before == discovered_links(source, observation.requested, seen.get("links"))
