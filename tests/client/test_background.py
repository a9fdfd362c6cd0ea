import threading

import pytest

from deltasync import Client
from deltasync.errors import KeyConflict, StoreUnavailable
from deltasync.model.request import Request


@pytest.fixture
def client(tmp_path):
    with Client(tmp_path, allow_named_hosts=True) as opened:
        yield opened


@pytest.fixture
def slow(site):
    """A request whose page is answered only once `go` is set."""
    asked, go = threading.Event(), threading.Event()

    def answer(_):
        asked.set()
        go.wait(60)
        return 200, {"Content-Type": "text/html"}, b"<p>Late.</p>"

    site.pages["/slow"] = answer
    yield (
        Request.parse({"sources": [site.url("/slow")], "maxCostUsd": 1, "idempotencyKey": "k"}),
        asked,
        go,
    )
    go.set()


def test_a_run_a_repeat_and_a_conflict_are_answered_while_the_run_goes_on(client, slow):
    request, _, go = slow
    with client.background() as backend:
        first, again = backend.start(request), backend.start(request)
        assert (first.outcome, again.outcome, again.run_id) == ("running", "running", first.run_id)
        with pytest.raises(KeyConflict):
            backend.start(request.model_copy(update={"force": True}))
        go.set()
        assert client.wait(first, wait_s=60).outcome == "committed"


def test_closing_ends_the_run_and_frees_the_stream(client, slow, site):
    request, asked, _ = slow
    with client.background() as backend:
        run_id = backend.start(request).run_id
        assert asked.wait(60)
    assert client.status(run_id).outcome == "failed"
    assert client.sync(site.put("/a", "<p>Next.</p>")).cursor == 1
    with pytest.raises(StoreUnavailable, match="shutting down"):
        backend.start(request)
