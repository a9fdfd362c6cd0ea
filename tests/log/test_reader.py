import pytest

from deltasync.errors import NewerFormat, NotFound
from deltasync.log.runs import status
from deltasync.storage.ports import Write
from tests.support.engine import Engine
from tests.support.site import page


def test_invariant_8_a_snapshot_equals_the_replay_at_every_cursor(engine, history):
    assert list(engine.reader.snapshot(0)) == []
    for cursor, (_, live) in enumerate(history, 1):
        assert {row.chunk_id: row for row in engine.reader.snapshot(cursor)} == live


def test_a_superseded_chunk_is_found_by_its_id(engine, history):
    old = history[0][0][0]
    assert old.chunk_id not in engine.live and engine.reader.chunk(old.chunk_id) == old
    with pytest.raises(NotFound):
        engine.reader.chunk("0" * 64)


def test_health_counts_failing_and_held_sources(engine, site):
    def sync(count, status):
        rows = [{"id": n} for n in range(count)]
        listed = {"url": site.put("/r.json", rows), "records": {"key": ["id"]}}
        engine.sync(listed, site.put("/p", page(A="One."), status=status))
        health = engine.reader.health()
        return health.status, health.failing_sources, health.held_sources

    assert sync(20, 200) == ("ok", 0, 0)
    assert sync(2, 403) == ("ok", 1, 1)
    assert sync(2, 200) == ("ok", 0, 1)
    assert sync(20, 200) == ("ok", 0, 0)


def test_a_head_without_counts_gets_them_from_the_next_sync(engine, site):
    urls = [site.put("/p", page(A="One.")), site.url("/gone")]
    engine.sync(*urls)
    uncounted = Write("head", {"failing_sources": None, "held_sources": None})
    engine.store.log.transact("default", [uncounted])
    assert engine.reader.health().failing_sources is None
    engine.sync(urls[0])
    assert engine.reader.health().failing_sources == 1


def test_health_tells_a_quiet_source_from_a_dead_one(engine, site):
    assert engine.reader.health().to_json() == {
        "status": "recovering",
        "staleness_s": -1,
        "last_cursor": 0,
        "checked_s": -1,
        "failing_sources": 0,
        "held_sources": 0,
    }
    url = site.put("/p", page(A="One."))
    engine.sync(url)
    engine.clock.skipped_s = 10_000
    engine.sync(url)
    site.put("/p", status=403)
    engine.clock.skipped_s = 20_000
    engine.sync(url)
    health = engine.reader.health()
    assert (health.status, health.staleness_s // 1000, health.checked_s // 1000) == ("ok", 20, 10)


def test_streams_do_not_touch_each_other(engine, site):
    url, other = site.put("/p", page(A="One.")), Engine(engine.store, "default.2")
    engine.prepare(url)
    assert (other.sync(url).result.cursor, engine.reader.cursor()) == (1, 0)


def test_long_lists_of_failures_are_paged(engine, site):
    result = engine.sync(*(site.url(f"/missing/{n}") for n in range(230))).result
    pages = [result]
    while pages[-1].next:
        pages.append(status(engine.store, result.run_id, pages[-1].next))
    assert (result.failure_count, [len(one.failures) for one in pages]) == (230, [100, 100, 30])
    assert len({failure.url for one in pages for failure in one.failures}) == 230


def test_invariant_11_a_newer_format_is_refused_untouched(engine, site):
    url = site.put("/p", page(A="One."))
    engine.sync(url)
    engine.store.log.transact("default", [Write("head", {"format": 2})])
    before = engine.objects(), engine.store.log.query("default", "", limit=99)
    for attempt in (lambda: engine.sync(url), engine.reader.health, engine.reader.snapshot):
        with pytest.raises(NewerFormat, match="upgrade"):
            attempt()
    assert (engine.objects(), engine.store.log.query("default", "", limit=99)) == before
