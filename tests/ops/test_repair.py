"""Rebuilding a state from the log."""

import pytest

from deltasync.errors import StoreDamaged, StoreUnavailable
from deltasync.log.state import State
from deltasync.ops.collect import collect
from deltasync.ops.repair.run import repair
from deltasync.sync import steps


def lose(engine, kind="state"):
    engine.store.objects.delete([key for key in engine.objects() if f"/{kind}/" in key])


def state_of(engine):
    return State(engine.reader.objects, engine.reader.head().state)


def repaired(engine):
    done = repair(engine.env, "default")
    assert (done.rebuilt, done.verdict.damage) == (True, [])


def page(word, *links):
    anchors = "".join(f"<a href='{link}'>on</a>" for link in links)
    return f"<nav>{anchors}</nav><main><h1>{word}</h1><p>All about {word}.</p></main>"


@pytest.fixture
def sources(site):
    site.put("/s/a", page("apples"))
    site.put("/s/b", page("beans"))
    xml = "<r><i><id>1</id><tag>a</tag><tag>b</tag></i><i><id>2</id><tag>c</tag></i></r>"
    return [
        site.put("/one", page("onions")),
        {"name": "site", "url": site.put("/s/", page("home", "a", "b")), "discover": "crawl"},
        {"url": site.put("/r.csv", "id,Full Name\n1,A\n2,B\n"), "records": {"key": ["id"]}},
        {"url": site.put("/r.xml", xml), "records": {"key": ["id"]}},
    ]


def test_after_a_repair_a_sync_gives_exactly_the_real_changes(site, any_engine, sources):
    engine = any_engine
    engine.sync(*sources)
    site.put("/one", page("leeks"))
    engine.sync(*sources)
    index = state_of(engine).index.load()
    lose(engine)
    with pytest.raises(StoreDamaged, match="deltasync repair"):
        state_of(engine)

    repaired(engine)
    collect(engine.store, "default")
    objects = engine.objects()
    assert not repair(engine.env, "default").rebuilt
    assert (engine.objects(), state_of(engine).index.load()) == (objects, index)

    site.put("/s/", page("home", "a"))
    site.put("/r.csv", "ID,FULL_NAME\n1,A\n2,C\n")
    site.put("/one", page("leeks").replace("All", "More"))
    synced = engine.sync(*sources)
    assert synced.events == {"REMOVED": 1, "UPDATED": 2}
    assert {row.cause for row in synced.rows} == {None}
    assert engine.sync(*sources).rows == []


def test_the_loss_of_any_one_object_is_repaired(engine, sources):
    engine.sync(*sources)
    for position in range(6):
        refs = [ref for ref in state_of(engine).refs() if ref.startswith("state/")]
        engine.store.objects.delete([engine.reader.objects.key(refs[position])])
        repaired(engine)
        assert engine.sync(*sources).rows == []


def test_what_a_forgotten_source_brought_goes_to_the_one_that_took_over(site, engine):
    old = {"name": "old", "url": site.put("/r.csv", "id,v\n1,A\n"), "records": {"key": ["id"]}}
    new = old | {"name": "new"}
    engine.sync(old)
    engine.sync(new)
    engine.forget("old")
    lose(engine)
    repaired(engine)
    site.put("/r.csv", "id,v\n1,B\n")
    assert engine.sync(new).events == {"UPDATED": 1}


def test_a_page_is_not_removed_because_its_lost_alias_fails(site, engine):
    site.put("/a", page("apples"))
    site.pages["/old"] = lambda request: (301, {"Location": "/a"}, b"")
    urls = [site.url("/old"), site.put("/b", page("beans"))]
    listing = "<urlset>" + "".join(f"<url><loc>{url}</loc></url>" for url in urls) + "</urlset>"
    source = {"url": site.put("/sitemap.xml", listing), "discover": "sitemap"}
    engine.sync(source)
    lose(engine)
    repaired(engine)
    site.pages["/old"] = lambda request: (503, {}, b"")
    assert engine.sync(source).rows == []


def test_it_waits_its_turn_and_fences_a_silent_run(site, engine):
    url = site.put("/a", page("apples"))
    engine.sync(url)
    stalled = engine.prepare(url)
    lose(engine)
    with pytest.raises(StoreUnavailable, match="under way"):
        repair(engine.env, "default")
    engine.clock.skipped_s += 100
    repaired(engine)
    assert steps.commit(*stalled).outcome == "failed"


def test_a_log_that_lacks_rows_is_not_papered_over(site, engine):
    engine.sync(site.put("/a", page("apples")))
    before = engine.reader.head()
    lose(engine)
    lose(engine, "log")
    with pytest.raises(StoreDamaged, match="backup"):
        repair(engine.env, "default")
    assert (engine.reader.head(), engine.letters()) == (before, [])
