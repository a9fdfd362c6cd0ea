"""One page under several URLs: session ids, twins and traps. Also what a crawl says it skipped."""

from itertools import count

import pytest

from deltasync.errors import InvalidRequest
from deltasync.sync import settle
from tests.support.sites import linked, topics, urlset

HTML = {"Content-Type": "text/html"}


class Generated(dict):
    """A site that makes up a page for any path under /docs/."""

    def __init__(self, make):
        self.make = make

    def get(self, path, default=None):
        if not path.startswith("/docs/"):
            return 404, {}, b""
        return lambda request: (200, HTML, self.make(request.path).encode())


def crawl(site, **options):
    return {"url": site.url("/docs/"), "discover": "crawl"} | options


def with_sessions(site, suffix, pages=3):
    sessions = count(0xA0000000)

    def make(path):
        name = path.replace(";", "?").partition("?")[0]
        session = suffix.format(f"{next(sessions):032x}")
        return linked(name, *(f"/docs/{n}{session}" for n in range(pages)))

    site.pages = Generated(make)
    site.etags = False


def notices(run):
    return {notice.kind: notice.message for notice in run.result.notices}


@pytest.mark.parametrize("suffix", [";jsessionid={}", "?PHPSESSID={}", "?sid={}", "?visit={}"])
def test_session_ids_change_neither_the_log_nor_the_state(engine, site, suffix):
    with_sessions(site, suffix)
    source = crawl(site, dropParams=["visit"])
    assert engine.sync(source).events == {"NEW": 4}
    objects = engine.objects()
    assert engine.sync(source).rows == []
    assert [key for key in engine.objects() if "/state/" in key and key not in objects] == []


def test_a_listing_loses_its_session_ids_and_a_given_url_does_not(engine, site):
    given = site.put("/docs/a", linked("a")) + "?PHPSESSID=1"
    engine.sync(given, {"url": site.put("/sitemap.xml", urlset(given)), "discover": "sitemap"})
    assert engine.urls() == {given, site.url("/docs/a")}


def test_a_redirect_into_a_cookieless_session_keeps_the_scope(engine, site):
    folder = "/(S(lit3py55t21z5v55vlm25s55))/docs/"
    site.put("/docs/", status=301, headers={"Location": site.put(folder, linked("home", "a"))})
    site.put("/docs/a", linked("a"))
    engine.sync(crawl(site))
    assert engine.urls() == {site.url("/docs/"), site.url("/docs/a")}


def test_a_parameter_is_named_alone(engine, site):
    with pytest.raises(InvalidRequest, match="not one parameter's name"):
        engine.request(crawl(site, dropParams=["sort=up"]))


def test_dropping_a_parameter_is_free_and_is_not_held(engine, site):
    urls = [f"{url}?sort={order}" for url in topics(site, 12) for order in "abc"]
    site.put("/docs/", linked("home", *urls))
    engine.sync(crawl(site))
    run = engine.sync(crawl(site, dropParams=["sort"]))
    assert (run.events, run.holds) == ({"MOVED": 12, "REMOVED": 24}, [])


@pytest.fixture
def twins(engine, site):
    site.put("/docs/", linked("home", "a/index.html", "a/"))
    site.put("/docs/a/", linked("a"))
    site.put("/docs/a/index.html", linked("a"))
    return crawl(site)


def test_twins_are_one_page(engine, site, twins):
    run = engine.sync(twins)
    assert engine.urls() == {site.url("/docs/"), site.url("/docs/a/")}
    assert run.result.discovered[0].pages == 2
    assert engine.sync(twins).rows == []


def test_the_stored_twin_stays_when_a_shorter_one_appears(engine, site, twins):
    site.put("/docs/", linked("home", "a/index.html"))
    engine.sync(twins)
    site.put("/docs/", linked("home", "a/index.html", "a/"))
    assert engine.sync(twins).rows == []


@pytest.mark.parametrize(
    "order", [("/docs/a/", "/docs/a/index.html"), ("/docs/a/index.html", "/docs/a/")]
)
def test_twins_do_not_flap_when_one_fails_or_changes_first(engine, site, twins, order):
    engine.sync(twins)
    site.put(order[0], status=503)
    assert engine.sync(twins).rows + engine.sync(twins).rows == []
    rows = []
    for path in order:
        site.put(path, linked("a").replace("Notes", "More"))
        rows += engine.sync(twins).rows
    assert [row.event for row in rows] == ["UPDATED", "SUPERSEDED"]


@pytest.mark.parametrize("path", ["/docs/a/", "/docs/a/index.html"])
def test_a_twin_that_still_differs_on_the_next_run_is_a_page(engine, site, twins, path):
    engine.sync(twins)
    site.put(path, linked("b"))
    assert "/docs/a/index.html" in notices(engine.sync(twins))["twins_differ"]
    assert engine.sync(twins).events == {"NEW": 1}
    assert len(engine.urls()) == 3


def test_a_stale_validator_does_not_part_twins(engine, site, twins):
    for text in ("Notes", "More"):
        site.put("/docs/a/", linked("a").replace("Notes", text), headers={"ETag": '"1"'})
        site.put("/docs/a/index.html", linked("a").replace("Notes", text))
        engine.sync(twins)
    assert engine.sync(twins).events == {"UPDATED": 1}


def test_a_twin_takes_over_from_one_that_is_gone(engine, site, twins):
    engine.sync(twins)
    site.put("/docs/a/", status=404)
    assert engine.sync(twins).events == {"MOVED": 1}


def test_a_store_that_has_both_twins_loses_one_for_free(engine, site, monkeypatch):
    urls = topics(site, 15)
    copies = [site.put(f"/docs/{n}/", linked(f"subject {n}")) for n in range(15)]
    site.put("/docs/", linked("home", *urls, *copies))
    with monkeypatch.context() as patch:
        patch.setattr(settle, "fold_duplicates", lambda *given: (given[1], given[3]))
        engine.sync(crawl(site))
    run = engine.sync(crawl(site), guards={"removalShare": 0.1}, maxCostUsd="0.01")
    assert (run.events, run.holds) == ({"REMOVED": 15}, [])
    assert {row.cause for row in run.rows} == {"reread"}


def test_twins_that_a_user_gave_both_stay(engine, site, twins):
    assert engine.sync(site.url("/docs/a/"), site.url("/docs/a/index.html"), twins).events == {
        "NEW": 3
    }


def calendar(path):
    if path == "/docs/":
        return linked("home", "/docs/days/1")
    day = int(path.rpartition("/")[2])
    return f"<nav><a href='{day + 1}'>on</a></nav><main><h1>Day {day}</h1><p>No events.</p></main>"


def loop(path):
    return linked("home" if path == "/docs/" else "lost", "more/")


@pytest.mark.parametrize(("make", "fix"), [(calendar, '"/docs/days/*"'), (loop, '"*/more/more/*"')])
def test_an_endless_chain_stops_and_names_its_fix(engine, site, make, fix):
    site.pages = Generated(make)
    run = engine.sync(crawl(site))
    assert (run.events, run.holds) == ({"NEW": 2}, ["capped"])
    assert fix in run.result.held[0].message
    assert len(site.hits) < 30
    assert engine.sync(crawl(site)).rows == []
    assert engine.sync(crawl(site, exclude=[fix.strip('"')]), force=True).holds == []


@pytest.mark.parametrize("limit", [{}, {"maxPages": 30}])
def test_an_unknown_session_parameter_stops_a_crawl(any_engine, site, limit):
    with_sessions(site, "?visit={}")
    run = any_engine.sync(crawl(site, **limit))
    assert run.events == {"NEW": 4}
    assert '["visit"] to `dropParams`' in run.result.held[0].message
    again = any_engine.sync(crawl(site, **limit))
    assert (again.rows, again.result.discovered[0].pages) == ([], 4)
    fixed = any_engine.sync(crawl(site, dropParams=["visit"]))
    assert (fixed.events, fixed.holds) == ({"MOVED": 3}, [])


def test_a_wide_menu_of_session_links_stops_at_its_second_level(engine, site):
    with_sessions(site, "?visit={}", pages=10)
    assert engine.sync(crawl(site)).holds == ["capped"]
    assert len(site.hits) < 120


def test_a_loop_that_branches_stops_while_real_pages_still_come(engine, site):
    def make(path):
        if path.startswith("/docs/real"):
            return linked(path, path + "x") if len(path) < 18 else linked("last")
        return linked("lost", "a/", "b/", "c/", "/docs/real")

    site.pages = Generated(make)
    run = engine.sync(crawl(site))
    assert (run.events, run.holds) == ({"NEW": 10}, ["capped"])
    assert len(site.hits) < 150


def test_a_session_that_lasts_one_crawl_is_named(engine, site):
    for visit in "ab":
        site.put("/docs/", linked("home", *(f"{url}?visit={visit}" for url in topics(site, 3))))
        run = engine.sync(crawl(site))
    assert '["visit"]' in notices(run)["changing_params"]


def test_stubs_and_versions_are_no_trap(engine, site):
    stubs = [site.put(f"/docs/stub{n}", linked("soon", f"{n}")) for n in range(25)]
    topics(site, 25)
    for version in "abc":
        for n in range(5):
            site.put(f"/docs/{version}/{n}", linked(f"chapter {n}", f"{n + 1}" if n < 4 else "0"))
    site.put("/docs/", linked("home", *stubs, "a/0", "b/0", "c/0"))
    run = engine.sync(crawl(site))
    assert (run.events, run.holds) == ({"NEW": 66}, [])


def test_a_crawl_says_what_it_skipped_in_few_words(engine, site):
    site.put("/robots.txt", "User-agent: *\nDisallow: /docs/private\n")
    site.put("/docs/model.stl", b"\0\1\2\3" * 30, kind="model/stl")
    site.put("/docs/a", linked("a", *(f"missing{n}" for n in range(20))))
    site.put("/docs/", linked("home", "a", "model.stl", "all.zip", "private", "/outside.zip"))
    for _ in range(2):
        run = engine.sync(crawl(site))
        assert run.result.discovered[0].pages == 2
        assert notices(run) == {
            "skipped_files": "2 unreadable file(s) skipped: /docs/all.zip, /docs/model.stl",
            "robots_disallowed": "1 URL(s) forbidden by robots.txt: /docs/private",
            "broken_links": "20 broken link(s), such as /docs/missing0 (on /docs/a), "
            "/docs/missing1 (on /docs/a), /docs/missing10 (on /docs/a)",
        }
