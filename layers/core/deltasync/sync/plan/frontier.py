"""Turning what batches found of a site into tasks, each page once and within the source's limits."""

from collections.abc import Sequence

from deltasync.discover.scope import Scope
from deltasync.model.source import Source
from deltasync.sync.messages import DiscoveredUrls, Plan, Site, Task


class Frontier:
    """Adds tasks to a plan."""

    def __init__(self, sources: Sequence[Source], plan: Plan) -> None:
        self._sources = sources
        self._plan = plan
        self._seen: dict[int, set[str]] = {}

    def add(self, found: DiscoveredUrls) -> None:
        position = found.source
        site = self._plan.sites[str(position)]
        site.method = found.method or site.method
        site.root = found.root or site.root
        site.complete &= found.complete
        site.listings += found.listings
        if found.method == "crawl":
            self._visit(site, Task("start", position, self._sources[position].url))
        for url, lastmod in found.pages:
            site.linked = True
            self._visit(site, Task("listed", position, url, hint=lastmod))
        if found.links and site.root:
            self._follow_links(site, site.root, found)

    def _follow_links(self, site: Site, root: str, found: DiscoveredUrls) -> None:
        source = self._sources[found.source]
        scope = Scope(source, root)
        seen = self._seen_by(found.source)
        for url in found.links:
            is_start_page = url in (source.url, root)
            if not is_start_page and url not in seen and scope.follows(url):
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
