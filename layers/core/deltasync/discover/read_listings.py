"""Reading a listing and those nested in it, each once."""

from dataclasses import dataclass, field, replace
from typing import Any

from deltasync.discover.formats import MAX_LISTING_BYTES, Listing, read_listing
from deltasync.discover.scope import Reach, Scope
from deltasync.errors import SourceError
from deltasync.fetch.port import Fetched, Fetcher
from deltasync.fetch.source_request import source_request
from deltasync.identity.routes import without_route
from deltasync.identity.sessions import clean_links
from deltasync.model.source import Source

MAX_LISTINGS = 5000
MAX_FAILURES = 20


@dataclass
class ListingProgress:
    """How far a listing has been read. It is staged as JSON for the next batch, so its field names are stored."""

    method: str
    root: str  # where the source's URL led
    reach: Reach = "folder"
    queue: list[str] = field(default_factory=list)  # the listings that are still to be read
    names: list[str] = field(default_factory=list)  # where it begins; the state keeps the first
    visited: dict[str, bool] = field(default_factory=dict)
    pages: dict[str, str | None] = field(default_factory=dict)  # URL -> lastmod
    # Each is a URL, followed by the arguments of a SourceError.
    failures: list[list[Any]] = field(default_factory=list)
    complete: bool = True
    readable: int = 0  # how many listings could be read
    outside: str | None = None  # the first page that the scope left out

    def fail(self, url: str, error: SourceError) -> None:
        self.failures.append([url, *error.args])
        self.complete = False


class ListingReader:
    """Fetches and reads the listings of one source."""

    def __init__(self, source: Source, fetcher: Fetcher) -> None:
        self._source = source
        self._fetcher = fetcher

    def get(self, url: str) -> Fetched:
        """Fetch a URL that may be a listing."""
        request = replace(source_request(self._source, url), max_bytes=MAX_LISTING_BYTES)
        return self._fetcher.get(request)

    def finish(self, progress: ListingProgress) -> ListingProgress:
        """Read the queue to its end or to a limit. After OutOfTime, a later call can go on from `progress`."""
        while progress.queue:
            url = progress.queue[0]
            if len(progress.visited) >= MAX_LISTINGS:
                message = f"a site can have {MAX_LISTINGS:,} sitemaps at most"
                progress.fail(url, SourceError("too_many_listings", message))
                break
            if len(progress.failures) >= MAX_FAILURES:
                break
            # It takes one page more than fits, which is how later steps see that the cap was hit.
            if len(progress.pages) > self._source.max_pages:
                break
            if url not in progress.visited:
                self._read(progress, url)
            del progress.queue[0]
        return progress

    def add(self, progress: ListingProgress, url: str, listing: Listing) -> None:
        """Add one listing's pages to `progress`, and queue the listings nested in it."""
        scope = Scope(self._source, progress.root, progress.reach)
        progress.visited[url] = True
        progress.readable += 1
        if listing.method != progress.method:
            # A feed can serve as a sitemap, but names only what is recent.
            progress.complete = False
        for nested in listing.nested[:MAX_LISTINGS]:
            if progress.method == "sitemap" or scope.allows(nested):
                progress.queue.append(nested)
        named = [page if self._source.render else without_route(page) for page, _ in listing.pages]
        clean = clean_links(named, url, self._source.drop_params)
        for page, (_, lastmod) in zip(clean, listing.pages, strict=True):
            if scope.allows(page):
                latest = max(progress.pages.get(page) or "", lastmod or "")
                progress.pages[page] = latest or None
            elif not progress.outside:
                progress.outside = page
        if not listing.whole:
            message = "the listing breaks off before its end"
            progress.fail(url, SourceError("truncated", message, transient=True))

    def _read(self, progress: ListingProgress, url: str) -> None:
        try:
            listing = _require_listing(self.get(url), progress.method)
            self.add(progress, url, listing)
        except SourceError as error:
            progress.visited[url] = True
            progress.fail(url, error)


def _require_listing(response: Fetched, method: str) -> Listing:
    if response.outcome == "gone":
        raise SourceError(response.reason, f"there is no {method} at this URL")
    listing = read_listing(response, method)
    if listing is None:
        message = f"the answer is not a {method}: it may be an error or sign-in page"
        raise SourceError("not_a_listing", message)
    return listing
