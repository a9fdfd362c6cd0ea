"""When a page is taken, and what becomes of one that breaks its tab or the browser."""

import os
import signal
import time
from itertools import count

import pytest

from tests.support.apps import app, rendered, showing
from tests.support.site import page

pytestmark = pytest.mark.usefixtures("browser")


def test_text_that_a_timer_writes_is_waited_for(engine, site):
    script = "show('<p>Early.'); setTimeout(() => show('<p>Late.'), 1000)"
    assert engine.sync(rendered(site.put("/app", app(script)))).texts == ["Late."]


def test_every_page_of_a_list_is_waited_for(engine, site):
    site.pages["/list"] = lambda request: (200, {}, request.path[-1].encode())
    script = (
        "let all = ''; for (let n = 0; n < 8; n++) all += await load(`/list?page=${n}`); show(all)"
    )
    assert engine.sync(rendered(site.put("/app", app(script)))).texts == ["01234567"]


@pytest.mark.parametrize(
    "for_ever",
    [
        "load('/counter')",
        "load(`/same?t=${Date.now()}`)",
        "load(`/counter?t=${Date.now()}`)",
        "document.querySelector('nav').textContent = Date.now()",
    ],
)
def test_a_page_that_never_rests_is_taken(engine, site, limit, for_ever):
    limit(restless_s=0.5)
    numbers = count()
    site.pages["/counter"] = lambda request: (200, {}, b"%d" % next(numbers))
    site.put("/same", "nothing new")
    script = f"show('<p>Pick them hard.'); setInterval(() => {for_ever}, 30)"
    url = site.put("/app", app(script, around="<nav></nav>"))
    assert engine.sync(rendered(url)).texts == ["Pick them hard."]


@pytest.mark.parametrize(
    ("script", "bounds", "reason"),
    [
        ("while (true);", {"stuck_s": 0.5}, "render_timeout"),
        ("for (let n = 0; ; n++) await load(`/${n}`)", {"requests": 5}, "render_timeout"),
        ("location.reload()", {"page_s": 1}, "render_timeout"),
        ("show('<p>Loading…')", {"blank_s": 0.3}, "empty"),
    ],
)
def test_a_page_that_never_comes_fails(engine, site, limit, script, bounds, reason):
    limit(**bounds)
    assert engine.sync(rendered(site.put("/app", app(script)))).reasons == [reason]


def test_a_page_is_rendered_again_if_the_browser_dies(engine, site, browser):
    async def process_id(profile):
        session = await profile.browser.new_browser_cdp_session()
        processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
        return next(process["id"] for process in processes if process["type"] == "browser")

    doomed = [browser.chromium().run(process_id)]

    def part(request):
        if doomed:
            os.kill(doomed.pop(), signal.SIGKILL)
        return 200, {}, page(Pears="Pick them hard.").encode()

    site.pages["/part"] = part
    assert engine.sync(rendered(site.put("/app", showing("/part")))).texts == ["Pick them hard."]
    assert not doomed


@pytest.mark.parametrize("times", [2, 3])
def test_a_request_that_repeats_an_earlier_one_is_waited_for(engine, site, times):
    def slowly(request):
        time.sleep(1)
        return 200, {}, b"<p>Pick them hard."

    site.pages["/part"] = slowly
    earlier = "await load('/part');" * (times - 1)
    url = site.put("/app", app(f"show('<p>Menu.'); {earlier} show(await load('/part'))"))
    assert engine.sync(rendered(url)).texts == ["Pick them hard."]
