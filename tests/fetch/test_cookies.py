"""Cookies: where they go, and how long they last."""

import logging

import pytest

from deltasync.fetch.port import FetchRequest
from deltasync.log.objects import Objects
from tests.support.site import page

A = "https://www.a.test/docs/start"


def sent_after(web, set_cookies, url, session="one", **options):
    """Return the Cookie header that `url` gets, once `A` has set some cookies in the session "one"."""
    web.put(A, (200, [(b"Set-Cookie", cookie.encode()) for cookie in set_cookies]))
    fetcher = web.fetcher()
    fetcher.get(FetchRequest(A, session="one", **options))
    fetcher.get(FetchRequest(url, session=session, **options))
    return dict(web.requests[-1].headers.raw).get(b"Cookie", b"").decode()


@pytest.mark.parametrize(
    ("set_cookies", "url", "expected"),
    [
        (["a=1", "b=2; Expires=Wed, 21 Oct 2099 07:28:00 GMT"], A, "a=1; b=2"),
        (["a=1", "a=2"], A, "a=2"),
        (["a=1", "a=; Max-Age=0"], A, ""),
        (['a="x y"', "b=é", "c=e30="], A, 'a="x y"; b=é; c=e30='),
        (["a=1", "b=2; Path=/"], "https://www.a.test/shop", "b=2"),
        (["a=1", "b=2; Secure"], "http://www.a.test/docs/", "a=1"),
        (["a=1", "b=2; Domain=a.test"], "https://api.a.test/docs/", "b=2"),
        (["a=1"], "https://sub.www.a.test/docs/", ""),
        (["a=1"], "https://www.a.test:8443/docs/", ""),
        (["a=1; Domain=b.test", "b=2; Domain=test"], "https://b.test/docs/", ""),
        (["", "=", ";;", "a=" + "x" * 5000, "b=2"], A, "b=2"),
    ],
)
def test_a_cookie_goes_where_it_belongs(web, set_cookies, url, expected):
    assert sent_after(web, set_cookies, url) == expected


@pytest.mark.parametrize("session", ["another", None])
def test_sessions_are_apart(web, session):
    assert sent_after(web, ["a=1"], A, session) == ""


def test_the_server_replaces_a_cookie_of_the_sources_own(web):
    own = {"cookie": "lang=de; id=old"}
    assert sent_after(web, ["id=new"], A, headers=own) == "lang=de; id=new"


def test_a_full_jar_keeps_and_updates_its_first_cookies(web):
    sent = sent_after(web, [f"c{n}=1" for n in range(200)] + ["c0=2"], A).split("; ")
    assert len(sent) == 150
    assert "c0=2" in sent


def test_a_secret_does_not_travel_in_a_cookie(web):
    web.environ.update(DELTASYNC_SECRET_KEY="sesame-1", DELTASYNC_SECRET_KEY_HOSTS="www.a.test")
    options = {"headers": {"X-Key": "${secret:KEY}"}, "origin": A}
    echo = ["key=sesame-1; Domain=a.test"]
    assert sent_after(web, echo, "https://cdn.a.test/docs/", **options) == ""


def test_cookies_last_for_one_run_and_are_neither_stored_nor_logged(engine, site, caplog):
    def start(request):
        at_start.append(request.headers["Cookie"])
        body = page(Start='Go <a href="/inner">in</a>.').encode()
        return 200, {"Content-Type": "text/html", "Set-Cookie": "id=oatmeal-raisin"}, body

    def inner(request):
        if request.headers["Cookie"] != "id=oatmeal-raisin":
            return 403, {}, b""
        return 200, {"Content-Type": "text/html"}, page(Inner="For visitors.").encode()

    at_start = []
    site.pages.update({"/": start, "/inner": inner})
    caplog.set_level(logging.DEBUG)
    source = {"url": site.url(), "discover": "crawl"}
    assert "For visitors." in engine.sync(source).texts
    assert engine.sync(source).reasons == []
    assert at_start == [None, None]
    assert "oatmeal" not in caplog.text
    engine.prepare(source)  # which leaves its staged objects in the store
    objects = Objects(engine.store.objects, engine.stream)
    stored = b"".join(objects.read(ref) for ref in objects.refs(""))
    assert b"lastTurnAt" in stored
    assert b"oatmeal" not in stored
