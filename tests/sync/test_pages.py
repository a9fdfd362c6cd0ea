"""What becomes of pages that are named one by one."""

import pytest

from deltasync import extract
from deltasync.identity.ids import content_hash
from deltasync.sync import steps
from deltasync.sync.messages import BatchResult
from deltasync.sync.observations import RecordSetObservation
from deltasync.sync.staged_objects import StagedObjects
from tests.support.site import page


def test_the_life_of_a_page(any_engine, site):
    url = site.put("/p", page(A="One.", B="Two."))
    assert any_engine.sync(url).events == {"NEW": 2}
    site.put("/p", page(Top="Zero.", A="One!", C="Two."))
    edit = any_engine.sync(url)
    assert (edit.events, str(edit.result.cost_usd)) == (
        {"NEW": 1, "UPDATED": 1, "MOVED": 1},
        "0.011",
    )
    del site.pages["/p"]
    assert any_engine.sync(url).events == {"REMOVED": 3}
    again = any_engine.sync(url).result
    assert (again.outcome, again.failures) == ("unchanged", [])


def test_a_run_of_304s_parses_nothing_and_writes_no_object(engine, site, monkeypatch):
    urls = [site.put(f"/{n}", page(A=f"Text {n}.")) for n in range(5)]
    engine.sync(*urls)
    site.hits.clear()
    monkeypatch.setattr(extract, "read_document", pytest.fail)
    monkeypatch.setattr(engine.store.objects, "put", pytest.fail)
    assert engine.sync(*urls).result.counts == {"SNAPSHOT_NO_DIFF": 5}
    assert {status for _, status in site.hits} == {304}


def test_invariant_3_a_new_etag_moves_the_state_and_not_the_cursor(engine, site):
    url = site.put("/p", page(A="One."))
    engine.sync(url)
    site.put("/p", "<!-- rebuilt -->" + page(A="One."))
    assert [engine.sync(url).result.cursor for _ in range(2)] == [1, 1]
    assert [status for _, status in site.hits] == [200, 200, 304]


def test_invariant_11_new_rules_read_a_page_again(engine, site, monkeypatch):
    url = site.put("/p", page(A="One."))
    engine.sync(url)
    monkeypatch.setattr(extract, "RULES_VERSION", extract.RULES_VERSION + 1)
    assert engine.sync(url).rows == [] and site.hits[-1] == ("/p", 200)


def test_invariant_10_one_edit_writes_the_same_in_a_small_stream_and_a_large_one(engine, site):
    def bytes_written_by_an_edit(edition):
        before = engine.objects()
        engine.sync(site.put("/0", page(A=f"Edition {edition}.")))
        return sum(size for key, size in engine.objects().items() if key not in before)

    urls = [
        site.put(f"/{n}", page(**{f"S{k}": f"Text {n}.{k}." for k in range(20)}))
        for n in range(300)
    ]
    engine.sync(*urls[:10])
    small = max(map(bytes_written_by_an_edit, range(4)))
    engine.sync(*urls)
    assert max(map(bytes_written_by_an_edit, range(4))) < 1.5 * small


def test_a_dry_run_reports_and_leaves_no_trace(engine, site):
    url = site.put("/p", page(A="One."))
    dry = engine.sync(url, site.put("/down", status=503), dryRun=True).result
    assert (dry.dry_run, dry.counts, str(dry.cost_usd), dry.cursor) == (
        True,
        {"NEW": 1},
        "0.0105",
        0,
    )
    assert (engine.objects(), engine.letters(), engine.reader.health().checked_s) == ({}, [], -1)
    assert engine.sync(url).events == {"NEW": 1}


def test_a_url_that_never_was_is_a_failure(engine, site):
    run = engine.sync(site.url("/typo"))
    assert (run.result.outcome, run.reasons) == ("failed", ["http_404"])


def test_a_page_that_moves_for_good_is_free_and_checked_through_its_redirect(engine, site):
    old = site.put("/old", page(A="One."))
    engine.sync(old)
    new = site.put("/new", page(A="One."))
    site.put("/old", status=301, headers={"Location": "/new"})
    assert (engine.sync(old, maxCostUsd="0.01").events, engine.urls()) == ({"MOVED": 1}, {new})
    assert engine.sync(old).rows == [] and site.hits[-1] == ("/new", 304)
    site.put("/old", status=503)
    assert engine.sync(old).rows == []
    del site.pages["/old"]
    assert engine.sync(old).events == {"REMOVED": 1}


def test_a_shared_page_belongs_to_the_earlier_source_and_goes_with_the_last(engine, site):
    url = site.put("/p", page(A="One.") + "<p class=x>Extra.</p>")
    first, second = {"url": url, "name": "first", "drop": [".x"]}, {"url": url, "name": "second"}
    assert [(row.source, row.text) for row in engine.sync(first, second).rows] == [
        ("first", "One.")
    ]
    assert engine.sync(second).rows == engine.sync(first).rows == []
    assert engine.forget("first").rows == []
    assert engine.sync(second).texts == ["One.\n\nExtra."]
    gone = engine.forget("second")
    assert (gone.events, gone.result.cost_usd) == ({"REMOVED": 1}, 0)
    assert engine.forget("second").result.outcome == "unchanged"


def test_a_source_that_gets_a_new_url_drops_its_old_page(engine, site):
    engine.sync({"name": "n", "url": site.put("/a", page(A="One."))})
    assert engine.sync({"name": "n", "url": site.put("/b", status=403)}).rows == []
    assert engine.sync({"name": "n", "url": site.put("/b", page(B="Two."))}).events == {
        "NEW": 1,
        "REMOVED": 1,
    }


def test_a_host_that_answers_404_to_all_is_held(engine, site):
    urls = [site.put(f"/{n}", page(A=f"Text {n}.")) for n in range(12)]
    engine.sync(*urls)
    site.pages.clear()
    for _ in range(2):
        outage = engine.sync(*urls)
        assert (outage.rows, outage.holds) == ([], ["removals"])
    assert engine.sync(*urls, force=True).events == {"REMOVED": 12}


def test_invariant_3_what_a_guard_holds_is_not_hidden_by_a_304(engine, site):
    urls = [site.put(f"/{n}", page(A=f"Text {n}.")) for n in range(10)]
    engine.sync(*urls)
    for n in range(10):
        site.put(f"/{n}", page(Sorry=f"We cannot show /{n} now."))
    for _ in range(2):
        outage = engine.sync(*urls)
        assert (outage.rows, set(outage.holds)) == ([], {"identical"})
    assert engine.sync(*urls, force=True).events == {"NEW": 10, "REMOVED": 10}


def test_a_host_that_redirects_all_to_one_page_stays_held(engine, site):
    urls = [site.put(f"/{n}", page(A=f"Text {n}.")) for n in range(12)]
    engine.sync(*urls)
    site.put("/maintenance", page(Sorry="Back soon."))
    for n in range(12):
        site.put(f"/{n}", status=301, headers={"Location": "/maintenance"})
    for _ in range(3):
        assert engine.sync(*urls).holds == ["removals"]
        assert engine.urls() >= set(urls)


def test_an_outage_is_held_when_new_sources_meet_the_pages_of_others(engine, site):
    urls = [site.put(f"/{n}", page(A=f"Text {n}.")) for n in range(12)]
    engine.sync(*({"name": f"first {url}", "url": url} for url in urls))
    site.pages.clear()
    for _ in range(2):
        outage = engine.sync(*urls)
        assert (outage.rows, outage.holds) == ([], ["removals"])


@pytest.mark.parametrize("mode", ["snapshot", "window"])
def test_forget_removes_records_in_either_mode(engine, site, mode):
    source = {"url": site.url("/r.json"), "records": {"key": ["id"], "mode": mode}}
    run_id = engine.submit(source)
    steps.begin(engine.env, run_id)
    wave, scratch = steps.plan(engine.env, run_id), StagedObjects(engine.env, engine.stream, run_id)
    pack = scratch.put(["[1]", None, content_hash('{"id":1}'), '{"id":1}'])
    layout = {"layout": {"columns": [], "lists": []}}
    seen = RecordSetObservation(
        0, source["url"], "read", layout, total=1, fresh=1, candidates=[pack]
    )
    wave = steps.plan(engine.env, run_id, wave.plan, [scratch.put(BatchResult([seen]))])
    assert engine.follow(steps.commit(engine.env, run_id, wave.plan)).events == {"NEW": 1}
    assert engine.forget(source).events == {"REMOVED": 1}
