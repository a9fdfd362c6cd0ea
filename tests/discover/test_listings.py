"""Sites that list their pages."""

import gzip
import itertools
from dataclasses import replace

import pytest

from deltasync.discover.read_listings import ListingReader
from deltasync.errors import OutOfTime
from deltasync.fetch.secrets import EnvSecrets
from tests.support.sites import linked, sitemap_index, topics, urlset


def method(run):
    return run.result.discovered[0].method


@pytest.fixture
def split(site):
    """A site of 12 pages, of which the second sitemap has the last two."""
    urls = topics(site, 12)
    parts = site.put("/one.xml", urlset(*urls[:10])), site.put("/two.xml", urlset(*urls[10:]))
    return {
        "url": site.put("/map.xml", sitemap_index(*parts, site.url("/map.xml"))),
        "discover": "sitemap",
    }, urls


def test_a_page_that_leaves_a_complete_listing_goes(any_engine, site, split):
    source, urls = split
    assert any_engine.sync(source).events == {"NEW": 12}
    site.put("/two.xml", urlset(urls[10]))
    assert (any_engine.sync(source).events, any_engine.urls()) == ({"REMOVED": 1}, set(urls[:11]))


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        ("", 503, "http_503"),
        ("", 404, "http_404"),
        ("", 200, "not_a_listing"),
        ("<html><body>Back soon</body></html>", 200, "not_a_listing"),
        ("<urlset><url><loc>/docs/10</loc></url><url><lo", 200, "truncated"),
    ],
)
def test_invariant_7_a_failed_listing_removes_nothing(engine, site, split, body, status, reason):
    engine.sync(split[0])
    site.put("/two.xml", body, status=status)
    run = engine.sync(split[0], force=True)
    assert (run.rows, run.reasons, run.result.failures[0].url) == (
        [],
        [reason],
        site.url("/two.xml"),
    )


def test_a_capped_listing_removes_nothing_and_says_so(engine, split):
    engine.sync(split[0])
    run = engine.sync(split[0] | {"maxPages": 10})
    assert (run.rows, run.holds, run.result.discovered[0].complete) == ([], ["capped"], False)


def test_the_removal_guard_and_its_thresholds(engine, site, split):
    engine.sync(split[0])
    site.put("/one.xml", urlset())
    assert engine.sync(split[0]).holds == ["removals"]
    assert engine.sync(split[0], guards={"removalShare": 0.9}).events == {"REMOVED": 10}
    site.put("/two.xml", urlset())
    assert engine.sync(split[0]).holds == ["empty"]
    assert engine.sync(split[0], force=True).events == {"REMOVED": 2}


def test_a_listing_that_runs_out_of_time_goes_on_in_the_next_batch(
    engine, site, split, monkeypatch
):
    get, stops = ListingReader.get, [site.url("/two.xml")]

    def once_out_of_time(self, url):
        if url in stops:
            stops.clear()
            raise OutOfTime
        return get(self, url)

    monkeypatch.setattr(ListingReader, "get", once_out_of_time)
    assert engine.sync(split[0]).events == {"NEW": 12}
    assert site.hits.count(("/one.xml", 200)) == 1


def test_a_listing_of_another_host_is_not_followed(engine, site):
    run = engine.sync(
        {"url": site.put("/map.xml", urlset("http://elsewhere.invalid/a")), "discover": "sitemap"}
    )
    assert (run.result.outcome, run.reasons) == ("failed", ["out_of_scope"])


def test_lastmod_is_a_hint_for_a_limited_time(engine, site):
    (url,) = topics(site, 1)
    source = {"url": site.put("/map.xml", urlset(url, lastmod="2026-01-01")), "discover": "sitemap"}
    source["recheckSecs"] = 10**8
    engine.sync(source)
    site.put("/docs/0", linked("subject 0") + "<main>Unannounced.</main>")
    site.hits.clear()
    assert (engine.sync(source).result.counts, site.hits) == (
        {"SNAPSHOT_NO_DIFF": 1},
        [("/map.xml", 200)],
    )
    engine.clock.skipped_s = 10**8
    site.put("/docs/0", status=503)
    assert engine.sync(source).reasons == ["http_503"]
    site.put("/docs/0", linked("another"))
    assert engine.sync(source).texts == ["Notes on another."]
    site.put("/docs/0", linked("a third"))
    site.put("/map.xml", urlset(url, lastmod="2026-01-02"))
    assert engine.sync(source).texts == ["Notes on a third."]


def test_an_item_that_leaves_a_feed_stays(engine, site):
    urls = topics(site, 2)
    home = site.put(
        "/", linked("home", head='<link rel="alternate" type="application/rss+xml" href="/rss">')
    )
    for url in urls:
        site.put("/rss", f"<rss><channel><item><link>{url}</link></item></channel></rss>")
        assert engine.sync({"url": home, "discover": "feed"}).events == {"NEW": 1}
    assert engine.urls() == set(urls)


def test_auto_takes_the_sitemap_of_robots_txt_within_the_folder(engine, site):
    urls = topics(site, 3)
    site.put(
        "/robots.txt", f"Sitemap: {site.put('/all', urlset(*urls, *topics(site, 1, '/blog/')))}\n"
    )
    run = engine.sync({"url": site.put("/docs/", linked("home", "0")), "discover": "auto"})
    assert (method(run), engine.urls()) == ("sitemap", set(urls))


def test_auto_takes_llms_txt_before_a_crawl(engine, site):
    guide = site.put("/docs/guide.md", "# Guide\n\nRead me.\n")
    site.put("/llms.txt", f"# Site\n\n- [Guide]({guide})\n")
    run = engine.sync({"url": site.put("/docs/", linked("home", "guide")), "discover": "auto"})
    assert (method(run), engine.urls()) == ("llms.txt", {guide})


@pytest.mark.parametrize("sitemap", ["thin", "<html><body>No such page</body></html>"])
def test_auto_crawls_where_the_sitemap_is_of_no_use(engine, site, sitemap):
    home = site.put("/docs/", linked("home", *topics(site, 4)))
    site.put("/sitemap.xml", urlset(home) if sitemap == "thin" else sitemap)
    run = engine.sync({"url": home, "discover": "auto"})
    assert (method(run), run.events, run.reasons) == ("crawl", {"NEW": 5}, [])


def test_auto_does_not_take_an_outage_of_its_sitemap_for_a_change_of_method(engine, site):
    source = {"url": site.put("/docs/", linked("home", "0")), "discover": "auto"}
    site.put("/sitemap.xml", urlset(source["url"], *topics(site, 3)))
    engine.sync(source)
    for status in (503, 403):
        site.put("/sitemap.xml", status=status)
        assert [engine.sync(source).reasons for _ in range(2)] == [[f"http_{status}"]] * 2
    del site.pages["/sitemap.xml"]
    runs = [engine.sync(source) for _ in range(2)]
    assert [(method(run), run.rows, run.holds) for run in runs] == [("crawl", [], ["removals"])] * 2
    assert engine.sync(source, force=True).events == {"REMOVED": 2}


def test_batches_of_one_request_each_come_to_the_same_choice(engine, site, monkeypatch):
    home, get, turns = (
        site.put("/docs/", linked("home", *topics(site, 4))),
        ListingReader.get,
        itertools.cycle([True, False]),
    )
    site.put(
        "/sitemap.xml",
        sitemap_index(site.put("/thin.xml", urlset(home)), site.put("/none.xml", urlset())),
    )

    def every_other(self, url):
        if not next(turns):
            raise OutOfTime
        return get(self, url)

    monkeypatch.setattr(ListingReader, "get", every_other)
    run = engine.sync({"url": home, "discover": "auto"})
    assert (method(run), run.events, run.holds) == ("crawl", {"NEW": 5}, [])


def test_a_secret_in_a_gzipped_sitemap_reaches_no_row(engine, site):
    environ = {"DELTASYNC_SECRET_KEY": "open-sesame", "DELTASYNC_SECRET_KEY_HOSTS": "127.0.0.1"}
    engine.env = replace(engine.env, secrets=EnvSecrets(environ))
    (url,) = topics(site, 1)
    listing = site.put("/map.xml.gz", gzip.compress(urlset(f"{url}?key=open-sesame").encode()))
    engine.sync({"url": listing, "discover": "sitemap", "headers": {"X-Key": "${secret:KEY}"}})
    assert engine.urls() == {f"{url}?key=REDACTED"}
