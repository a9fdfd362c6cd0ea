"""A `<meta refresh>` is a redirect."""

import pytest

from deltasync.fetch.meta_refresh import refresh_target
from tests.support.site import page

URL = "https://example.org/docs/old"
HTML = {"Content-Type": "text/html"}


def meta(content):
    return f'<meta http-equiv="refresh" content="{content}">'


@pytest.mark.parametrize(
    ("html", "path"),
    [
        (meta("0; url=new"), "/docs/new"),
        (meta("0;URL='/né?a=1&amp;b=2'"), "/n%C3%A9?a=1&b=2"),
        ("<META CONTENT='3, /new' HTTP-EQUIV=Refresh>", "/new"),
        ("<base href=/v2/>" + meta("0; url=new"), "/v2/new"),
        (meta("30; url=/new") + "<p>We have moved.", "/new"),
        (meta("0; url=?page=2"), "/docs/old?page=2"),
        (meta("30; url=/next") + "<p>Words. " * 500, None),
        (meta("1800; url=/logout"), None),
        (meta("5"), None),
        (meta("0; url=old#top"), None),
        (meta("5; url=old?t=1712"), None),
        (meta("0; url=app://open"), None),
        (f"<noscript>{meta('0; url=/plain')}</noscript>", None),
        (f"<!-- {meta('0; url=/new')} -->", None),
        (f"<script>write('{meta('0; url=/new')}')</script>", None),
        (f"# Redirects\n\nWrite `{meta('0; url=/new')}`.", None),
    ],
)
def test_which_refreshes_are_redirects(html, path):
    assert refresh_target(html.encode(), "text/html", URL) == (
        path and f"https://example.org{path}"
    )


def test_a_refresh_is_under_the_rules_of_redirects(web):
    def refresh_to(target):
        return web.put(URL, (200, HTML, meta(f"0; url={target}").encode()))

    fetched = web.get(refresh_to(web.put("https://example.net/", b"New")), headers={"X-Team": "a"})
    assert (fetched.url, fetched.body) == (URL, b"New")
    assert "X-Team" not in web.requests[-1].headers
    assert web.failure(refresh_to("http://10.0.0.1/")).reason == "address_refused"
    web.put("https://example.org/robots.txt", b"User-agent: *\nDisallow: /private")
    assert web.failure(refresh_to("/private"), robots=True).reason == "robots_disallowed"
    web.put("https://example.org/back", (200, HTML, meta(f"0; url={URL}").encode()))
    assert web.failure(refresh_to("/back")).reason == "too_many_redirects"


@pytest.mark.parametrize(("path", "reason"), [("/missing", "bad_redirect"), ("/login", "sign_in")])
def test_a_refresh_to_an_error_or_a_sign_in_form_changes_nothing(engine, site, path, reason):
    site.put("/login", "<h1>Sign in</h1><form><input name=user><input type=password></form>")
    engine.sync(site.put("/p", page(A="One.")))
    run = engine.sync(site.put("/p", meta(f"0; url={path}")))
    assert (run.rows, run.reasons) == ([], [reason])


def test_a_crawl_keeps_a_moved_page_once(engine, site):
    source = {"url": site.put("/", page(Home="See <a href=/old>this</a>.")), "discover": "crawl"}
    site.put("/old", page(A="One."))
    engine.sync(source)
    site.put("/old", meta("0; url=/new") + "<p>This page has moved.</p>")
    site.put("/new", page(A="One."))
    engine.sync(source)
    assert engine.urls() == {site.url("/"), site.url("/new")}
    assert engine.sync(source).rows == []
