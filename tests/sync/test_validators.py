"""Validators are a hint: no wrong one hides a change for good."""

import pytest

from deltasync.model.credentials import names_a_credential
from tests.support.site import page
from tests.support.sites import linked, urlset

DAY_S = 86_400
CONSTANT = {"ETag": '"1"'}


def fee(site, amount, path="/p", **options):
    return site.put(path, page(Fee=f"It is {amount}."), headers=CONSTANT, **options)


@pytest.mark.parametrize(("source", "run"), [({}, {"force": True}), ({"refetchSecs": 0}, {})])
def test_pages_and_files_can_be_fetched_with_no_condition(engine, site, source, run):
    def sources(amount):
        file = site.put("/r.json", [{"id": 1, "fee": amount}], headers=CONSTANT)
        records = {"url": file, "records": {"key": ["id"]}}
        return {"url": fee(site, amount)} | source, records | source

    engine.sync(*sources(20))
    assert engine.sync(*sources(25), **run).events == {"UPDATED": 2}


@pytest.mark.parametrize("requests_vary", [False, True])
def test_each_page_is_refetched_once_a_week_at_no_write(engine, site, requests_vary):
    urls = [fee(site, n, f"/{n}") for n in range(40)]
    engine.sync(*urls)
    state = {key for key in engine.objects() if "/state/" in key}
    daily = []
    for day in range(1, 8):
        engine.clock.skipped_s += DAY_S
        site.hits.clear()
        engine.sync(*(urls[day:] + urls[:day] if requests_vary else urls))
        daily.append([path for path, status in site.hits if status == 200])
    assert len({path for paths in daily for path in paths}) == 40
    assert max(map(len, daily)) < 25 and sum(map(len, daily)) <= 41
    assert state and {key for key in engine.objects() if "/state/" in key} == state


def test_a_turn_that_fails_is_made_up_for(engine, site):
    url = fee(site, 20)
    engine.sync(url)
    engine.clock.skipped_s += 7 * DAY_S
    fee(site, 25, status=403)
    engine.sync(url)
    fee(site, 25)
    assert engine.sync(url).texts == ["It is 25."]
    engine.sync(url)
    assert site.hits[-1] == ("/p", 304)


@pytest.mark.parametrize("method", ["crawl", "sitemap"])
def test_a_turn_that_an_outage_hides_is_made_up_for(engine, site, method):
    def sync(body):
        return engine.sync({"url": site.put("/start", body), "discover": method})

    url = fee(site, 20)
    whole = {"crawl": linked("fees " * 100, url), "sitemap": urlset(url)}
    outage = {"crawl": "<p>Back soon.</p>", "sitemap": urlset()}
    sync(whole[method])
    fee(site, 25)
    engine.clock.skipped_s += 7 * DAY_S
    assert sync(outage[method]).holds
    assert sync(whole[method]).texts == ["It is 25."]


def test_a_turn_whose_change_is_deferred_is_made_up_for(engine, site):
    engine.sync(*(fee(site, n, f"/{n}") for n in range(2)))
    engine.clock.skipped_s += 7 * DAY_S
    urls = [fee(site, n + 10, f"/{n}") for n in range(2)]
    tight = {"onBudget": "commit", "baseCostUsd": "0", "costPerChunkUsd": "1", "maxCostUsd": "1"}
    assert [engine.sync(*urls, **tight).events for _ in range(2)] == [{"UPDATED": 1}] * 2


def test_a_rollback_is_seen_at_once(engine, site):
    def serve(amount, year):
        headers = {"Last-Modified": f"Mon, 01 Jan {year} 00:00:00 GMT"}
        body = page(Fee=f"It is {amount}.").encode()
        site.pages["/p"] = lambda request: (
            (304, headers, b"") if request.headers["If-Modified-Since"] else (200, headers, body)
        )
        return site.url("/p")

    site.etags = False
    engine.sync(serve(25, 2024))
    assert engine.sync(serve(20, 2018)).texts == ["It is 20."]


def without_length(site, body):
    def answer(request):
        head = b'HTTP/1.0 200 OK\r\nContent-Type: text/html\r\nETag: "1"\r\n\r\n'
        request.wfile.write(head + body.encode())

    site.pages["/p"] = answer
    return site.url("/p")


@pytest.mark.parametrize("cut", ["<main><p>It is", "<p>It is <a hre", "<html><body><p>It</p>"])
def test_a_page_that_is_visibly_cut_short_is_not_committed(engine, site, cut):
    engine.sync(fee(site, 20), force=True)
    run = engine.sync({"url": without_length(site, cut), "refetchSecs": 0})
    assert (run.rows, run.reasons) == ([], ["truncated"])


def test_a_cut_that_cannot_be_seen_is_not_pinned(engine, site):
    engine.sync(without_length(site, "<h2>Fee</h2><p>It is 2"))
    assert engine.sync(fee(site, 25)).texts == ["It is 25."]


def test_a_page_that_never_closes_its_elements_needs_force_once(engine, site):
    engine.sync(without_length(site, "<div><p>It is 20."), force=True)
    assert engine.sync(without_length(site, "<div><p>It is 25.")).texts == ["It is 25."]


@pytest.mark.parametrize("field", ["headers", "params"])
def test_another_request_has_no_validators_but_a_rotated_credential_has(engine, site, field):
    engine.sync({"url": fee(site, 20), field: {"keyword": "a", "api-key": "1"}})
    engine.sync({"url": fee(site, 25), field: {"api-key": "2", "keyword": "a"}})
    assert site.hits[-1][1] == 304
    assert engine.sync({"url": fee(site, 25), field: {"keyword": "b"}}).texts == ["It is 25."]


def test_credentials_are_told_from_ordinary_names():
    real = """api_key apiKey APIkey apikey X-Api-Key subscription-key access_token Authorization
        authorisation Cookie key sig X-Amz-Signature client_secret password PHPSESSIONID oauth
        author_token keyword_api_key X-Auth authentication sort_key_secret"""
    ordinary = """keyword Keywords search_keyword author authors coauthor author_id authority
        monkey turkey sort_key sortKey projectKey design signal lang Accept"""
    assert [name for name in real.split() if not names_a_credential(name)] == []
    assert [name for name in ordinary.split() if names_a_credential(name)] == []
