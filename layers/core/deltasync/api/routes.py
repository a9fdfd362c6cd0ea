"""The routes. Each also needs its entry in template.yaml, and a test checks that the two agree."""

from http import HTTPStatus

from pydantic import Field

from deltasync.api.dead_letters import LETTERS
from deltasync.api.http import Call, InStream, Reply, Route, RunStarter
from deltasync.api.reads import READS, deliver
from deltasync.errors import InvalidRequest
from deltasync.log.read.requests import answer
from deltasync.model.base import Input
from deltasync.model.request import Request
from deltasync.model.result import Health, Result
from deltasync.model.row import Reconciliation


class _Run(Input):
    id: str = Field(description="A `runId`, which also names its stream.")
    next: str | None = Field(
        None, description="The `next` of the answer before, for more failures and holds."
    )


def health(backend: RunStarter, call: Call) -> Reply:
    return _read(backend, Request.parse({"op": "health", **call.query}))


def sync(backend: RunStarter, call: Call) -> Reply:
    result = backend.start(_request(call, "sync", "forget"))
    return Reply(
        result.to_json(), HTTPStatus.ACCEPTED if result.outcome == "running" else HTTPStatus.OK
    )


def run(backend: RunStarter, call: Call) -> Reply:
    asked = call.parse(_Run)
    return _read(backend, Request.parse({"op": "status", "runId": asked.id, "next": asked.next}))


def reconcile(backend: RunStarter, call: Call) -> Reply:
    return _read(backend, _request(call, "reconcile"))


ROUTES = (
    Route(
        "GET", "/health", health, "How fresh a stream is", Health, query=(InStream,), public=True
    ),
    Route(
        "POST",
        "/sync",
        sync,
        "Start a `sync` or a `forget`",
        Result,
        body=Request,
        starts_runs=True,
    ),
    Route(
        "GET",
        "/runs/{id}",
        run,
        "A run's result, which is `running` until it ends",
        Result,
        query=(_Run,),
    ),
    Route(
        "POST",
        "/reconcile",
        reconcile,
        "Manifests and rows, from `fromCursor` on",
        Reconciliation,
        body=Request,
    ),
    *READS,
    *LETTERS,
)


def _request(call: Call, *ops: str) -> Request:
    """IAM grants routes, so `op` must not turn a route that reads into one that writes."""
    data = {"op": ops[0]} | call.json()
    if data["op"] not in ops:
        raise InvalidRequest(f"op: this route takes {' or '.join(ops)}")
    return Request.parse(data)


def _read(backend: RunStarter, request: Request) -> Reply:
    return deliver(answer(backend.store, request))
