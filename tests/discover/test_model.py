"""Random histories of a small site: outages remove nothing, and a healthy run ends where a first sync would."""

import random

import pytest

from deltasync.storage.memory import MemoryLog, MemoryObjects
from deltasync.storage.ports import Store
from tests.support.engine import Engine
from tests.support.sites import SIGN_IN, linked, sitemap_index, urlset

NAMES = [f"p{n}" for n in range(8)]
OUTAGES = [("", 503), ("", 403), (SIGN_IN, 200)]


class World:
    def __init__(self, site, seed):
        self.site, self.random, self.edits = site, random.Random(seed), 0
        for name in ["", *NAMES, *NAMES]:
            self.change(name)

    def change(self, name):
        self.edits += 1
        kind = self.random.choice([200, 200, 200, 301, 302, 404]) if name else 200
        later = NAMES[NAMES.index(name) + 1 :] if name else []
        if kind in (301, 302) and later:
            self.site.put(
                f"/docs/{name}", status=kind, headers={"Location": self.random.choice(later)}
            )
        else:
            body = linked(f"edit {self.edits}", *self.random.sample(NAMES, 2 if name else 3))
            self.site.put(f"/docs/{name}", body, status=404 if kind == 404 else 200)
        listed = [self.site.url(f"/docs/{name}") for name in self.random.sample(NAMES, 6)]
        parts = (
            self.site.put(f"/{n}.xml", urlset(*listed[n::2], lastmod=self.edits)) for n in range(2)
        )
        self.site.put("/sitemap.xml", sitemap_index(*parts))

    def break_some(self):
        for path in self.random.sample(sorted(self.site.pages), 2):
            body, status = self.random.choice(OUTAGES)
            self.site.put(path, body, status=status, kind="text/html")


@pytest.mark.parametrize("discover", ["crawl", "sitemap"])
@pytest.mark.parametrize("seed", [0, 5, 30])
def test_invariants_7_and_8_hold_through_any_history(engine, site, discover, seed):
    world, source = World(site, seed), {"url": site.url("/docs/"), "discover": discover}
    for _ in range(4):
        engine.sync(source, force=True)
        first = Engine(Store(MemoryLog(), MemoryObjects()))
        first.sync(source)
        assert set(engine.live) == set(first.live)
        healthy = dict(site.pages)
        world.break_some()
        run = engine.sync(source | {"recheckSecs": 0})
        assert not [row for row in run.rows if row.deleted]
        site.pages.update(healthy)
        for name in world.random.sample(["", *NAMES], 3):
            world.change(name)
        healthy = dict(site.pages)
        world.break_some()
        engine.sync(source | {"maxPages": world.random.choice([3, 100])})
        site.pages.update(healthy)
