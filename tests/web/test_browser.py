import json
import shutil
import threading
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server

import pytest
from playwright.sync_api import sync_playwright

from deltasync import Client
from deltasync.web.app import App
from deltasync.web.place import ServedPlace
from tests.support.aws_stack import deployed
from tests.support.needs import need
from tests.support.site import page

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class ThreadingServer(ThreadingMixIn, WSGIServer):
    """The stack is mocked in this process, so its pages are served from here."""

    daemon_threads = True


@pytest.fixture(scope="module")
def browser():
    chromium = need(shutil.which("chromium"), "Chromium on PATH (apt-get install chromium)")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def tab(browser):
    with browser.new_context() as context:
        yield context.new_page()


def style_of(tab, selector, name):
    script = "(element, name) => getComputedStyle(element)[name]"
    return tab.locator(selector).first.evaluate(script, name)


def manual(flag, version):
    return (
        "<title>Manual</title><h2 id=build>Build</h2><p>שלום\u200f עולם</p>"
        f"<pre>build(version={version})</pre>"
        "<table><tr><th>Name<th>Type<th>Description<th>Default"
        f"<tr><td><code>{flag}</code><td>text<td>The target to build, from the project<td>none</table>"
    )


def walk_the_screens(tab, url, sync, site):
    """Read the overview, a commit, a record's history and the sources, in a narrow window."""

    def sources(count, flag, version, status):
        ships = [{"id": n, "name": f"Ship {n}", "flag": "PA"} for n in range(count)]
        ships[0]["flag"] = flag
        records = {"key": ["id"], "label": ["name"]}
        return [
            {"name": "ships", "url": site.put("/r.json", ships), "records": records},
            site.put("/manual", manual(f"--{flag}", version)),
            site.put("/other", page(A="One."), status=status),
        ]

    def fits_the_window():
        return tab.evaluate("document.documentElement.scrollWidth") == 390

    sync(sources(20, "PA", 1, 200))
    sync(sources(2, "LR", 2, 403))
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(url)
    assert tab.locator("h1").all_inner_texts() == ["Needs a look", "What changed"]
    assert "1 source is failing. 1 source is held." in tab.inner_text("#trouble")
    assert fits_the_window()

    tab.click("text=Commit 2")
    assert tab.inner_text("#extent") == "1 section of 1 page, and 1 record changed."
    assert tab.get_attribute("a.deep", "href") == site.url("/manual#build")
    assert tab.locator(".code del, .code ins").all_inner_texts() == ["1", "2"]
    assert tab.locator("td del, td ins").all_inner_texts() == ["PA", "LR"]
    assert "monospace" in style_of(tab, ".code .line", "fontFamily")
    assert style_of(tab, ".prose .line", "direction") == "rtl"
    assert style_of(tab, ".code .line", "direction") == "ltr"
    assert style_of(tab, "td ins", "textDecorationLine") == "underline"
    assert style_of(tab, "td del", "textDecorationLine") == "line-through"
    assert not {"|", "`", "\\"} & set(tab.inner_text(".text"))
    assert min(cell.bounding_box()["width"] for cell in tab.locator("td").all()) > 300
    assert fits_the_window()

    tab.select_option("select", "ships")
    tab.click("button:text('Filter')")
    assert "1 change matches the filter: source ships." in tab.inner_text("#filter")

    tab.fill("header input[name=q]", "ship 0")
    tab.click("button:text('Find')")
    tab.click("a:has-text('Ship 0')")
    tab.wait_for_selector("article")
    assert tab.locator("article .tag").all_inner_texts() == ["updated", "new"]

    tab.click("header >> text=Sources")
    tab.wait_for_selector(".chips")
    assert sorted(tab.locator("article .tag").all_inner_texts()) == ["failing", "held"]
    assert fits_the_window()


def test_the_screens_of_a_store(tab, server, client, site):
    walk_the_screens(tab, server, lambda sources: client.sync(*sources), site)
    tab.goto(f"{server}/ui/sources?stream=other")
    tab.click(".switch summary")
    tab.click(".switch >> text=default")
    tab.wait_for_selector("article")
    assert tab.url == f"{server}/ui/sources?stream=default"


def test_the_screens_of_a_stack(tab, site):
    with deployed() as stack, Client(stack=stack.name) as client, client.background() as starter:
        app = App(starter, "default", place=ServedPlace(stack=stack.name))
        with make_server("127.0.0.1", 0, app, ThreadingServer) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                walk_the_screens(tab, f"http://127.0.0.1:{server.server_port}", stack.sync, site)
            finally:
                server.shutdown()
        assert tab.inner_text("footer").startswith(f"Stack {stack.name}")
        assert f"--force --stack {stack.name} --max-cost-usd 1" in tab.inner_text("main")
        health = stack.http("GET", "/health")[1]
        assert (health["status"], health["failing_sources"], health["held_sources"]) == ("ok", 1, 1)


def test_a_person_sees_diffs_in_which_fetched_text_stays_text(tab, server, client, site):
    markup = "<img src=x onerror=document.title=1><a href=javascript:1>x</a>\u202egpj"
    for word, note in (("weekly", "plain"), ("daily", markup)):
        records = {
            "url": site.put("/r.json", [{"id": 1, "note": note}]),
            "records": {"key": ["id"]},
        }
        client.sync(site.put("/a", page(Care=f"Dust it {word}.")), records)
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.goto(server)
    tab.click("text=Commit 2")
    tab.wait_for_selector("article")
    assert tab.locator(".text del, .text ins").all_inner_texts() == ["weekly", "daily"]
    assert tab.inner_text("dd ins") == json.dumps(markup)[1:-1]
    assert tab.locator("img, script, a[href^=javascript]").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") == 360


def test_another_page_can_neither_start_a_sync_nor_read(tab, server, client, site):
    body = json.dumps(
        {"sources": [site.put("/a", page(A="Hi."))], "maxCostUsd": "1", "idempotencyKey": "="}
    )
    name, value = body.split("=")
    form = f"<form method=post enctype=text/plain action={server}/sync><input name='{name}' value='{value}'><button>"
    tab.goto(site.put("/other", f"<iframe src={server}></iframe>{form}"))
    assert "What changed" not in tab.frames[1].content()
    attempts = """([server, body]) => Promise.allSettled([
        fetch(`${server}/sync`, {method: "POST", body, mode: "no-cors"}),
        fetch(`${server}/sync`, {method: "POST", body, headers: {"Content-Type": "application/json"}}),
        fetch(`${server}/health`),
        fetch(`${server}/`, {mode: "no-cors"}),
    ]).then(ends => ends.map(end => end.status))"""
    assert tab.evaluate(attempts, [server, body]) == ["rejected"] * 4
    with tab.expect_response(f"{server}/sync") as posted:
        tab.click("button")
    assert posted.value.status == 403
    assert list(client.runs()) == []
