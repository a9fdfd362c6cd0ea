"""From a source's URL to its listing. The URL is the listing itself, or a page of a site that offers one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from deltasync import extract
from deltasync.decoding import decode
from deltasync.discover.formats import read_listing
from deltasync.discover.read_listings import ListingProgress, ListingReader
from deltasync.discover.scope import Reach, Scope, refuse_diversion
from deltasync.errors import SourceError
from deltasync.fetch.port import Fetched, Fetcher
from deltasync.identity.urls import origin_of, resolve
from deltasync.model.source import Source

MAX_FOLDERS_UP = 3
HEAD_BYTES = 1 << 17
_ABSENT = ("http_404", "http_410")
_LISTING_NAME = re.compile(r"\.(?:xml|gz|txt|rss|atom)$", re.IGNORECASE)
_SPELLING = re.compile(r"^https?://(?:www\.)?|(?:/(?:index)?)?(?:\.html?)?(?:\.md)?$")


class PreviousDiscovery(NamedTuple):
    """How a source's pages were found the last time."""

    method: str | None = None
    listing: str | None = None
    at_home: bool = False  # the start page stayed in its folder, and must do so now


class ListingFinder:
    """It keeps to the last listing while the site offers it: another may lack pages, or spell every URL differently.

    `walks` are those of earlier batches. After OutOfTime it holds all that is worth handing to the next.
    """

    def __init__(
        self,
        source: Source,
        fetcher: Fetcher,
        last: PreviousDiscovery,
        walks: list[ListingProgress],
    ) -> None:
        self._source, self._fetcher, self._last, self.walks = source, fetcher, last, walks
        self._walker = ListingReader(source, fetcher)

    def choose(self) -> ListingProgress:
        """A finished walk, or one with the method `crawl`. Raises SourceError if there is nothing to go by."""
        source, wanted = self._source, self._source.discover or "auto"
        own_name = _name(source.url, origin_of(source.url))
        for walk in self.walks[
            -1:
        ]:  # before anything is asked again, so that even the shortest batch gets on
            if self._walker.finish(walk).names == [own_name]:
                return walk
        start = self._walker.get(source.url)
        is_listing = bool(_LISTING_NAME.search(source.url.partition("?")[0]))
        if (
            listing := read_listing(start, wanted if is_listing else None)
            if start.outcome != "gone"
            else None
        ):
            reach: Reach = "anywhere" if listing.method == "feed" else "host"
            self.walks.append(
                walk := ListingProgress(listing.method, start.final_url, reach, names=[own_name])
            )
            self._walker.take(walk, source.url, listing)
            return self._walker.finish(walk)
        if is_listing or self._last.listing == own_name:
            reason = start.reason if start.outcome == "gone" else "not_a_listing"
            raise SourceError(
                reason, "there is no sitemap, feed or llms.txt at this URL: it may be an error page"
            )
        return self._on_site(start, wanted)

    def _on_site(self, start: Fetched, wanted: str) -> ListingProgress:
        if self._last.at_home:
            refuse_diversion(start)
        for method in self._methods(wanted):
            if found := self._search(method, start, required=method == wanted):
                return found
        if wanted != "auto":
            raise SourceError(
                "no_listing",
                f'the site offers no {wanted}: give its URL, or use "discover": "auto"',
            )
        return ListingProgress("crawl", start.final_url)

    def _methods(self, wanted: str) -> list[str]:
        """A feed is never the best that a whole site offers: it names only what is recent."""
        if wanted != "auto":
            return [wanted]
        return {"llms.txt": ["llms.txt"], None: ["sitemap", "llms.txt"]}.get(
            self._last.method, ["sitemap"]
        )

    def _search(self, method: str, start: Fetched, required: bool) -> ListingProgress | None:
        """An outage of the last listing is a failure. Any other that does not work is just not on offer."""
        poor = []
        for names, urls in self._candidates(
            method, start, settled=required or method == self._last.method
        ):
            walk = self._walk(
                ListingProgress(
                    method,
                    start.final_url,
                    "anywhere" if method == "feed" else "folder",
                    urls,
                    names,
                )
            )
            if not walk.readable and all(reason in _ABSENT for _, reason, *_ in walk.failures):
                continue
            if self._last.listing in names or (
                walk.pages and walk.complete and self._covers(walk, start)
            ):
                return walk
            poor.append(walk)
        return (
            max(poor, key=lambda walk: (bool(walk.pages), bool(walk.readable)), default=None)
            if required
            else None
        )

    def _walk(self, walk: ListingProgress) -> ListingProgress:
        if done := next((done for done in self.walks if done.names == walk.names), None):
            return done
        self.walks.append(walk)
        return self._walker.finish(walk)

    def _candidates(
        self, method: str, start: Fetched, settled: bool
    ) -> Iterator[tuple[list[str], list[str]]]:
        """The names and the URLs of each listing that the site may have, the best first."""
        origin = origin_of(start.final_url)
        folders = _folders(Scope(self._source, start.final_url).folder)
        if method == "feed":
            guesses = _advertised_feeds(start)
        elif method == "llms.txt":
            guesses = [f"{origin}{folder}llms.txt" for folder in folders]
        else:
            if declared := self._declared(origin, settled):
                yield ["/robots.txt", *(_name(url, origin) for url in declared)], list(declared)
            paths = [f"{folder}sitemap.xml" for folder in folders] + [
                "/sitemap_index.xml",
                "/sitemap.txt",
            ]
            guesses = [origin + path for path in paths if origin + path not in declared]
        yield from (([_name(url, origin)], [url]) for url in guesses)

    def _declared(self, origin: str, settled: bool) -> list[str]:
        try:
            return [
                url for named in self._fetcher.sitemaps(origin) if (url := resolve(named, origin))
            ]
        except SourceError:
            if settled:  # a guess might find only some of the sitemaps that robots.txt names
                raise
            return []

    def _covers(self, walk: ListingProgress, start: Fetched) -> bool:
        """A listing that lacks most of what the start page links to is not of this site, or not all of it."""
        if walk.method == "feed":
            return True
        links: list[str] = []
        with suppress(SourceError):
            links = extract.read_document(
                start.body,
                url=start.final_url,
                content_type=start.content_type,
                options=extract.ReadOptions(),
                want_links=True,
            ).links
        scope, listed = (
            Scope(self._source, start.final_url),
            {_SPELLING.sub("", url) for url in walk.pages},
        )
        linked = {_SPELLING.sub("", url.partition("?")[0]) for url in links if scope.follows(url)}
        return len(walk.pages) > self._source.max_pages or 2 * len(linked & listed) >= len(linked)


def _name(url: str, origin: str) -> str:
    """Without the site's own origin, so that a listing stays the same one when the site moves."""
    return url.removeprefix(origin) if origin_of(url) == origin else url


def _folders(folder: str) -> list[str]:
    """The folder, the nearest ones above it, and the root."""
    ends = [match.end() for match in re.finditer("/", folder)]
    return list(dict.fromkeys([*(folder[:end] for end in ends[::-1][:MAX_FOLDERS_UP]), "/"]))


def _advertised_feeds(start: Fetched) -> list[str]:
    from selectolax.lexbor import LexborHTMLParser

    head = LexborHTMLParser(decode(start.body[:HEAD_BYTES], start.content_type, markup=True))
    links = head.css("link[href][type*=rss], link[href][type*=atom]")[:3]
    return [
        url for link in links if (url := resolve(link.attributes["href"] or "", start.final_url))
    ]
