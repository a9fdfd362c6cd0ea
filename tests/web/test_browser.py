import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support.needs import need
from tests.support.site import page

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture
def tab():
    chromium = need(shutil.which("chromium"), "Chromium on PATH (apt-get install chromium)")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()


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
    assert tab.inner_text("td ins") == json.dumps(markup)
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
