"""A site and a record set that change, and what must hold of a store that follows them."""

import json
import random
from pathlib import Path

from deltasync import Client
from deltasync.log.head import read_head
from deltasync.ops.verify import verify
from deltasync.storage.local.store import open_local
from tests.support.records import keyed
from tests.support.site import page

PAGES, RECORDS = 4, 12


class World:
    def __init__(self, site, folder):
        self._site, self._random, self._edits = site, random.Random(1), 0
        self._pages = [{f"S{s}": f"Part {s} of page {p}." for s in range(3)} for p in range(PAGES)]
        self._records = dict.fromkeys(range(RECORDS), 0)
        self._publish()
        site.put(
            "/docs/",
            "<p>Contents.</p>" + "".join(f'<a href="{p}">Page {p}</a> ' for p in range(PAGES)),
        )
        self._sources = [
            {"url": site.url("/docs/"), "discover": "crawl"},
            keyed(site.url("/stock.json")),
        ]
        self._folder, file = Path(folder), Path(folder) / "sources.json"
        file.write_text(json.dumps({"sources": self._sources, "requestsPerSecond": 10_000}))
        self.sync_words = ["sync", "-f", str(file), "--json"]

    def change(self):
        """An edit, a move between two pages, and a record that comes, goes or changes."""
        self._edits += 1
        one, other = self._random.sample(self._pages, 2)
        one["S0"] = f"Edit {self._edits}."
        one["S2"], other["S2"] = other["S2"], one["S2"]
        self._records[self._random.randrange(RECORDS)] = self._edits
        if self._records.pop(extra := RECORDS + self._random.randrange(3), None) is None:
            self._records[extra] = self._edits
        self._publish()

    def sync(self, store):
        with Client(store, allow_named_hosts=True) as client:
            return client.sync(*self._sources, requests_per_second=10_000)

    def assert_recovers(self, store, seen):
        """The next run neither waits nor fails, keeps the rows `seen`, and ends where a first sync does."""
        result = self.sync(store)
        assert (result.outcome in ("committed", "unchanged"), result.failures, result.held) == (
            True,
            [],
            [],
        ), result
        assert rows_of(store)[: len(seen)] == seen
        with open_local(store) as opened:
            assert (verify(opened, "default").damage, read_head(opened, "default").holder) == (
                [],
                None,
            )
        if not (fresh := self._folder / f"first-sync-{self._edits}").exists():
            self.sync(fresh)
        assert live_in(store) == live_in(fresh)

    def _publish(self):
        for number, sections in enumerate(self._pages):
            self._site.put(f"/docs/{number}", page(**sections))
        self._site.put(
            "/stock.json", [{"id": key, "count": count} for key, count in self._records.items()]
        )


def rows_of(store, after=0):
    with Client(store) as client:
        return list(client.changes(after))


def live_in(store):
    with Client(store) as client:
        return {row.chunk_id: row.text for row in client.snapshot()}


def assert_clear_error(done):
    assert done.status == 1 and "Traceback" not in done.err, done
    assert (
        done.err.startswith("deltasync: ")
        or "is damaged" in done.out
        or '"outcome":"failed"' in done.out
    ), done
