"""Sites that are found by their links."""

from dataclasses import replace

import httpx
import pytest

from deltasync.embedded.runner import run_to_end
from deltasync.log.read.reader import Reader
from deltasync.model.request import Request
from deltasync.sync import steps
from tests.support.aws_stack import deployed
from tests.support.sites import SIGN_IN, linked, topics


@pytest.fixture
def chain(site):
    """home -> a -> b"""
    site.put("/docs/a", linked("a", "b#part", "/outside", "logo.png", "mailto:x@example.org"))
    site.put("/docs/b", linked("b", "./", "broken"))
    return {"url": site.put("/docs/", linked("home", "a?utm_source=menu")), "discover": "crawl"}


def test_a_crawl_stays_in_its_folder_and_goes_on_through_304s(any_engine, site, chain):
    first = any_engine.sync(chain)
    assert (first.events, first.reasons) == ({"NEW": 3}, [])
    assert {path for path, _ in site.hits} == {
        "/robots.txt",
        "/docs/",
        "/docs/a",
        "/docs/b",
        "/docs/broken",
    }
    site.put("/docs/b", linked("b, revised"))
    site.hits.clear()
    assert any_engine.sync(chain).texts == ["Notes on b, revised."]
    assert {("/docs/", 304), ("/docs/a", 304)} <= set(site.hits)


@pytest.mark.parametrize("path", ["/docs/", "/docs/a"])
@pytest.mark.parametrize(("body", "status"), [("", 503), ("", 403), (SIGN_IN, 200), ("", 200)])
def test_invariant_7_the_children_of_a_failed_page_stay(engine, site, chain, path, body, status):
    engine.sync(chain)
    site.put(path, body, status=status)
    run = engine.sync(chain, force=True)
    assert (run.rows, len(run.reasons)) == ([], 1)


def test_a_new_page_that_is_down_may_hide_known_ones(engine, site, chain):
    engine.sync(chain)
    site.put("/docs/", linked("home", "hub"))
    site.put("/docs/hub", status=503)
    assert engine.sync(chain).rows == []
    site.put("/docs/hub", linked("hub", "b"))
    assert engine.sync(chain).events == {"NEW": 1, "REMOVED": 1}


def test_a_page_behind_a_redirect_that_is_down_stays_with_its_children(engine, site, chain):
    site.put("/docs/", linked("home", "old"))
    site.put("/docs/old", status=308, headers={"Location": "a"})
    engine.sync(chain)
    site.put("/docs/old", status=403)
    assert (engine.sync(chain).rows, len(engine.urls())) == ([], 3)


def test_a_start_page_that_is_gone_or_bare_is_held(engine, site, chain):
    engine.sync(chain)
    site.put("/docs/", linked("home"))
    assert engine.sync(chain).holds == ["empty"]
    del site.pages["/docs/"]
    run = engine.sync(chain)
    assert (run.rows, run.holds) == ([], ["empty"])


def test_links_resolve_against_the_final_url_and_base(engine, site):
    site.put("/docs", status=301, headers={"Location": "/docs/"})
    site.put("/docs/", linked("home", "latest", "away"))
    site.put("/docs/latest", status=302, headers={"Location": "v2/intro"})
    site.put("/docs/away", status=301, headers={"Location": site.put("/shop", linked("shop"))})
    site.put("/docs/v2/intro", linked("intro", "next"))
    site.put("/docs/v2/next", linked("next", "last", head='<base href="/docs/v3/">'))
    site.put("/docs/v3/last", linked("last"))
    engine.sync({"url": site.url("/docs"), "discover": "crawl"})
    assert engine.urls() == set(
        map(site.url, ["/docs/", "/docs/latest", "/docs/v2/next", "/docs/v3/last"])
    )


def test_robots_txt_holds_for_discovered_pages_unless_switched_off(engine, site, chain):
    site.put("/robots.txt", "User-agent: *\nDisallow: /\n")
    assert (engine.sync(chain).events, engine.sync(chain | {"robots": False}).events) == (
        {"NEW": 1},
        {"NEW": 2},
    )
    assert engine.sync(chain).rows == []


@pytest.mark.parametrize(("limit", "pages"), [({"maxDepth": 1}, 2), ({"maxPages": 1}, 1)])
def test_a_capped_crawl_removes_nothing(engine, chain, limit, pages):
    first = engine.sync(chain | limit)
    assert (first.events, first.result.discovered[0].complete) == ({"NEW": pages}, False)
    engine.sync(chain)
    assert engine.sync(chain | limit).rows == []


def test_a_site_that_moves_is_free_and_not_held(engine, site):
    source = {
        "url": site.put("/docs/", linked("home", *topics(site, 15, "/docs/v1/"))),
        "discover": "crawl",
    }
    engine.sync(source)
    site.put("/docs/", linked("home", *topics(site, 15, "/docs/v2/")))
    assert engine.sync(source, maxCostUsd="0.01").events == {"MOVED": 15}


def test_pages_that_turn_into_a_maintenance_page_keep_their_children(engine, site):
    hubs = [
        site.put(f"/docs/hub{n}", linked(f"hub {n}", url)) for n, url in enumerate(topics(site, 10))
    ]
    source = {"url": site.put("/docs/", linked("home", *hubs)), "discover": "crawl"}
    engine.sync(source)
    for n in range(10):
        site.put(f"/docs/hub{n}", linked("maintenance"))
    run = engine.sync(source, guards={"minRemovals": 99})
    assert (run.rows, run.holds) == ([], ["identical"])


def test_the_letter_of_one_page_repeats_only_that_page(engine, site, chain):
    engine.sync(chain)
    site.put("/docs/a", status=503)
    engine.sync(chain)
    site.put("/docs/a", linked("a, fixed", "b"))
    site.hits.clear()
    run = engine.follow(run_to_end(engine.env, Request.parse(engine.letters()[0].request)))
    assert (run.texts, engine.letters(), len(engine.urls())) == (["Notes on a, fixed."], [], 3)
    assert {path for path, _ in site.hits} == {"/robots.txt", "/docs/a"}
    assert engine.sync(chain).rows == []


def test_a_batch_at_its_deadline_hands_back_what_is_left(engine, site):
    urls = topics(site, 6)
    run_id = engine.submit(*urls, requestsPerSecond=20)
    steps.begin(engine.env, run_id)
    wave = steps.plan(engine.env, run_id)
    wave = steps.plan(
        engine.env, run_id, wave.plan, [steps.stage(engine.env, run_id, wave.batches[0], 0.11)]
    )
    assert len(site.hits) < 6
    wave = steps.plan(
        engine.env, run_id, wave.plan, [steps.stage(engine.env, run_id, wave.batches[0])]
    )
    assert (engine.follow(steps.commit(engine.env, run_id, wave.plan)).events, len(site.hits)) == (
        {"NEW": 6},
        6,
    )


def test_a_run_at_its_limit_of_waves_commits_what_it_has(engine, chain):
    engine.resize(max_waves=2)
    run = engine.sync(chain)
    assert (run.events, run.holds) == ({"NEW": 2}, ["capped"])


def test_the_state_machine_crawls_to_the_same_ids(engine, site, chain):
    engine.sync(chain)
    with deployed() as stack:
        assert stack.sync([chain])["discovered"][0]["complete"]
        assert {row.chunk_id for row in Reader(stack.store, "default").snapshot()} == set(
            engine.live
        )
        assert len(stack.calls_of("Stage")) == 4


@pytest.mark.parametrize("start", ["/docs/", "/docs/index.html"])
def test_a_redirect_that_drops_the_last_slash_keeps_the_folder(engine, site, start):
    urls = topics(site, 2)
    home = site.put("/docs", linked("home", *urls, *topics(site, 1, "/blog/")))
    engine.sync(
        {"url": site.put(start, status=308, headers={"Location": home}), "discover": "crawl"}
    )
    assert engine.urls() == {home, *urls}


def test_a_host_and_its_www_twin_share_one_worker_and_its_memory(engine):
    asked = []

    def answer(request):
        asked.append(str(request.url))
        if request.url.host == "example.org":
            return httpx.Response(
                301, headers={"Location": f"https://www.example.org{request.url.path}"}
            )
        links = {"/": ["https://example.org/a", "/b"], "/a": ["https://example.org/c"]}.get(
            request.url.path, []
        )
        return httpx.Response(200, html=linked(request.url.path, *links))

    engine.env = replace(engine.env, transport=httpx.MockTransport(answer))
    assert engine.sync({"url": "https://www.example.org/", "discover": "crawl"}).events == {
        "NEW": 4
    }
    assert asked.count("https://www.example.org/robots.txt") == 2  # once for each name
