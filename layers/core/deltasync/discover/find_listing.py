"""From a source's URL to its listing. The URL is the listing itself, or a page of a site that offers one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from deltasync import extract
from deltasync.decoding import decode
from deltasync.discover.formats import Listing, read_listing
from deltasync.discover.read_listings import ListingProgress, ListingReader
from deltasync.discover.scope import Reach, Scope, refuse_diversion
from deltasync.errors import SourceError
from deltasync.fetch.port import GONE_REASONS, Fetched, Fetcher
from deltasync.identity.sessions import clean_links
from deltasync.identity.urls import origin_of, resolve
from deltasync.model.source import Source

MAX_FOLDERS_UP = 3
MAX_ADVERTISED_FEEDS = 3
HEAD_BYTES = 1 << 17
_LISTING_EXTENSION = re.compile(r"\.(?:xml|gz|txt|rss|atom)$", re.IGNORECASE)
# The parts in which a listing and a link often spell one page differently.
_SPELLING_VARIANTS = re.compile(r"^https?://(?:www\.)?|(?:/(?:index)?)?(?:\.html?)?(?:\.md)?$")


class PreviousDiscovery(NamedTuple):
    """How a source's pages were found the last time."""

    method: str | None = None
    listing: str | None = None
    at_home: bool = False  # the start page stayed in its folder, and must do so now


class _Candidate(NamedTuple):
    """A listing that a site may have."""

    names: list[str]
    urls: list[str]


class ListingFinder:
    """Chooses a source's listing, and reads it.

    It keeps to the previous listing while the site offers it: another may lack pages, or spell every
    URL differently. `walks` has the progress of each listing that was tried, in this batch or earlier
    ones. After OutOfTime it holds all that the next batch needs.
    """

    def __init__(
        self,
        source: Source,
        fetcher: Fetcher,
        previous: PreviousDiscovery,
        walks: list[ListingProgress],
    ) -> None:
        self._source = source
        self._fetcher = fetcher
        self._previous = previous
        self._reader = ListingReader(source, fetcher)
        self.walks = walks

    def choose(self) -> ListingProgress:
        """Return the listing, read to its end, or an empty one with the method `crawl`.

        Raises SourceError if there is nothing to go by.
        """
        url = self._source.url
        wanted = self._source.discover or "auto"
        own_name = _listing_name(url, origin_of(url))
        # This comes before anything is fetched again, so that even the shortest batch makes progress.
        if self.walks:
            resumed = self._reader.finish(self.walks[-1])
            if resumed.names == [own_name]:
                return resumed

        start = self._reader.get(url)
        is_gone = start.outcome == "gone"
        named_like_a_listing = bool(_LISTING_EXTENSION.search(url.partition("?")[0]))
        listing = None if is_gone else read_listing(start, wanted if named_like_a_listing else None)
        if listing:
            return self._read_own_listing(listing, start, own_name)

        was_a_listing = self._previous.listing == own_name
        if named_like_a_listing or was_a_listing:
            reason = start.reason if is_gone else "not_a_listing"
            message = "there is no sitemap, feed or llms.txt at this URL: it may be an error page"
            raise SourceError(reason, message)
        return self._find_on_site(start, wanted)

    def _read_own_listing(self, listing: Listing, start: Fetched, name: str) -> ListingProgress:
        """Read on from a source whose own URL is a listing."""
        reach: Reach = "anywhere" if listing.method == "feed" else "host"
        progress = ListingProgress(listing.method, start.final_url, reach, names=[name])
        self.walks.append(progress)
        self._reader.add(progress, self._source.url, listing)
        return self._reader.finish(progress)

    def _find_on_site(self, start: Fetched, wanted: str) -> ListingProgress:
        if self._previous.at_home:
            refuse_diversion(start)
        for method in self._methods_to_try(wanted):
            found = self._search(method, start, required=method == wanted)
            if found:
                return found
        if wanted != "auto":
            message = f'the site offers no {wanted}: give its URL, or use "discover": "auto"'
            raise SourceError("no_listing", message)
        return ListingProgress("crawl", start.final_url)

    def _methods_to_try(self, wanted: str) -> list[str]:
        if wanted != "auto":
            return [wanted]
        # A feed is never the best that a whole site offers: it names only what is recent.
        if self._previous.method is None:
            return ["sitemap", "llms.txt"]
        if self._previous.method == "llms.txt":
            return ["llms.txt"]
        return ["sitemap"]

    def _search(self, method: str, start: Fetched, required: bool) -> ListingProgress | None:
        """Return the site's first good listing of one kind. If `required`, a poor one will do."""
        relied_on = required or method == self._previous.method
        reach: Reach = "anywhere" if method == "feed" else "folder"
        poor = []
        for candidate in self._candidates(method, start, relied_on):
            unread = ListingProgress(
                method, start.final_url, reach, queue=candidate.urls, names=candidate.names
            )
            progress = self._read_once(unread)
            if _is_absent(progress):
                continue
            # An outage of the previous listing is a failure. Any other that does not work is passed over.
            if self._previous.listing in candidate.names:
                return progress
            if progress.pages and progress.complete and self._covers_site(progress, start):
                return progress
            poor.append(progress)
        if not required or not poor:
            return None
        return max(poor, key=lambda progress: (bool(progress.pages), bool(progress.readable)))

    def _read_once(self, unread: ListingProgress) -> ListingProgress:
        """Read a listing, unless an earlier batch has."""
        for earlier in self.walks:
            if earlier.names == unread.names:
                return earlier
        self.walks.append(unread)
        return self._reader.finish(unread)

    def _candidates(self, method: str, start: Fetched, relied_on: bool) -> Iterator[_Candidate]:
        """Yield each listing of one kind that the site may have, the best first."""
        origin = origin_of(start.final_url)
        folders = _folder_and_parents(Scope(self._source, start.final_url).folder)
        if method == "feed":
            guesses = _advertised_feeds(start)
        elif method == "llms.txt":
            guesses = [f"{origin}{folder}llms.txt" for folder in folders]
        else:
            declared = self._declared_sitemaps(origin, relied_on)
            if declared:
                names = [_listing_name(url, origin) for url in declared]
                yield _Candidate(["/robots.txt", *names], list(declared))
            paths = [f"{folder}sitemap.xml" for folder in folders]
            paths += ["/sitemap_index.xml", "/sitemap.txt"]
            guesses = [origin + path for path in paths if origin + path not in declared]
        for url in guesses:
            yield _Candidate([_listing_name(url, origin)], [url])

    def _declared_sitemaps(self, origin: str, relied_on: bool) -> list[str]:
        try:
            references = self._fetcher.sitemaps(origin)
        except SourceError:
            if relied_on:  # A guess might find only some of the sitemaps that robots.txt names.
                raise
            return []
        urls = [resolve(reference, origin) for reference in references]
        return [url for url in urls if url]

    def _covers_site(self, progress: ListingProgress, start: Fetched) -> bool:
        """Whether a listing has at least half of what the start page links to.

        One that lacks most of it is not of this site, or is not all of it.
        """
        stopped_at_the_cap = len(progress.pages) > self._source.max_pages
        if progress.method == "feed" or stopped_at_the_cap:
            return True
        scope = Scope(self._source, start.final_url)
        links = clean_links(_links(start), start.url, self._source.drop_params)
        followed = [url.partition("?")[0] for url in links if scope.follows(url)]
        linked = {_SPELLING_VARIANTS.sub("", url) for url in followed}
        listed = {_SPELLING_VARIANTS.sub("", url) for url in progress.pages}
        return 2 * len(linked & listed) >= len(linked)


def _is_absent(progress: ListingProgress) -> bool:
    """Whether the site has no such listing, as opposed to having one that fails."""
    reasons = [reason for _url, reason, *_ in progress.failures]
    return not progress.readable and all(reason in GONE_REASONS for reason in reasons)


def _listing_name(url: str, origin: str) -> str:
    """Return a URL without the site's own origin, so that a listing stays the same when the site moves."""
    return url.removeprefix(origin) if origin_of(url) == origin else url


def _folder_and_parents(folder: str) -> list[str]:
    """Return the folder, the nearest ones above it, and the root."""
    root_first = [folder[: slash.end()] for slash in re.finditer("/", folder)]
    nearest = root_first[::-1][:MAX_FOLDERS_UP]
    return list(dict.fromkeys([*nearest, "/"]))


def _links(page: Fetched) -> list[str]:
    """Return the URLs that a page links to, or none if it is unreadable."""
    try:
        document = extract.read_document(
            page.body,
            url=page.final_url,
            content_type=page.content_type,
            options=extract.ReadOptions(),
            want_links=True,
        )
    except SourceError:
        return []
    return document.links


def _advertised_feeds(start: Fetched) -> list[str]:
    from selectolax.lexbor import LexborHTMLParser

    head = LexborHTMLParser(decode(start.body[:HEAD_BYTES], start.content_type, markup=True))
    links = head.css("link[href][type*=rss], link[href][type*=atom]")[:MAX_ADVERTISED_FEEDS]
    urls = [resolve(link.attributes["href"] or "", start.final_url) for link in links]
    return [url for url in urls if url]
