from contextlib import nullcontext
from dataclasses import replace

import pytest

from deltasync.embedded import runner
from deltasync.errors import InvalidRequest
from deltasync.fetch.render import renderer
from deltasync.fetch.render.browser import Browser, find_chromium
from tests.support.needs import need


@pytest.fixture(scope="module")
def shared_browser():
    """One browser for the tests of a file, since starting it takes longer than most of them."""
    try:
        program = find_chromium()
    except InvalidRequest:
        program = None
    need(program, "Chromium on PATH (apt-get install chromium)")
    with Browser() as browser:
        yield browser


@pytest.fixture
def browser(shared_browser, monkeypatch):
    monkeypatch.setattr(runner, "Browser", lambda: nullcontext(shared_browser))
    return shared_browser


@pytest.fixture
def limit(monkeypatch):
    """Changes the bounds on a page, for one test."""

    def change(**bounds):
        monkeypatch.setattr(renderer, "LIMITS", replace(renderer.LIMITS, **bounds))

    return change
