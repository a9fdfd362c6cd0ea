"""What a step reads follows its batch, not the size of the request or of the state."""

import random
from collections import Counter

from deltasync.log import table
from deltasync.model.source import Source
from deltasync.sync import steps
from tests.support.site import page
from tests.support.sites import urlset

PAGES = 120


def pages(site):
    return [
        site.put(f"/{n}", page(A=f"Text {n}."))
        for n in random.Random(0).sample(range(PAGES), PAGES)
    ]


def state_reads(engine, monkeypatch, *sources):
    """How often a check with no change reads each block of a state that is far larger than the cache."""
    engine.resize(object_bytes=4000)
    engine.sync(*sources)
    reads, get = Counter(), engine.store.objects.get
    monkeypatch.setattr(table, "CACHED_BLOCKS", 1)
    monkeypatch.setattr(engine.store.objects, "get", lambda key: reads.update([key]) or get(key))
    assert steps.commit(*engine.prepare(*sources)).outcome == "unchanged"
    return [count for key, count in reads.items() if "/state/" in key]


def test_urls_in_any_order_read_a_block_once_a_step(engine, site, monkeypatch):
    *blocks, root = sorted(state_reads(engine, monkeypatch, *pages(site)))
    assert len(blocks) > 10 and max(blocks) <= 2
    assert root == 4  # plan, stage, plan again, and commit


def test_the_batches_of_a_sitemap_each_read_their_own_part_of_the_state(engine, site, monkeypatch):
    engine.resize(first_batch_pages=20, batch_pages=20)
    sitemap = {"url": site.put("/sitemap.xml", urlset(*pages(site))), "discover": "sitemap"}
    reads = state_reads(engine, monkeypatch, sitemap)
    assert (
        len(reads) > 10 and sum(count > 3 for count in reads) <= 2
    )  # all read the root and the index


def test_a_batch_parses_only_its_own_sources(engine, site, monkeypatch):
    engine.resize(first_batch_pages=3)
    run_id = engine.submit(*pages(site))
    steps.begin(engine.env, run_id)
    (batch,) = steps.plan(engine.env, run_id).batches
    parsed, parse = [], Source.parse
    monkeypatch.setattr(Source, "parse", lambda given: parsed.append(given) or parse(given))
    steps.stage(engine.env, run_id, batch)
    assert len(parsed) == 3
