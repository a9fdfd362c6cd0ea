"""A site, a single page and a record set that keep changing and breaking, and a log of what each run was shown."""

import json
import zlib
from collections import defaultdict

import httpx

SITE, PAGE, DATA = "http://site.test/", "http://page.test/p", "http://data.test/d.json"
SITE_PAGES = [f"{SITE}p{n}" for n in range(4)]
HEADINGS, TEXTS, KEYS = ("Alpha", "Beta"), [f"Text {n}." for n in range(9)], ("a", "b", "c", "d")


class World:
    """A unit is a page's URL or a record's key. Its version is a set of (section path, text): empty if it is gone."""

    def __init__(self, chance):
        self._chance = chance
        self.crawled = chance.random() < 0.4
        self.listing = SITE if self.crawled else f"{SITE}sitemap.xml"
        self.pages = {url: self._sections() for url in (PAGE, *SITE_PAGES[:3])}
        self.listed = set(SITE_PAGES[:3])
        self.records = dict.fromkeys(KEYS[:3], 0)
        self.outages = {}  # URL -> status, or "empty"
        self.shown = defaultdict(lambda: defaultdict(set))  # run id -> unit -> versions
        self.sources = {
            "site": {
                "name": "site",
                "url": self.listing,
                "discover": "crawl" if self.crawled else "sitemap",
            },
            "page": {"name": "page", "url": PAGE},
            "data": {"name": "data", "url": DATA, "records": {"key": ["id"], "status": ["state"]}},
        }
        self.sources["site"]["robots"] = chance.random() < 0.1

    def units(self, source):
        site = SITE_PAGES + [SITE] * self.crawled
        return {"site": site, "page": [PAGE], "data": KEYS}[source]

    def version(self, unit):
        if unit in KEYS:
            text = unit in self.records and f'{{"id":"{unit}","state":{self.records[unit]}}}'
            return frozenset([(f'["{unit}"]', text)] if text else [])
        return frozenset(
            [("Home", "Welcome.")] if unit == SITE else self.pages.get(unit, {}).items()
        )

    def truth(self, unit):
        """What a sync of a healthy world should end with."""
        return self.version(unit) if unit not in SITE_PAGES or unit in self.listed else frozenset()

    def change(self):
        chance = self._chance
        url, other, key = (
            chance.choice([PAGE, *SITE_PAGES]),
            chance.choice(SITE_PAGES),
            chance.choice(KEYS),
        )
        match chance.randrange(11):
            case 0 | 1 | 2:
                self.pages[url] = self.pages.get(url, {}) | {
                    chance.choice(HEADINGS): chance.choice(TEXTS)
                }
            case 3 if url in self.pages and other not in self.pages:
                self.pages[other] = self.pages.pop(url)
                self.listed.add(other)
            case 3 | 4:
                self.listed ^= {other}
            case 5:
                self.pages.pop(url, None)
            case 6 | 7:
                self.records[key] = chance.randrange(3)
            case 8:
                self.records.pop(key, None)
            case 9:
                self.outages[chance.choice([url, DATA, self.listing])] = chance.choice(
                    (503, 403, "empty")
                )
            case 10:
                self.outages.clear()

    def transport(self, actor):
        def answer(request):
            actor.sleep(actor.random() * 0.3)
            status, body = self._serve(str(request.url), self.shown[actor.run_id])
            headers = {"ETag": f'"{zlib.crc32(body.encode())}"'} if status == 200 else {}
            if headers and request.headers.get("If-None-Match") == headers["ETag"]:
                status, body = 304, ""
            return httpx.Response(status, headers=headers, content=body.encode())

        return httpx.MockTransport(answer)

    def _serve(self, url, shown):
        outage = self.outages.get(url)
        if isinstance(outage, int):
            return outage, "Out of order"
        if url == self.listing:
            return 200, self._listing([] if outage else sorted(self.listed), shown)
        if url == DATA:
            for key in KEYS:
                shown[key].add(frozenset() if outage else self.version(key))
            return 200, json.dumps(
                [] if outage else [{"state": v, "id": k} for k, v in self.records.items()]
            )
        if outage:
            return 200, ""
        shown[url].add(self.version(url))
        sections = "".join(
            f"<h2>{heading}</h2><p>{text}</p>" for heading, text in self.pages.get(url, {}).items()
        )
        return (200, f"<html><body>{sections}</body></html>") if sections else (404, "Not found")

    def _listing(self, urls, shown):
        for url in set(SITE_PAGES).difference(urls):
            shown[url].add(frozenset())
        if not self.crawled:
            return (
                "<urlset>" + "".join(f"<url><loc>{url}</loc></url>" for url in urls) + "</urlset>"
            )
        shown[SITE].add(self.version(SITE))
        links = "".join(f'<a href="{url}">on</a>' for url in urls)
        return (
            f"<html><body><nav>{links}</nav><main><h1>Home</h1><p>Welcome.</p></main></body></html>"
        )

    def _sections(self):
        return {
            heading: self._chance.choice(TEXTS)
            for heading in HEADINGS[: self._chance.randint(1, 2)]
        }
