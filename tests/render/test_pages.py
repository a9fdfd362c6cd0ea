"""What a sync makes of pages that scripts build."""

import json

import pytest

from tests.support.apps import app, rendered, showing
from tests.support.site import Site, page

pytestmark = pytest.mark.usefixtures("browser")

ROUTER = app(
    "const answer = await fetch(`/parts/${location.hash.slice(2) || 'home'}`);"
    "show(answer.ok ? await answer.text() : '<p>404 - Not found</p>')"
)
API = {
    "openapi": "3.0.3",
    "info": {"title": "Pumps", "version": "1"},
    "paths": {"/pumps": {"get": {"summary": "List them", "description": "At most 50."}}},
}


def test_a_page_follows_its_data_although_its_shell_is_unchanged(engine, site):
    source = rendered(site.put("/app", showing("/part")))
    site.put("/part", page(Pears="Pick them hard."))
    assert engine.sync(source).texts == ["Pick them hard."]
    assert engine.sync(source).rows == []
    site.put("/part", page(Pears="Pick them soft."))
    assert engine.sync(source).events == {"UPDATED": 1}


def test_turning_render_on_reads_a_page_that_would_answer_304(engine, site):
    url = site.put("/a", page(A="Static.") + "<script>document.write('<p>Written.')</script>")
    assert engine.sync(url).texts == ["Static."]
    assert engine.sync(rendered(url)).texts == ["Static.\n\nWritten."]
    assert engine.sync(url).texts == ["Static."]


def test_auto_renders_only_shells(engine, site):
    site.put("/part", page(Pears="Pick them hard.") + "<a href=plain>a</a><a href=b.md>b</a>")
    site.put("/docs/plain", page(Plain="As it came.") + "<script src=/unused.js></script>")
    site.put("/docs/b.md", "# B\n\nMarkdown.")
    start = site.put("/docs/", showing("/part", around="<h1>Fruit</h1><p>Our guide.</p>"))
    source = rendered(start, render="auto", discover="crawl")
    assert engine.sync(source).reasons == []
    assert engine.urls() == {start, start + "plain", start + "b.md"}
    site.hits.clear()
    assert engine.sync(source).rows == []
    assert {("/docs/", 200), ("/docs/plain", 304), ("/docs/b.md", 304)} <= set(site.hits)


def test_auto_renders_a_page_whose_selection_scripts_write(engine, site):
    script = "<script>document.write('<p class=price>9 euros')</script>"
    url = site.put("/a", page(Tea="Green.") + script)
    assert engine.sync(rendered(url, render="auto", select=[".price"])).texts == ["9 euros"]


def test_hash_routes_are_pages(engine, site):
    links = "<a href='#/pears'>a</a> <a href='#/dead'>b</a> <a href='#top'>c</a> <a href='#/'>d</a>"
    site.put("/parts/home", page(Home="Welcome.") + f"<nav>{links}</nav>")
    site.put("/parts/pears", page(Pears="Pick them hard."))
    start = site.put("/docs/", ROUTER)
    source = rendered(start, discover="crawl")
    first = engine.sync(source)
    assert engine.urls() == {start, f"{start}#/pears"}
    assert (first.reasons, [notice.kind for notice in first.result.notices]) == (
        [],
        ["broken_links"],
    )

    site.put("/parts/pears", page(Pears="Pick them soft."))
    assert engine.sync(source, only=[f"{start}#/pears"]).texts == ["Pick them soft."]
    del site.pages["/parts/pears"]
    assert engine.sync(source).events == {"REMOVED": 1}


def test_a_missing_optional_file_does_not_make_a_page_gone(engine, site):
    shell = site.put("/", app("await load('/navbar'); show(await load(location.hash.slice(1)))"))
    source = rendered(f"{shell}#/errors")
    site.put("/errors", page(Errors="404 means an unknown pump."))
    assert engine.sync(source).reasons == ["request_failed"]
    assert engine.sync(source, force=True).events == {"NEW": 1}
    site.put("/errors", page(Errors="404 means an unknown valve."))
    assert engine.sync(source).events == {"UPDATED": 1}


@pytest.mark.parametrize("viewer", ["swagger-ui", "redoc-wrap"])
def test_the_links_of_an_api_viewer_are_no_pages(engine, site, viewer):
    markup = f"<div class={viewer}><p>GET</p><p>It lists <a href=#/paths/pumps>pumps</a>.</div>"
    start = site.put("/", app(f"show('{markup}' + location.hash)"))
    assert engine.sync(rendered(start, discover="crawl")).reasons == []
    assert engine.urls() == {start}


def test_docsify_is_read_with_its_cover_and_without_the_name_above_its_menu(engine, site):
    markup = (
        "<section class='cover show'><p>Water, moved.</section><main>"
        "<aside class=sidebar><h1 class=app-name><a href=/>Pumps</a></h1></aside>"
        "<article class=markdown-section><h1>Care</h1><p>Oil it.</article></main>"
        "<script>$docsify = {}</script>"
    )
    assert engine.sync(rendered(site.put("/", markup))).texts == ["Water, moved.", "Oil it."]


def test_a_page_may_redefine_the_browsers_globals(engine, site):
    script = (
        "var URL = '/api'; function Node() {} Array.from = items => [...items];"
        "document.write(`<p>This is ${location.hash || 'home'}.<nav><a href=#/a>a</a></nav>`)"
    )
    start = site.put("/", f"<body><script>{script}</script>")
    assert engine.sync(rendered(start, discover="crawl")).texts == ["This is home.", "This is #/a."]


def test_a_sitemap_may_list_hash_routes(engine, site):
    start = site.put("/", ROUTER)
    site.put("/parts/pears", page(Pears="Pick them hard."))
    listing = site.put("/sitemap.xml", f"<urlset><url><loc>{start}#/pears</loc></url></urlset>")
    assert engine.sync(rendered(listing, render="auto", discover="sitemap")).reasons == []
    assert engine.urls() == {f"{start}#/pears"}


@pytest.mark.parametrize("status", [502, 404, 403, None])
def test_a_failed_data_request_is_no_new_content(engine, site, status):
    source = rendered(site.put("/app", showing("/part", around=page(Fruit="Our guide."))))
    site.put("/part", page(Pears="Pick them hard."))
    engine.sync(source)
    site.pages["/part"] = (status, {}, b"Oh no") if status else lambda request: None
    run = engine.sync(source)
    assert (run.rows, run.reasons) == ([], ["request_failed"])
    assert site.url("/part") in run.result.failures[0].message


def test_a_fallback_for_data_that_used_to_come_is_no_new_content(engine, site):
    script = "show(await load('/name') + (await load('/price') || 'Ask us for a price.'))"
    source = rendered(site.put("/app", app(script)))
    site.put("/name", "Tea: ")
    site.put("/price", "9 euros.")
    assert engine.sync(source).texts == ["Tea: 9 euros."]
    site.put("/price", status=403)
    run = engine.sync(source)
    assert (run.rows, run.reasons) == ([], ["request_failed"])


def test_a_site_has_one_notice_of_failed_requests(engine, site):
    script = "<script>fetch(location.pathname + '.json')</script>"
    site.put("/docs/a", page(A="Apples. " * 50) + script)
    start = site.put("/docs/", page(Home="Welcome. " * 50) + f"<a href=a>a</a>{script}")
    (notice,) = engine.sync(rendered(start, discover="crawl")).result.notices
    assert notice.kind == "failed_requests" and "2 failed request(s)" in notice.message


def test_a_request_that_is_made_again_gets_a_fresh_answer(engine, site):
    answers = iter([b"Pending.", b"Done."])
    site.pages["/job"] = lambda request: (200, {}, next(answers))
    url = site.put("/app", app("await load('/job'); show(await load('/job'))"))
    assert engine.sync(rendered(url)).texts == ["Done."]


def test_a_first_reading_that_only_shows_an_error_is_refused(engine, site):
    site.put("/menu", "Pumps")
    script = "await load('/menu'); await load('/spec'); show('<p>Failed to load the manual.')"
    assert engine.sync(rendered(site.put("/app", app(script)))).reasons == ["request_failed"]


def test_an_outage_of_an_api_on_another_host_fails_the_page(engine, site):
    with Site() as api:
        part = api.put("/part", status=503)
        url = site.put("/app", showing(part, around=page(Fruit="Our guide. " * 50)))
        assert engine.sync(rendered(url)).reasons == ["request_failed"]


def test_a_request_that_always_fails_is_reported_and_blocks_no_edit(engine, site):
    source = rendered(site.put("/app", app("await load('/me'); show(await load('/part'))")))
    site.put("/me", status=401)
    site.put("/part", page(Pears="Pick them while they are hard."))
    first = engine.sync(source)
    assert site.url("/me") in first.result.notices[0].message
    site.put("/part", page(Pears="Pick them."))
    assert engine.sync(source).texts == ["Pick them."]


def test_force_accepts_a_page_that_lost_a_part(engine, site):
    source = rendered(site.put("/app", app("show(await load('/a') + await load('/b'))")))
    site.put("/a", page(A="Apples."))
    site.put("/b", page(B="Beans."))
    engine.sync(source)
    del site.pages["/b"]
    assert engine.sync(source).reasons == ["request_failed"]
    assert engine.sync(source, force=True).events == {"REMOVED": 1}


def test_a_page_posts_for_its_data(engine, site):
    site.pages["/graphql"] = lambda request: (
        200,
        {},
        request.body + request.headers["X-App"].encode(),
    )
    script = "show(await load('/graphql', {method: 'POST', body: '<p>Asked by ', headers: {'X-App': 'us.'}}))"
    assert engine.sync(rendered(site.put("/app", app(script)))).texts == ["Asked by us."]


def test_a_script_may_lead_on_to_a_page_that_redirects(engine, site):
    site.put("/old", status=302, headers={"Location": "/new/"})
    site.put("/new/", showing("part"))
    site.put("/new/part", page(Pears="Pick them hard."))
    url = site.put("/app", app("location.href = '/old'"))
    assert engine.sync(rendered(url)).texts == ["Pick them hard."]


def test_shadow_roots_are_read_and_noscript_is_not(engine, site):
    script = (
        "show('<x-card>hard.</x-card>');"
        "document.querySelector('x-card').attachShadow({mode: 'open'}).innerHTML = '<p>Pick them <slot>'"
    )
    url = site.put("/app", app(script, around="<noscript><p>A longer text for others.</noscript>"))
    assert engine.sync(rendered(url)).texts == ["Pick them hard."]


def test_an_api_viewer_is_read_from_its_description(engine, site):
    script = (
        "await load('/api.json'); show(`<div class=swagger-ui><p>Example: ${Math.random()}</div>`)"
    )
    source = rendered(site.put("/app", app(script, around=page(Keys="Ask us for one."))))
    site.put("/api.json", API)
    texts = " ".join(engine.sync(source).texts)
    assert "Ask us for one." in texts and "At most 50." in texts and "Example" not in texts
    site.put("/api.json", json.dumps(API).replace("50", "80"))
    assert engine.sync(source).events == {"UPDATED": 1}


def test_pages_share_their_scripts(engine, site):
    site.put("/app.js", "document.body.innerHTML = `<p>This is ${location.pathname}.`")
    urls = [site.put(f"/{name}", "<body><script src=/app.js></script>") for name in "abc"]
    assert engine.sync(*map(rendered, urls)).events == {"NEW": 3}
    assert site.hits.count(("/app.js", 200)) == 1
