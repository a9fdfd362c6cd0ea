"""Rows that only new rules or options make say so, and never stand in a real change's way."""

import itertools
import json
from dataclasses import replace

import pytest

from deltasync import extract
from deltasync.cli.rows import describe_changes
from tests.support.records import keyed, serve_api
from tests.support.site import page
from tests.sync.test_turns import room_for

LONG = " ".join(f"Sentence {n} is about pears." for n in range(8))


def causes(run):
    return {row.cause for row in run.rows}


def with_nonce(site, path, body, **headers):
    nonces = itertools.count()
    site.etags = False
    headers["Content-Type"] = "text/html"
    site.pages[path] = lambda _: (200, headers, f"{body}<!-- {next(nonces)} -->".encode())
    return site.url(path)


def cut_in_two(chunks):
    return [one._replace(text=part) for one in chunks for part in (one.text[:9], one.text[9:])]


def upgrade(monkeypatch, change=cut_in_two):
    """Stand in for a release whose rules give other chunks."""
    read = extract.read_document

    def read_anew(*arguments, **options):
        document = read(*arguments, **options)
        chunks = change(document.chunks)
        return replace(document, chunks=chunks)

    monkeypatch.setattr(extract, "read_document", read_anew)
    monkeypatch.setattr(extract, "RULES_VERSION", extract.RULES_VERSION + 1)


@pytest.mark.parametrize("nonce", [False, True])
def test_new_page_options_are_rereads_with_their_tombstones(engine, site, nonce):
    body = f"<div id='a'>{page(A=LONG)}</div>{page(B='Other.')}"
    url = with_nonce(site, "/p", body) if nonce else site.put("/p", body)
    assert causes(engine.sync(url)) == {None}
    selected = engine.sync({"url": url, "select": ["#a"]})
    assert (selected.events, causes(selected)) == ({"REMOVED": 1}, {"reread"})
    assert causes(engine.sync({"url": url, "select": ["#a"]}, chunkSizeChars=100)) == {"reread"}


def test_a_real_change_beside_new_options_has_no_cause_despite_a_constant_etag(engine, site):
    url = site.put("/p", page(A=LONG), headers={"ETag": '"1"'})
    engine.sync(url)
    site.put("/p", page(A=f"{LONG} More."), headers={"ETag": '"1"'})
    assert causes(engine.sync(url, chunkSizeChars=100)) == {None}


def test_a_page_that_missed_the_run_with_new_options_keeps_its_real_change(engine, site):
    url = with_nonce(site, "/p", page(A=LONG), ETag='"1"')
    engine.sync(url)
    site.put("/p", status=503)
    engine.sync(url, chunkSizeChars=100)
    with_nonce(site, "/p", page(A=f"{LONG} More."), ETag='"1"')
    assert causes(engine.sync(url, chunkSizeChars=100)) == {None}


@pytest.mark.parametrize("headers", [{"ETag": 'W/"1"'}, {}], ids=["validator", "text alone"])
def test_new_rules_are_rereads_on_a_page_with_a_nonce(engine, site, monkeypatch, headers):
    url = with_nonce(site, "/p", page(A=LONG), **headers)
    engine.sync(url)
    upgrade(monkeypatch, (lambda chunks: cut_in_two(chunks)[1:]) if headers else cut_in_two)
    assert causes(engine.sync(url)) == {"reread"}


def test_the_text_form_folds_rereads_into_one_line(engine, site):
    url = site.put("/p", page(A=LONG))
    engine.sync(url)
    rows = engine.sync(url, chunkSizeChars=100).rows
    _, line = describe_changes(rows, lookup=None)
    assert f"reread: {sum(not row.deleted for row in rows)} chunks" in line


def test_new_rules_do_not_excuse_a_change_that_a_constant_etag_hid(engine, site, monkeypatch):
    url = site.put("/p", page(A=LONG), headers={"ETag": '"1"'})
    engine.sync(url)
    site.put("/p", page(A=f"{LONG} More."), headers={"ETag": '"1"'})
    upgrade(monkeypatch)
    assert causes(engine.sync(url)) == {None}


@pytest.mark.parametrize("mode", ["abort", "commit"])
def test_rereads_take_what_real_changes_leave_and_arrive_in_later_runs(engine, site, mode):
    engine.resize(first_batch_pages=1, batch_pages=1)
    urls = [with_nonce(site, f"/{n}", page(A=LONG.replace("pears", f"{n}"))) for n in range(4)]
    urls.append(site.put("/z", page(A="Costs 20.")))
    engine.sync(*urls)
    site.put("/z", page(A="Costs 25."))
    runs = [engine.sync(*urls, chunkSizeChars=100, **room_for(4, mode)) for _ in range(5)]
    rows = [row for run in runs for row in run.rows if not row.deleted]
    assert [(row.cursor, row.text) for row in rows if not row.cause] == [(2, "Costs 25.")]
    assert all(run.result.cost_usd <= 4 and not run.holds for run in runs)
    assert {notice.kind for notice in runs[0].result.notices} == {"rereads_deferred"}
    assert (runs[-1].result.outcome, runs[-1].result.notices) == ("unchanged", [])
    assert engine.sync(*urls, chunkSizeChars=100).rows == []


def test_rereads_that_cannot_fit_do_not_fail_the_run(engine, site):
    url = site.put("/p", page(A=LONG))
    engine.sync(url)
    result = engine.sync(url, chunkSizeChars=100, **room_for(0, "abort")).result
    assert (result.outcome, result.held, len(result.notices)) == ("unchanged", [], 1)


def stock(seen, **names):
    return [
        {"id": n, "sku": f"s{n}", "name": names.get(f"n{n}", "-"), "seen": seen} for n in range(12)
    ]


@pytest.mark.parametrize("paged", [False, True])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"ignore": ["seen"]}),
        ({}, {"watch": ["name"]}),
        ({"ignore": ["seen"]}, {}),
        ({"ignore": ["seen"]}, {"ignore": ["seen"], "nulls": ["-"]}),
        ({"duplicates": "group"}, {"duplicates": "group", "ignore": ["seen"]}),
    ],
)
def test_each_record_has_its_own_cause(engine, site, before, after, paged):
    def source(records, options):
        if not paged:
            return keyed(site.put("/r", records), **options)
        url = serve_api(site, lambda query: records[int(query["at"]) :][:7])
        return keyed(url, paginate={"type": "offset", "param": "at"}, **options)

    engine.sync(source(stock("Monday"), before))
    run = engine.sync(source(stock("Tuesday", n3="Tea"), after))
    real = [row for row in run.rows if not row.cause]
    assert (len(run.rows), [row.record["id"] for row in real]) == (24, [3, 3])
    assert "seen" not in [change.path for change in real[0].changes]
    assert not any(row.changes for row in run.rows if row.cause)
    assert causes(engine.sync(source(stock("Tuesday", n3="Rice"), after))) == {None}


@pytest.mark.parametrize("nonce", [False, True])
def test_a_new_key_arrives_in_steps_and_trips_no_guard(engine, site, nonce):
    def source(turn, **options):
        body = {"items": stock("Monday"), "at": turn * nonce}
        return keyed(site.put("/r", body), path="items", **options)

    engine.sync(source(0))
    runs = [engine.sync(source(n, key=["sku"]), **room_for(8, "abort")) for n in (1, 2)]
    assert [run.events for run in runs] == [{"NEW": 8}, {"NEW": 4, "REMOVED": 12}]
    assert [(causes(run), run.holds) for run in runs] == [({"reread"}, [])] * 2


def test_an_option_that_loses_the_records_is_still_held(engine, site):
    url = site.put("/r", {"items": stock("Monday"), "featured": [{"id": 99}]})
    engine.sync(keyed(url, path="items"))
    assert engine.sync(keyed(url, path="featured")).holds == ["removals"]


def test_a_file_whose_bytes_alone_differ_costs_no_write(engine, site):
    site.etags = False
    source = keyed(site.put("/r", stock("Monday")), ignore=["seen"])
    engine.sync(source)
    objects = engine.objects()
    site.put("/r", json.dumps(stock("Tuesday")), kind="application/json")
    assert (engine.sync(source).rows, engine.objects()) == ([], objects)


@pytest.mark.parametrize("count, words", [(1, "1 chunk that"), (2, "2 chunks that")])
def test_the_notice_counts_the_deferred_rereads(engine, site, count, words):
    url = site.put("/a", page(**{f"Part {n}": "Costs 20." for n in range(count)}))
    engine.sync(url)
    run = engine.sync({"url": url, "mask": ["20"]}, maxCostUsd="0.01")
    assert run.result.notices[0].message.startswith(words)
