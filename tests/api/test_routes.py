"""The routes with no server, over a local store."""

import json
from decimal import Decimal

import pytest

from deltasync import errors
from deltasync.api.http import Call
from deltasync.api.routes import ROUTES
from deltasync.model.result import Result
from deltasync.storage.local.store import open_local

SYNC = b'{"sources": ["https://example.org/"], "maxCostUsd": 123456789012.000000000001, "requestsPerSecond": 0.5}'


class Backend:
    def __init__(self, store):
        self._store, self.started, self.faults, self.error = store, [], [], None

    @property
    def store(self):
        if self.error:
            raise self.error
        return self._store

    def start(self, request):
        self.started.append(request)
        return Result(run_id="r", stream=request.stream, outcome="running", cursor=0)

    def call(self, path, **parts):
        (route,) = (route for route in ROUTES if route.path == path)
        reply = route.respond(self, Call(**parts), self.faults.append)
        return reply.status, json.loads(reply.body.encode())


@pytest.fixture
def api(tmp_path):
    return Backend(open_local(tmp_path))


def test_health_of_an_empty_stream(api):
    empty = {"status": "recovering", "staleness_s": -1, "last_cursor": 0, "checked_s": -1}
    empty |= {"failing_sources": 0, "held_sources": 0}
    assert api.call("/health", query={"stream": "docs"}) == (200, empty)


def test_sync_is_accepted_and_money_keeps_every_digit(api):
    status, result = api.call("/sync", body=SYNC)
    assert (status, result["runId"]) == (202, "r")
    assert (api.started[0].max_cost_usd, api.started[0].requests_per_second) == (
        Decimal("123456789012.000000000001"),
        0.5,
    )


@pytest.mark.parametrize(
    ("path", "parts", "words"),
    [
        ("/sync", {}, "not JSON"),
        ("/sync", {"body": b"\xff\xfe\xfd"}, "not JSON"),
        ("/sync", {"body": b"[" * 100_000}, "not JSON"),
        ("/sync", {"body": b"1e99999999999999999999"}, "not JSON"),
        ("/sync", {"body": b'{"chunkSizeChars": 1e99999999}'}, "out of the range"),
        ("/sync", {"body": b'{"\\ud800": 1}'}, "request"),
        ("/sync", {"body": b"[]"}, "JSON object"),
        ("/sync", {"body": b'{"sorces": []}'}, "did you mean 'sources'"),
        ("/sync", {"body": b'{"sources": ["https://example.org/"]}'}, "maxCostUsd"),
        ("/sync", {"body": b'{"op": "status"}'}, "runId"),
        ("/sync", {"body": b'{"op": {}}'}, "'reconcile'"),
        ("/sync", {"body": SYNC, "query": {"dryRun": "true"}}, "'dryRun'"),
        ("/reconcile", {"body": b'{"op": "forget", "sources": ["docs"]}'}, "takes reconcile"),
        ("/reconcile", {"body": b'{"op": "sync", "maxCostUsd": 1}'}, "takes reconcile"),
        ("/reconcile", {"body": b"{}"}, "fromCursor"),
        ("/health", {"query": {"stream": "../x"}}, "stream"),
        ("/health", {"query": {"op": "status"}}, "takes stream"),
    ],
)
def test_bad_input_is_a_400_that_names_the_fault(api, path, parts, words):
    status, answer = api.call(path, **parts)
    assert (status, answer["error"], api.started, api.faults) == (400, "invalid_request", [], [])
    assert words in answer["message"]


@pytest.mark.parametrize("run_id", ["nonsense", "run-20300101T000000000-0123456789ab-default"])
def test_an_unknown_run_is_a_404(api, run_id):
    status, answer = api.call("/runs/{id}", params={"id": run_id})
    assert (status, answer["error"]) == (404, "not_found")


def test_a_cursor_of_another_log_is_a_409(api):
    status, answer = api.call("/reconcile", body=b'{"fromCursor": 9}')
    assert (status, answer["error"]) == (409, "cursor_gap")


@pytest.mark.parametrize(
    ("kind", "status", "code"),
    [
        (errors.StoreUnavailable, 503, "store_unavailable"),
        (errors.NewerFormat, 500, "newer_format"),
    ],
)
def test_a_fault_is_explained_only_behind_iam(api, kind, status, code):
    api.error = kind("table T")
    assert api.call("/reconcile", body=b'{"fromCursor": 1}') == (
        status,
        {"error": code, "message": "table T"},
    )
    public_status, answer = api.call("/health")
    assert (public_status, "table T" in answer["message"], len(api.faults)) == (status, False, 2)


def test_a_bug_is_logged_and_not_shown(api):
    api.error = KeyError("inner")
    status, answer = api.call("/reconcile", body=b'{"fromCursor": 1}')
    assert (status, answer["error"], "inner" in answer["message"], api.faults) == (
        500,
        "internal",
        False,
        [api.error],
    )
