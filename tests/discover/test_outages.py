"""What stands in for a site while it is down must not be taken for the site."""

import pytest

from tests.support.sites import SIGN_IN, linked, topics, urlset


def llms(*urls):
    return "# Site\n\n" + "".join(f"- [Page]({url})\n" for url in urls)


@pytest.mark.parametrize("discover", ["auto", "named"])
@pytest.mark.parametrize(
    ("method", "name", "listing"),
    [("sitemap", "sitemap.xml", urlset), ("llms.txt", "llms.txt", llms)],
)
@pytest.mark.parametrize("status", [200, 403, 404])
def test_a_lesser_listing_does_not_stand_in_for_one_that_fails(
    engine, site, discover, method, name, listing, status
):
    urls = topics(site, 4)
    source = {
        "url": site.put("/docs/", linked("home", "0")),
        "discover": "auto" if discover == "auto" else method,
    }
    site.put(f"/docs/{name}", listing(*urls))
    site.put(f"/{name}", listing(urls[0]))
    engine.sync(source)
    site.put(f"/docs/{name}", "<html><body>Sorry</body></html>", status=status)
    for run in (engine.sync(source), engine.sync(source)):
        assert (run.rows, bool(run.reasons), bool(run.holds)) == ([], status != 404, status == 404)
    site.put(f"/docs/{name}", listing(*urls[:3]))
    assert engine.sync(source).events == {"REMOVED": 1}


@pytest.mark.parametrize("status", [200, 500])
def test_a_listing_that_was_passed_over_stays_so(engine, site, status):
    urls = topics(site, 4)
    source = {"url": site.put("/docs/", linked("home", *urls)), "discover": "auto"}
    site.put("/docs/sitemap.xml", urlset(urls[0]), status=status)
    site.put("/sitemap.xml", urlset(*urls))
    assert engine.sync(source).events == {"NEW": 4}
    run = engine.sync(source)
    assert (run.rows, run.reasons, run.holds) == ([], [], [])


def test_a_robots_txt_that_is_missing_for_a_while_removes_nothing(engine, site):
    urls = topics(site, 4)
    source = {"url": site.put("/docs/", linked("home", "0")), "discover": "auto"}
    maps = site.put("/sitemap.xml", urlset(*urls[:2])), site.put("/more.xml", urlset(*urls[2:]))
    site.put("/robots.txt", "".join(f"Sitemap: {url}\n" for url in maps))
    engine.sync(source)
    del site.pages["/robots.txt"]
    run = engine.sync(source)
    assert (run.rows, run.holds) == ([], ["removals"])


def test_a_listing_at_a_url_like_a_page_is_not_replaced_by_a_guess(engine, site):
    urls = topics(site, 4)
    source = {"url": site.put("/map", urlset(*urls)), "discover": "sitemap"}
    site.put("/sitemap.xml", urlset(urls[0]))
    engine.sync(source)
    site.put("/map", linked("maintenance"))
    run = engine.sync(source)
    assert (run.rows, run.reasons) == ([], ["not_a_listing"])


@pytest.mark.parametrize(
    "body",
    [
        "Service unavailable",
        '{"error": "try https://example.org"}',
        '<h1>Down</h1><a href="/">Home</a>',
    ],
)
def test_an_error_in_place_of_an_inner_llms_txt_removes_nothing(engine, site, body):
    urls = topics(site, 2)
    inner = site.put("/docs/llms.txt", llms(urls[1]))
    source = {"url": site.put("/llms.txt", llms(urls[0], inner)), "discover": "llms.txt"}
    assert engine.sync(source).events == {"NEW": 2}
    site.put("/docs/llms.txt", body)
    run = engine.sync(source)
    assert (run.rows, run.reasons) == ([], ["not_a_listing"])


@pytest.mark.parametrize("discover", ["crawl", "sitemap"])
def test_a_start_page_that_is_diverted_does_not_move_the_scope(engine, site, discover):
    urls, (post,) = topics(site, 3), topics(site, 1, "/blog/")
    source = {"url": site.put("/docs/", linked("home", *urls)), "discover": discover}
    site.put("/sitemap.xml", urlset(*urls, post))
    engine.sync(source)
    site.put(
        "/docs/", status=302, headers={"Location": site.put("/sorry", linked("maintenance", post))}
    )
    for run in (engine.sync(source), engine.sync(source)):
        assert (run.rows, run.reasons) == ([], ["diverted"])
    engine.sync(source, force=True)
    assert post in engine.urls()
    assert engine.sync(source).reasons == []


def test_a_start_page_that_always_led_elsewhere_may_lead_on(engine, site):
    source = {"url": site.url("/latest/"), "discover": "crawl"}
    for folder in ("/v1/", "/v2/"):
        home = site.put(folder, linked("home", *topics(site, 2, folder)))
        site.put("/latest/", status=302, headers={"Location": home})
        run = engine.sync(source)
    assert (run.events, run.reasons, run.holds) == ({"MOVED": 2}, [], [])


@pytest.mark.parametrize(("count", "links"), [(3, ()), (12, ()), (12, ("0",))])
def test_a_maintenance_page_on_every_url_does_not_replace_the_start_page(
    engine, site, count, links
):
    source = {"url": site.put("/docs/", linked("home", *topics(site, count))), "discover": "crawl"}
    engine.sync(source)
    for path in list(site.pages):
        site.put(path, linked("maintenance", *links))
    run = engine.sync(source)
    assert (run.rows, len(run.holds)) == ([], 1)
    assert "Notes on maintenance." in engine.sync(source, force=True).texts


def test_a_permanent_redirect_to_a_sign_in_form_outside_the_folder_removes_nothing(engine, site):
    source = {"url": site.put("/docs/", linked("home", *topics(site, 2))), "discover": "crawl"}
    engine.sync(source)
    site.put("/docs/0", status=301, headers={"Location": site.put("/login", SIGN_IN)})
    run = engine.sync(source)
    assert (run.rows, run.reasons) == ([], ["sign_in"])


@pytest.mark.parametrize("discover", ["crawl", "sitemap"])
def test_a_sign_in_form_in_place_of_a_redirect_removes_nothing(engine, site, discover):
    alias = site.put("/docs/old", status=301, headers={"Location": topics(site, 1)[0]})
    source = {"url": site.put("/docs/", linked("home", alias)), "discover": discover}
    site.put("/sitemap.xml", urlset(alias))
    engine.sync(source)
    site.put("/docs/old", SIGN_IN)
    run = engine.sync(source)
    assert (run.rows, run.reasons) == ([], ["sign_in"])
