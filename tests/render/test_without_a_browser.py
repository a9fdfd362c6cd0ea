"""The option, the reports that name it, and the refusals."""

import json

import pytest

from deltasync.errors import InvalidRequest
from deltasync.extract.html.api_viewers import split_off_viewers
from deltasync.model.source import Source
from deltasync.ops.schedules.store import check_request
from tests.support.apps import rendered
from tests.support.aws_stack import deployed
from tests.support.reading import refusal, text_of

INTRO = "<h1>Pumps</h1><p>This page tells of our pumps.</p>"
LONG = "<p>It tells of each pump in turn, and of how to keep it running.</p>" * 30
SCRIPT = "<script src=app.js></script>"
API = json.dumps({"info": {"title": "Pumps"}, "openapi": "3.1.0", "paths": {}})


@pytest.mark.parametrize(
    "body",
    [
        f"{INTRO}<div id=root></div>",
        f"{INTRO}<div id=app><i class=spinner></i>Loading…</div>",
        f"{INTRO}<redoc spec-url=api.json></redoc>",
        f"{INTRO}<div id=swagger-ui></div>",
        f"<div id=redoc>{INTRO}{LONG}<div data-section-id=/pumps></div></div>",
    ],
)
def test_a_partial_shell_is_reported_with_the_flag(body):
    error = refusal(body + SCRIPT)
    assert error.reason == "needs_scripts" and "--render" in error.message
    assert "our pumps" in text_of(body + SCRIPT, select=("p",))


@pytest.mark.parametrize(
    "body",
    [
        f"{INTRO}<script>{'let a = 1;' * 50_000}</script>",
        f"<div id=root>{INTRO}</div><div id=modal></div>",
        f"<div id=content></div>{INTRO}<div id=comments>Loading…</div>",
        f"{INTRO}{LONG}<div id=app></div><div id=swagger-ui></div>",
        f"<div id=redoc>{INTRO}<p><b>get</b> /pumps<div data-section-id=a></div></div>",
    ],
    ids=range(5),
)
def test_a_whole_page_is_not_reported(body):
    assert "our pumps" in text_of(body + SCRIPT)


@pytest.mark.parametrize(
    ("loaded", "found"),
    [
        (f'const state = {{"spec": {{"data": {API}}}}};', API),
        ("info: {title: Pumps}\nopenapi: 3.1.0\n", "info: {title: Pumps}\nopenapi: 3.1.0\n"),
        (API.replace("{}", '{"/a": {"$ref": "a.json"}}'), None),
        ('{"info": "no description", "paths": {"info": ', None),
    ],
)
def test_a_viewer_gives_way_only_to_a_whole_description(loaded, found):
    html, descriptions = split_off_viewers(b"<div id=redoc>Shown</div>", [loaded.encode()])
    assert descriptions == ([found.encode()] if found else [])
    assert (b"Shown" in html) == (found is None)


@pytest.mark.parametrize(
    ("fragment", "render", "kept"),
    [
        ("#/guide", False, ""),
        ("#/guide", "AUTO", "#/guide"),
        ("#!/a b?id=1#top", True, "#!/a%20b?id=1"),
        ("#/", True, ""),
        ("#top", True, ""),
    ],
)
def test_only_a_source_that_renders_keeps_a_route(fragment, render, kept):
    source = Source.parse({"url": f"https://a.test/{fragment}", "render": render})
    assert source.url == f"https://a.test/{kept}"


def test_a_chromium_that_does_not_start_fails_each_page(engine, site, monkeypatch):
    monkeypatch.setenv("DELTASYNC_CHROMIUM", "false")
    run = engine.sync(rendered(site.put("/a", INTRO)), rendered(site.put("/b", INTRO)))
    assert run.reasons == ["browser_failed"] * 2


def test_a_missing_chromium_is_refused_before_a_run_starts(engine, site, monkeypatch):
    monkeypatch.setenv("DELTASYNC_CHROMIUM", "/no/such/program")
    with pytest.raises(InvalidRequest, match="DELTASYNC_CHROMIUM"):
        engine.sync(rendered(site.put("/a", INTRO), render="auto"))
    assert (site.hits, engine.letters(), engine.objects()) == ([], [], {})


@pytest.mark.parametrize("render", [True, "auto"])
def test_a_stack_refuses_render_at_submit(site, render):
    request = {"sources": [rendered(site.put("/a", INTRO), render=render)], "maxCostUsd": 1}
    with deployed() as stack:
        status, answer = stack.http("POST", "/sync", request)
    assert status == 400 and "a stack has no browser" in answer["message"]
    assert site.hits == []


def test_a_schedule_refuses_render(engine):
    with pytest.raises(InvalidRequest, match="a stack has no browser"):
        check_request(engine.request(rendered("https://a.test/")))
