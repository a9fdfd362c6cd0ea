"""Reading a listing and those nested in it, each once."""

from dataclasses import dataclass, field
from typing import Any

from deltasync.discover.formats import MAX_LISTING_BYTES, Listing, read_listing
from deltasync.discover.scope import Reach, Scope
from deltasync.errors import SourceError
from deltasync.fetch.port import Fetched, Fetcher, FetchRequest
from deltasync.identity.urls import origin_of
from deltasync.model.source import Source

MAX_LISTINGS = 5000
MAX_FAILURES = 20


@dataclass
class ListingProgress:
    """Plain data, so that a batch that runs out of time can hand it to the next."""

    method: str
    root: str
    reach: Reach = "folder"
    queue: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # where it begins; the state keeps the first
    visited: dict[str, bool] = field(default_factory=dict)
    pages: dict[str, str | None] = field(default_factory=dict)  # URL -> lastmod
    failures: list[list[Any]] = field(
        default_factory=list
    )  # URL, then the arguments of a SourceError
    complete: bool = True
    readable: int = 0
    outside: str | None = None  # the first page that the scope left out

    def fail(self, url: str, error: SourceError) -> None:
        self.failures.append([url, *error.args])
        self.complete = False


class ListingReader:
    def __init__(self, source: Source, fetcher: Fetcher) -> None:
        self._source, self._fetcher = source, fetcher

    def get(self, url: str) -> Fetched:
        source = self._source
        ask = FetchRequest(
            url, source.headers, source.params, origin_of(source.url), max_bytes=MAX_LISTING_BYTES
        )
        return self._fetcher.get(ask)

    def finish(self, walk: ListingProgress) -> ListingProgress:
        """Raises OutOfTime with the walk left fit to go on."""
        while walk.queue:
            url = walk.queue[0]
            if len(walk.visited) >= MAX_LISTINGS:
                walk.fail(
                    url,
                    SourceError(
                        "too_many_listings", f"a site can have {MAX_LISTINGS:,} sitemaps at most"
                    ),
                )
            if len(walk.visited) >= MAX_LISTINGS or len(walk.failures) >= MAX_FAILURES:
                break
            if (
                len(walk.pages) > self._source.max_pages
            ):  # one more than fits, which is how the cap comes to be seen
                break
            if url not in walk.visited:
                self._read(walk, url)
            del walk.queue[0]
        return walk

    def take(self, walk: ListingProgress, url: str, listing: Listing) -> None:
        scope = Scope(self._source, walk.root, walk.reach)
        walk.visited[url] = True
        walk.readable += 1
        walk.complete &= (
            listing.method == walk.method
        )  # a feed can serve as a sitemap, but names only what is recent
        walk.queue += [
            nested
            for nested in listing.nested[:MAX_LISTINGS]
            if walk.method == "sitemap" or scope.allows(nested)
        ]
        for page, lastmod in listing.pages:
            if scope.allows(page):
                walk.pages[page] = max(walk.pages.get(page) or "", lastmod or "") or None
            else:
                walk.outside = walk.outside or page
        if not listing.whole:
            walk.fail(url, SourceError("truncated", "the listing breaks off before its end", True))

    def _read(self, walk: ListingProgress, url: str) -> None:
        try:
            self.take(walk, url, require_listing(self.get(url), walk.method))
        except SourceError as error:
            walk.visited[url] = True
            walk.fail(url, error)


def require_listing(response: Fetched, method: str) -> Listing:
    if response.outcome == "gone":
        raise SourceError(response.reason, f"there is no {method} at this URL")
    if listing := read_listing(response, method):
        return listing
    raise SourceError(
        "not_a_listing", f"the answer is not a {method}: it may be an error or sign-in page"
    )
