"""Error pages that answer 200, and removals that are not the source's."""

import random
from string import ascii_lowercase

import pytest

from deltasync import extract
from tests.support.site import page
from tests.support.sites import linked, urlset

DAY_S = 86_400
SORRY = "<p>Wir sind gleich wieder da. Anfrage {}.</p>"


def prose(seed, words=40):
    letters = random.Random(str(seed))
    return " ".join("".join(letters.choices(ascii_lowercase[6:], k=6)) for _ in range(words))


def article(name, parts=range(6), links=()):
    menu = "".join(f'<a href="{link}">on</a>' for link in links)
    body = page(**{f"Part {n}": prose((name, n)) for n in parts})
    return f"<nav>{menu}</nav><main>{body}</main>"


def listed(site, count, body):
    urls = [site.put(f"/p{n}", body(n)) for n in range(count)]
    return {"url": site.put("/sitemap.xml", urlset(*urls)), "discover": "sitemap"}


def is_held(run):
    return run.rows == [] and bool(run.holds)


def test_a_collapse_is_held_until_it_has_lasted_whatever_its_request_id(any_engine, site):
    url = site.put("/terms", article("terms"))
    any_engine.sync(url)
    for request_id in (1, 2):
        site.put("/terms", SORRY.format(request_id))
        run = any_engine.sync(url)
        assert is_held(run) and url in run.result.held[0].message
        any_engine.clock.skipped_s += DAY_S / 2
    site.put("/terms", SORRY.format(3))
    run = any_engine.sync(url)
    assert (run.events, run.holds) == ({"NEW": 1, "REMOVED": 6}, [])


def test_a_collapse_that_is_still_held_writes_nothing(engine, site):
    url = site.put("/terms", article("terms"))
    engine.sync(url)
    site.put("/terms", SORRY.format(1))
    engine.sync(url)
    objects = engine.objects()
    assert is_held(engine.sync(url))
    assert engine.objects() == objects
    assert engine.sync(url, force=True).events["REMOVED"] == 6


def test_healing_restarts_the_clock(engine, site):
    url = site.put("/terms", article("terms"))
    engine.sync(url)
    for _ in range(2):
        site.put("/terms", SORRY.format(1))
        assert is_held(engine.sync(url))
        site.put("/terms", article("terms"))
        healed = engine.sync(url)
        assert (healed.rows, healed.holds) == ([], [])
        engine.clock.skipped_s += DAY_S


def test_healing_restarts_the_clock_in_a_run_that_the_ceiling_refuses(engine, site):
    urls = [site.put("/terms", article("terms")), site.put("/news", page(A="Old."))]
    engine.sync(*urls)
    site.put("/terms", SORRY.format(1))
    assert is_held(engine.sync(*urls))
    site.put("/terms", article("terms"))
    site.put("/news", page(A="New."))
    refused = engine.sync(*urls, maxCostUsd="0.01")
    assert (refused.result.outcome, refused.rows) == ("budget_exceeded", [])
    engine.clock.skipped_s += DAY_S
    site.put("/terms", SORRY.format(2))
    run = engine.sync(*urls)
    assert (run.events, run.holds) == ({"UPDATED": 1}, ["removals"])


def test_twins_that_come_to_agree_are_no_outage(engine, site):
    urls = [site.put("/", SORRY.format(1)), site.put("/index.html", SORRY.format(2))]
    source = {"url": site.put("/sitemap.xml", urlset(*urls)), "discover": "sitemap"}
    engine.sync(source)
    for path in ("/", "/index.html"):
        site.put(path, article("home"))
    assert engine.sync(source).holds == []
    assert (engine.urls(), len(engine.live)) == ({urls[0]}, 6)


def test_a_held_page_is_fetched_in_spite_of_its_lastmod_and_etag(engine, site):
    url = site.put("/terms", article("terms"))
    source = {"url": site.put("/map.xml", urlset(url, lastmod="2020-01-01")), "discover": "sitemap"}
    engine.sync(source)
    site.put("/terms", SORRY.format(1))
    site.put("/map.xml", urlset(url, lastmod="2020-01-02"))
    assert is_held(engine.sync(source))
    site.put("/map.xml", urlset(url, lastmod="2020-01-01"))
    assert is_held(engine.sync(source))
    site.put("/terms", article("terms"))
    assert engine.sync(source).holds == []
    assert site.hits[-1] == ("/terms", 200)


@pytest.mark.parametrize("before, after", [(range(6), range(2)), (range(1), ())])
def test_a_smaller_loss_or_a_short_page_is_not_held(engine, site, before, after):
    url = site.put("/p", article("p", before))
    engine.sync(url)
    site.put("/p", article("p", after) if after else "<p>Closed.</p>")
    assert engine.sync(url).events["REMOVED"] == len(before) - len(after)


def test_text_that_moved_is_no_loss(engine, site):
    old = site.put("/old", article("guide"))
    engine.sync(old)
    site.put("/old", "<p>See the guide.</p>")
    run = engine.sync(old, site.put("/new", article("guide")))
    assert (run.events, run.holds) == ({"MOVED": 6, "NEW": 1}, [])


def test_a_twin_that_still_has_the_text_is_no_move(engine, site):
    urls = [site.put(path, article("guide")) for path in ("/guide/", "/guide/index.html")]
    source = {"url": site.put("/map.xml", urlset(*urls)), "discover": "sitemap"}
    engine.sync(source)
    site.put("/guide/", SORRY.format(1))
    for _ in range(3):
        assert is_held(engine.sync(source))


def test_a_reread_trips_no_guard(engine, site, monkeypatch):
    source = listed(site, 10, lambda n: article(n) + "<p id=note>The same note.</p>")
    engine.sync(source)
    monkeypatch.setattr(extract, "RULES_VERSION", extract.RULES_VERSION + 1)
    run = engine.sync(source | {"select": ["#note"]})
    assert (run.events["REMOVED"], run.holds) == (60, [])


@pytest.mark.parametrize("status", [301, 302])
def test_a_redirect_to_an_error_page_is_a_collapse(engine, site, status):
    url = site.put("/terms", article("terms"))
    engine.sync(url)
    site.put("/terms", status=status, headers={"Location": site.put("/oops", SORRY.format(1))})
    assert is_held(engine.sync(url))
    engine.clock.skipped_s += DAY_S
    assert engine.sync(url).events == {"NEW": 1, "REMOVED": 6}


def test_the_lost_links_of_a_collapsed_page_remove_nothing(engine, site):
    site.put("/hub", article("hub", links=[site.put("/leaf", article("leaf"))]))
    source = {"url": site.put("/", article("home", links=["/hub"])), "discover": "crawl"}
    engine.sync(source)
    site.put("/hub", SORRY.format(1))
    assert is_held(engine.sync(source))


@pytest.mark.parametrize("home", [article("home", links=["/a", "/b"]), linked("home", "/a", "/b")])
def test_a_small_crawl_that_ends_at_a_maintenance_page_waits_for_force(engine, site, home):
    site.put("/a", article("a"))
    site.put("/b", article("b"))
    source = {"url": site.put("/", home), "discover": "crawl"}
    engine.sync(source)
    site.put("/", SORRY.format("<a href='/status'>1</a>"))
    for _ in range(2):
        assert is_held(engine.sync(source))
        engine.clock.skipped_s += DAY_S


@pytest.mark.parametrize("count", [2, 9, 12])
def test_pages_that_collapse_together_wait_for_force(engine, site, count):
    source = listed(site, count, article)
    engine.sync(source)
    listed(site, count, lambda n: f"<p>{prose(n, 5)}</p>")
    for _ in range(2):
        assert is_held(engine.sync(source))
        engine.clock.skipped_s += DAY_S
    assert engine.sync(source, force=True).events["NEW"] == count


def test_a_site_wide_collapse_is_not_confirmed_when_some_of_it_fails(engine, site):
    source = listed(site, 3, article)
    engine.sync(source)
    listed(site, 3, SORRY.format)
    engine.sync(source)
    engine.clock.skipped_s += DAY_S
    site.put("/p0", status=503)
    assert is_held(engine.sync(source))


def product(n, price=10):
    name = prose(n, 1)
    return f"<title>{name} | Shop</title><h1>{name}</h1><p>Buy {name} for {price + n} euros.</p>"


def short_note(n):
    return page(Note=prose(n, 8))


@pytest.mark.parametrize("count", [3, 12])
@pytest.mark.parametrize("healthy", [short_note, product])
@pytest.mark.parametrize(
    "outage",
    [
        lambda n: SORRY.format(f"{n * 7919:08x}-{n}"),
        lambda n: f"<title>{prose(n, 2)} - Shop</title><p>{prose(n, 2)} is away from /p{n}.</p>",
    ],
)
def test_pages_that_become_alike_are_held_and_their_recovery_is_not(
    engine, site, count, healthy, outage
):
    source = listed(site, count, healthy)
    engine.sync(source)
    listed(site, count, outage)
    run = engine.sync(source)
    assert (run.rows, run.holds) == ([], ["identical"])
    engine.sync(source, force=True)
    listed(site, count, healthy)
    recovery = engine.sync(source)
    assert (len(recovery.texts), recovery.holds) == (count, [])


def test_pages_of_one_template_may_change_together(engine, site):
    source = listed(site, 12, product)
    engine.sync(source)
    listed(site, 12, lambda n: product(n, price=50))
    assert engine.sync(source).events == {"UPDATED": 12}
    listed(site, 12, lambda n: product(n).replace("Buy", "Order"))
    assert engine.sync(source).events == {"UPDATED": 12}


def test_a_404_does_not_remove_a_page_that_another_source_asks_for_in_its_own_way(engine, site):
    member = {"url": site.put("/private", page(A="Members.")), "headers": {"X-Team": "a"}}
    engine.sync(member)
    del site.pages["/private"]
    engine.sync({"url": site.put("/", linked("home", "/private")), "discover": "crawl"})
    assert member["url"] in engine.urls()
    assert engine.sync(member).events == {"REMOVED": 1}


@pytest.mark.parametrize("in_one_request", [True, False])
def test_a_page_that_left_a_feed_follows_its_other_source(engine, site, in_one_request):
    def feed(*urls):
        items = "".join(f"<item><link>{url}</link></item>" for url in urls)
        return {
            "url": site.put("/f.xml", f"<rss><channel>{items}</channel></rss>"),
            "discover": "feed",
        }

    pears = site.put("/a", linked("pears"))
    plums = site.put("/b", linked("plums"))
    own = {"url": pears, "select": ["main"]}
    engine.sync(feed(pears, plums), own)
    site.put("/a", linked("ripe pears"))
    if in_one_request:
        run = engine.sync(feed(plums), own)
    else:
        engine.sync(feed(plums))
        run = engine.sync(own)
    assert run.texts == ["Notes on ripe pears."]


def test_dropping_discover_holds_the_removals(engine, site):
    root = site.put("/", linked("home", site.put("/a", linked("a"))))
    engine.sync({"url": root, "discover": "crawl"})
    for _ in range(2):
        run = engine.sync(root)
        assert is_held(run) and "without `discover`" in run.result.held[0].message
    assert engine.sync(root, force=True).events == {"REMOVED": 1}
    del site.pages["/"]
    assert engine.sync(root).events == {"REMOVED": 1}


def test_an_error_page_whose_id_looks_like_a_word_is_held_with_the_rest(engine, site):
    source = listed(site, 13, short_note)
    engine.sync(source)
    listed(site, 13, lambda n: SORRY.format(f"qx{n:02}wz" if n else "qxkkwz"))
    site.put("/p12", page(Note=prose("edited", 20)))
    run = engine.sync(source)
    assert (run.events, run.holds) == ({"UPDATED": 1}, ["identical"])


@pytest.mark.parametrize(
    "outage",
    [
        lambda n: SORRY.format(prose(n, 1).upper()),
        lambda n: f"<h1>Shop</h1><h2>{prose(n, 2)}</h2><p>{prose(n, 2)} ist nicht da.</p>",
    ],
)
def test_ids_of_capitals_and_titles_under_the_sites_name_are_no_difference(engine, site, outage):
    source = listed(site, 4, short_note)
    engine.sync(source)
    listed(site, 4, outage)
    assert is_held(engine.sync(source))


def test_a_small_site_that_lists_only_missing_pages_waits_for_force(engine, site):
    source = listed(site, 4, article)
    engine.sync(source)
    del site.pages["/p0"]
    assert engine.sync(source).events == {"REMOVED": 6}
    listed(site, 4, article)
    engine.sync(source)
    for n in range(4):
        del site.pages[f"/p{n}"]
    assert is_held(engine.sync(source))
    assert engine.sync(source, force=True).events == {"REMOVED": 24}


@pytest.mark.parametrize("count, as_site", [(4, True), (4, False), (12, True)])
def test_pages_that_all_redirect_to_one_long_notice_are_held(engine, site, count, as_site):
    sitemap = listed(site, count, article)
    sources = [sitemap] if as_site else [site.url(f"/p{n}") for n in range(count)]
    engine.sync(*sources)
    parked = site.put("/parked", article("for sale"))
    for n in range(count):
        site.put(f"/p{n}", status=301, headers={"Location": parked})
    for _ in range(2):
        assert is_held(engine.sync(*sources))
    listed(site, count, article)
    healed = engine.sync(*sources)
    assert (healed.rows, healed.holds) == ([], [])


def test_a_page_whose_feed_is_down_still_counts_towards_a_site_wide_outage(engine, site):
    sitemap = listed(site, 2, article)
    items = f"<item><link>{site.url('/p0')}</link></item>"
    feed_url = site.put("/feed.xml", f"<rss><channel>{items}</channel></rss>")
    feed = {"url": feed_url, "discover": "feed", "drop": [".teaser"]}
    engine.sync(feed, sitemap)
    site.put("/feed.xml", status=404)
    listed(site, 2, lambda n: f"<p>{prose(n, words=3)}</p>")
    for _ in range(3):
        assert is_held(engine.sync(feed, sitemap))
        engine.clock.skipped_s += DAY_S
