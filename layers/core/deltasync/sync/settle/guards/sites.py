"""Which pages are judged together, and how many of them are many."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from deltasync.identity.urls import host_of
from deltasync.model.request import Request
from deltasync.sync.settle.pages.observed import ObservedPage
from deltasync.sync.settle.sources import CheckedSource, RunSources

NEARLY_ALL = 0.8
FEWEST_OF_A_SITE = 2
FEWEST_OF_A_HOST = 3  # URLs that were named one by one may be a small part of their site


@dataclass
class PageGroup:
    """The known pages of one source, or of the single-page sources on one host."""

    host: str | None
    source_by_url: dict[str, CheckedSource] = field(default_factory=dict)

    def is_nearly_all(self, count: int) -> bool:
        """Tell whether so many pages stand for the whole group, however small it is."""
        fewest = FEWEST_OF_A_HOST if self.host else FEWEST_OF_A_SITE
        return count >= max(fewest, NEARLY_ALL * len(self.source_by_url))


def page_groups(
    request: Request, sources: RunSources, pages: Iterable[ObservedPage]
) -> list[PageGroup]:
    """Group the pages that the state has. Each comes with its source."""
    groups: defaultdict[int | str, dict[str, CheckedSource]] = defaultdict(dict)
    for page in pages:
        if page.old:
            for source in guarding_sources(page, sources):
                groups[_group_of(request, source)].setdefault(page.url, source)
    return [PageGroup(key if isinstance(key, str) else None, own) for key, own in groups.items()]


def guarding_sources(page: ObservedPage, sources: RunSources) -> list[CheckedSource]:
    """Return a page's owners in the request, or else the sources that met it, since their 404 removes it too."""
    owners = [sources.by_name[name] for name in page.old_owners if name in sources.by_name]
    if owners:
        return owners
    return [sources.by_position[position] for position in sorted(page.gone_for | page.listed_by)]


def _group_of(request: Request, source: CheckedSource) -> int | str:
    """Sources of one page each are judged together by host: alone, none could ever lose enough to be held.

    While a removal is held, such a source also has the page that its URL now redirects to.
    """
    documents = source.known.documents if source.known else 0
    has_few_pages = documents < max(2, request.guards.min_removals)
    if has_few_pages and not source.source.lists_pages and not source.dropped_discover:
        return host_of(source.source.url)
    return source.position
