"""Reading one listing: a sitemap, a feed or an llms.txt."""

import gzip
import io
import re
import zlib
from dataclasses import dataclass, field
from typing import Literal

from deltasync import extract
from deltasync.decoding import decode
from deltasync.discover.xml_entries import ROOT, Entry, read_entries
from deltasync.errors import SourceError
from deltasync.fetch.port import Fetched
from deltasync.identity.urls import resolve

Method = Literal["sitemap", "feed", "llms.txt"]
MAX_LISTING_BYTES = 50 << 20  # the sitemap protocol's own limit
_HEAD_CHARS = 4096
_WHOLE_PAGE = re.compile(r"<(?:!doctype html|html|head|body)[\s>]", re.IGNORECASE)
# A heading, a link, or a URL that ends its line. An error in plain text, JSON or a scrap of HTML has none.
_MARKDOWN = re.compile(r"^#|\]\(|(?<!\S)<?https?://[^\s\"]+[ \t\r]*$", re.MULTILINE)
_LLMS = re.compile(r"/llms(-full|-small)?\.txt$")


@dataclass
class Listing:
    method: Method
    pages: list[tuple[str, str | None]] = field(default_factory=list)  # URL and lastmod
    nested: list[str] = field(default_factory=list)
    whole: bool = True


def read_listing(response: Fetched, expected: str | None) -> Listing | None:
    """None if this is no listing, such as an error page. Raises SourceError if it is one, and unreadable."""
    body = _unzipped(response)
    text, base = decode(body, response.content_type, markup=True), response.final_url
    root = ROOT.search(text, 0, _HEAD_CHARS)
    if root and expected != "llms.txt" and not _WHOLE_PAGE.search(text, 0, root.start()):
        entries, whole = read_entries(text, root)
        listing = (
            _sitemap(entries, base)
            if root[1].lower() in ("urlset", "sitemapindex")
            else _feed(entries, base)
        )
        listing.whole &= whole
        return listing
    if expected == "llms.txt" or _LLMS.search(base):
        return (
            _llms(text, base)
            if _MARKDOWN.search(text) and not _WHOLE_PAGE.search(text, 0, _HEAD_CHARS)
            else None
        )
    return _plain_sitemap(text, base)


def _unzipped(response: Fetched) -> bytes:
    body = response.body
    if not body.startswith(b"\x1f\x8b"):
        return body
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_LISTING_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise SourceError(
            "truncated", f"the gzip file is cut short or damaged ({error})", True
        ) from None
    if len(body) > MAX_LISTING_BYTES:
        raise SourceError(
            "too_large", f"the listing unpacks to over {MAX_LISTING_BYTES >> 20} MiB: split it"
        )
    return response.scrub(body)


def _sitemap(entries: list[Entry], base: str) -> Listing:
    listing = Listing("sitemap")
    for entry in entries:
        if url := _target(entry.text("loc"), base):
            if entry.name == "sitemap" or re.search(r"sitemap[^/]*\.xml(?:\.gz)?$", url):
                listing.nested.append(url)
            else:
                listing.pages.append((url, (entry.text("lastmod") or "")[:64] or None))
    if entries and not listing.pages and not listing.nested:
        raise SourceError("bad_listing", "no entry of the sitemap has a <loc> with an http(s) URL")
    return listing


def _feed(entries: list[Entry], base: str) -> Listing:
    targets = (
        _target(_item_link(entry), base) for entry in entries if entry.name in ("item", "entry")
    )
    return Listing("feed", [(url, None) for url in targets if url])


def _item_link(entry: Entry) -> str | None:
    links = (f.attributes for f in entry.fields if f.name == "link" and "href" in f.attributes)
    alternate = next(
        (link["href"] for link in links if link.get("rel", "alternate") == "alternate"), None
    )
    identity = entry.text("guid") or entry.text("id") or ""
    return entry.text("link") or alternate or (identity if identity.startswith("http") else None)


def _llms(text: str, base: str) -> Listing:
    """`llms-full.txt` and its kin repeat the pages that are listed, and are left out."""
    options = extract.ReadOptions()
    document = extract.read_document(
        text.encode(),
        url=base,
        content_type="text/markdown; charset=utf-8",
        options=options,
        want_links=True,
    )
    listing = Listing("llms.txt")
    for url in document.links:
        if not (name := _LLMS.search(url)):
            listing.pages.append((url, None))
        elif not name[1]:
            listing.nested.append(url)
    return listing


def _plain_sitemap(text: str, base: str) -> Listing | None:
    lines = [
        line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")
    ]
    urls = [
        url
        for line in lines
        if re.fullmatch(r"(?i)https?://\S+", line) and (url := resolve(line, base))
    ]
    return Listing("sitemap", [(url, None) for url in urls]) if len(urls) * 2 > len(lines) else None


def _target(reference: str | None, base: str) -> str | None:
    return resolve(reference, base) if reference else None
