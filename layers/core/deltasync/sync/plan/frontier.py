"""Turning what batches found of a site into tasks, each page once and within the source's limits."""

from collections import Counter
from collections.abc import Sequence

from deltasync.discover.scope import Scope, may_be_readable
from deltasync.identity.sessions import clean_url
from deltasync.log.state import State
from deltasync.model.source import Source
from deltasync.sync.messages import CrawledPage, DiscoveredUrls, Plan, Site, Task
from deltasync.sync.observations import TaskKind
from deltasync.sync.plan import repeats


class Frontier:
    """Adds tasks to a plan."""

    def __init__(self, sources: Sequence[Source], plan: Plan, state: State) -> None:
        self._sources = sources
        self._plan = plan
        self._state = state
        self._seen: dict[int, set[str]] = {}

    def add(self, found: DiscoveredUrls) -> None:
        position = found.source
        site = self._plan.sites[str(position)]
        site.method = found.method or site.method
        site.root = found.root or site.root
        site.complete &= found.complete
        site.listings += found.listings
        site.files += found.files
        site.outward_links += found.outward_links
        site.capped = found.capped or site.capped
        kind: TaskKind = "page" if found.method == "file" else "listed"
        if found.method == "crawl":
            self._visit(site, Task("start", position, self._sources[position].url))
        for url, lastmod in found.pages:
            site.linked = True
            self._visit(site, Task(kind, position, url, hint=lastmod))
        if (found.links or found.crawled) and site.root:
            self._follow_links(site, site.root, found)

    def _follow_links(self, site: Site, root: str, found: DiscoveredUrls) -> None:
        source = self._sources[found.source]
        scope = Scope(source, root)
        seen = self._seen_by(found.source)
        start_urls = {source.url, root}
        start_urls |= {clean_url(url, source.drop_params) for url in start_urls}
        files = set(site.files)
        dead_ends = _links_only_of(repeats.note_level(site, found.crawled, found.depth), found)
        for number, url in enumerate(found.links):
            if url in start_urls or url in seen or url in files or not scope.allows(url):
                continue
            # A copy that the stream already has stays, or its removal would pass for a change.
            if scope.is_unwanted_copy(url) and self._state.document(url) is None:
                continue
            if not may_be_readable(url):
                site.files.append(url)
            elif number in dead_ends:
                site.trapped = True
                site.capped = "repeated text"
            else:
                site.linked = True
                self._visit(site, Task("link", found.source, url, found.depth + 1))

    def _seen_by(self, position: int) -> set[str]:
        if position not in self._seen:
            self._seen[position] = set(self._plan.sites[str(position)].seen)
        return self._seen[position]

    def _visit(self, site: Site, task: Task) -> None:
        source = self._sources[task.source]
        seen = self._seen_by(task.source)
        if task.url in seen:
            return
        if len(seen) >= source.max_pages:
            site.capped = "maxPages"
        elif task.depth > source.max_depth:
            site.capped = "maxDepth"
        else:
            seen.add(task.url)
            site.seen.append(task.url)
            self._plan.pending.append(task)


def _links_only_of(pages: list[CrawledPage], found: DiscoveredUrls) -> set[int]:
    """Return the numbers of the links that these pages have, and no other page of `found` has."""
    if not pages:
        return set()
    theirs = Counter(number for page in pages for number in page.links)
    everyones = Counter(number for page in found.crawled for number in page.links)
    return {number for number, count in theirs.items() if count == everyones[number]}
