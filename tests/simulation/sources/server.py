"""The world over HTTP, with its outages and its wrong validators, and a note of the error pages that it showed."""

import json
import zlib
from datetime import UTC, datetime
from email.utils import formatdate, parsedate_to_datetime
from html import escape

import httpx

from tests.simulation.readers import OVERSIZED
from tests.simulation.sources.world import (
    CALENDAR,
    CHILD,
    DATA,
    FEED,
    HOME,
    OWN_PARAM,
    PARENT,
    POST,
    REMARK,
    SHARED,
    SITE_PAGES,
    SITEMAP,
    TERMS,
    TWIN,
    prose,
)

MOVED_TERMS = f"{TERMS}-moved"

PAGE_OUTAGES = ("error", "error", "error", "refresh", "503", "cut", "oversized", "fatal")
SITE_OUTAGES = ("error", "varied error", "long error", "refresh")
FEED_OUTAGES = ("error", "503", "cut")
LISTING_OUTAGES = (*FEED_OUTAGES, "empty")
DATA_OUTAGES = (*LISTING_OUTAGES, "declared error", "declared error")
ERROR_PAGES = ("error", "varied error", "long error", "refresh")


class WorkerDied(BaseException):
    """The process that asked for this URL is gone."""


class Server:
    def __init__(self, chance, clock, world):
        self._chance = chance
        self._clock = clock
        self._world = world
        self.validators = chance.choice(("etag", "etag", "constant", "constant", "date", "none"))
        self.has_lastmod = not world.crawled and chance.random() < 0.3
        self._has_sessions = chance.random() < 0.25
        self._request_id = 1000

        self.outages = {}  # by URL
        self._last_outage = None
        self.has_trap = False
        self.twin_lags = False
        self.trap_requests = 0  # in this run
        self.error_pages = {}  # the kind that each page showed in this run
        self.collapsed_since_s = {}  # by page: the first run to find it so since one found it whole
        self._run_began_s = 0

    def begin_run(self):
        self.trap_requests = 0
        self.error_pages = {}
        self._run_began_s = self._clock.now()

    def break_something(self):
        """Begin an outage, often the last one again, and describe it."""
        if self._last_outage is None or self._chance.random() < 0.5:
            self._last_outage = self._choose_outage()
        kind, urls = self._last_outage
        self.outages.update(dict.fromkeys(urls, kind))
        return kind, *urls

    def _choose_outage(self):
        chance = self._chance
        world = self._world
        name = chance.choice(world.names)
        url = world.source(name)["url"]
        if name == "data":
            urls, kinds = [url], DATA_OUTAGES
        elif name == "site" and chance.random() < 0.3:
            urls, kinds = [HOME, *SITE_PAGES], SITE_OUTAGES
        elif name == "site" and chance.random() < 0.75:
            urls, kinds = [chance.choice(SITE_PAGES)], PAGE_OUTAGES
        else:
            urls = [url]
            kinds = {SITEMAP: LISTING_OUTAGES, FEED: FEED_OUTAGES}.get(url, PAGE_OUTAGES)
        return chance.choice(kinds), urls

    def answer(self, request):
        self._request_id += 1
        url = str(request.url).partition("?")[0]
        if url.endswith("/maintenance"):
            return _whole(self._error_page(url, "error"))
        if url == CALENDAR:
            return self._calendar(request)
        unit = {TWIN: SHARED, MOVED_TERMS: TERMS}.get(url, url)
        outage = self.outages.get(unit)
        if outage in ERROR_PAGES:
            self.error_pages[unit] = outage
            self.collapsed_since_s.setdefault(unit, self._run_began_s)
            return _whole(self._error_page(url, outage))
        match outage:
            case "503":
                return httpx.Response(503)
            case "fatal":
                raise WorkerDied
            case "oversized":
                return httpx.Response(200, content=OVERSIZED)
        if url in (SITEMAP, FEED, DATA):
            body = self._records(outage) if url == DATA else self._listing(url, outage)
            return self._deliver(request, body, zlib.crc32(body.encode()), None, outage)
        if unit not in self._world.pages:
            return _whole(self._html("<p>A page that nothing names.</p>"))
        return self._page(request, url, unit, outage)

    def _page(self, request, url, unit, outage):
        world = self._world
        is_member = "X-Edition" in request.headers
        if url == TERMS and world.terms_moved:
            return _whole(_refresh(MOVED_TERMS))
        if unit in world.deleted and not is_member:
            return httpx.Response(404)
        lags = url == TWIN and self.twin_lags
        revision = world.earlier[unit] if lags else world.pages[unit]
        if not outage and revision.words:
            self.collapsed_since_s.pop(unit, None)
        elif not outage:
            self.collapsed_since_s.setdefault(unit, self._run_began_s)

        links = self._links(unit)
        sections = "".join(
            f'<h2>{heading}</h2><p>{text}</p><p class="remark">{REMARK}</p>'
            for heading, text in world.sections(
                unit, revision, request.headers.get("Accept-Language")
            )
        )
        # As on many servers, the validators are those of the file, whatever language it is sent in.
        tag = zlib.crc32(repr((revision, links)).encode())
        modified_s = None if unit == HOME else revision.modified_s
        return self._deliver(request, self._html(sections, links), tag, modified_s, outage)

    def _deliver(self, request, body, tag, modified_s, outage):
        headers = {}
        if self.validators == "date" and modified_s:
            headers["Last-Modified"] = formatdate(modified_s, usegmt=True)
        elif self.validators != "none":
            headers["ETag"] = '"same"' if self.validators == "constant" else f'"{tag}"'
        if outage == "cut":
            part = body[: len(body) * 7 // 10].encode()
            return httpx.Response(200, headers=headers, stream=httpx.ByteStream(part))
        if _is_unmodified(request, headers):
            return httpx.Response(304, headers=headers)
        return _whole(body, headers)

    def _links(self, url):
        world = self._world
        if url == HOME:
            linked = [each for each in self._listed() if each != CHILD]
            return linked + [CALENDAR] * self.has_trap
        return [CHILD] if url == PARENT and world.crawled and CHILD in world.listed else []

    def _listed(self):
        world = self._world
        twins = [TWIN] if world.has_twin and SHARED in world.listed else []
        return sorted(world.listed) + twins

    def _html(self, content, links=()):
        menu = "".join(f'<a href="{escape(self._with_session(url))}">on</a>' for url in links)
        return f"<html><body><nav>{menu}</nav><main>{content}</main></body></html>"

    def _with_session(self, url):
        has_session = self._has_sessions and "?" not in url
        query = f"PHPSESSID={self._request_id}&{OWN_PARAM}={self._request_id}"
        return f"{url}?{query}" if has_session else url

    def _error_page(self, url, kind):
        if kind == "refresh":
            return _refresh("/maintenance")
        wording = {"varied error": prose(url, 3), "long error": prose("sorry", 40)}
        return self._html(f"<p>{wording.get(kind, 'Back soon')}. Request {self._request_id}.</p>")

    def _calendar(self, request):
        if not self.has_trap:
            return httpx.Response(404)
        self.trap_requests += 1
        day = request.url.params.get("day", "")
        later = [f"{CALENDAR}?day={day}{digit}" for digit in "12"]
        return _whole(self._html("<p>No events.</p>", later))

    def _listing(self, url, outage):
        if url == FEED:
            items = f"<item><link>{POST}</link></item>" if self._world.in_feed else ""
            return f'<rss version="2.0"><channel><title>News</title>{items}</channel></rss>'
        entries = (
            f"<url><loc>{escape(self._with_session(each))}</loc>{self._lastmod(each)}</url>"
            for each in ([] if outage == "empty" else self._listed())
        )
        return f"<urlset>{''.join(entries)}</urlset>"

    def _lastmod(self, url):
        if not self.has_lastmod or url == TWIN:
            return ""
        modified = datetime.fromtimestamp(self._world.pages[url].modified_s, UTC)
        return f"<lastmod>{modified.isoformat()}</lastmod>"

    def _records(self, outage):
        records = [{"id": key, "stamp": 0, "state": n} for key, n in self._world.records.items()]
        if outage == "declared error":
            return json.dumps({"data": records[1:], "error": "a shard timed out"})
        return json.dumps({"data": [] if outage == "empty" else records})


def _whole(body, headers=None):
    return httpx.Response(200, headers=headers, content=body.encode())


def _refresh(target):
    head = f'<meta http-equiv="refresh" content="0; url={target}">'
    return f"<html><head>{head}</head><body><p>One moment.</p></body></html>"


def _is_unmodified(request, headers):
    if "ETag" in headers:
        return request.headers.get("If-None-Match") == headers["ETag"]
    since = request.headers.get("If-Modified-Since")
    if not since or not headers:
        return False
    return parsedate_to_datetime(headers["Last-Modified"]) <= parsedate_to_datetime(since)
