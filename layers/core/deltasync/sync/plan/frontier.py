"""Turning what batches found of a site into tasks, each page once and within the source's limits."""

from deltasync.discover.scope import Scope
from deltasync.model.request import Request
from deltasync.sync.messages import DiscoveredUrls, Plan, Site, Task


class Frontier:
    def __init__(self, request: Request, plan: Plan) -> None:
        self._request, self._plan = request, plan
        self._seen: dict[int, set[str]] = {}

    def add(self, finding: DiscoveredUrls) -> None:
        position, source = finding.source, self._request.sources[finding.source]
        site = self._plan.sites[str(position)]
        site.method, site.root = finding.method or site.method, finding.root or site.root
        site.complete &= finding.complete
        site.listings += finding.listings
        if finding.method == "crawl":
            self._visit(site, Task("start", position, source.url))
        for url, lastmod in finding.pages:
            site.linked = True
            self._visit(site, Task("listed", position, url, hint=lastmod))
        if finding.links and site.root:
            scope = Scope(source, site.root)
            for url in finding.links:
                if (
                    url not in (source.url, site.root)
                    and url not in self._seen_by(position)
                    and scope.follows(url)
                ):
                    site.linked = True
                    self._visit(site, Task("link", position, url, finding.depth + 1))

    def _seen_by(self, position: int) -> set[str]:
        if position not in self._seen:
            self._seen[position] = set(self._plan.sites[str(position)].seen)
        return self._seen[position]

    def _visit(self, site: Site, task: Task) -> None:
        source, seen = self._request.sources[task.source], self._seen_by(task.source)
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
