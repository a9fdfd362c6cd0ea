"""The tools that start runs, and the operator's bounds on them."""

import threading
from decimal import Decimal
from typing import Any, Literal

from pydantic import Field

from deltasync.api.http import RunStarter
from deltasync.client.client import Client
from deltasync.client.waiting import wait_for
from deltasync.errors import InvalidRequest
from deltasync.identity.ids import fingerprint
from deltasync.log.runs import status
from deltasync.mcp_server import arguments
from deltasync.mcp_server.answers import Answer, Refused, of_result
from deltasync.model.base import Input, Money
from deltasync.model.request import Request
from deltasync.model.result import Result
from deltasync.model.source import SECRET_MARK


class Bounds(Input):
    """The operator's. A setting that is left out has the default of a request."""

    max_total_usd: Money = Field(gt=0)
    max_cost_usd: Money | None = None
    base_cost_usd: Money | None = None
    cost_per_chunk_usd: Money | None = None
    chunk_size_chars: int | None = Field(None, ge=100, le=100_000)
    requests_per_second: float = Field(5, ge=0.01, le=1_000_000)
    allow: tuple[Literal["force", "forget", "ignore-robots"], ...] = ()


class Writing:
    """One run at a time, so that runs side by side can pass neither the cap nor the request rate."""

    def __init__(self, client: Client, backend: RunStarter, bounds: Bounds) -> None:
        self.bounds = bounds
        self._client, self._backend = client, backend
        self._lock = threading.Lock()
        self._left_usd = (
            bounds.max_total_usd
        )  # less the whole ceiling of a run whose end is not known
        self._open: tuple[str, Decimal] | None = None  # that run, and its ceiling
        self._keyed: dict[
            str, str
        ] = {}  # run ids, by the fingerprint of a request with an idempotency key

    def budget(self) -> Answer:
        with self._lock:
            self._settle()
            return {"budgetLeftUsd": f"{self._left_usd:f}"}

    def sync(self, asked: arguments.Sync) -> Answer:
        settings = {
            "base_cost_usd",
            "cost_per_chunk_usd",
            "chunk_size_chars",
            "requests_per_second",
        }
        fixed = self.bounds.model_dump(include=settings, exclude_none=True)
        given = asked.as_given()
        given.pop("waitSecs", None)
        request = self._request(fixed | given)
        self._check(request)
        return self._run(request, asked.wait_secs)

    def forget(self, asked: arguments.Forget) -> Answer:
        free = {"op": "forget", "baseCostUsd": 0, "sources": asked.sources}
        return self._run(self._request(free), asked.wait_secs)

    def _request(self, fields: dict[str, Any]) -> Request:
        return Request.parse(fields | {"stream": self._client.stream})

    def _check(self, request: Request) -> None:
        bounds, sources = self.bounds, request.sources
        if bounds.max_cost_usd is not None and (request.max_cost_usd or 0) > bounds.max_cost_usd:
            raise Refused(f"One run may cost at most {bounds.max_cost_usd:f}: lower maxCostUsd.")
        if request.requests_per_second > bounds.requests_per_second:
            raise Refused(
                f"requestsPerSecond may be at most {bounds.requests_per_second:g}: lower it."
            )
        if request.force and "force" not in bounds.allow:
            raise Refused(
                "The operator does not allow `force`. Tell the user what is held, and leave it to them."
            )
        if not all(source.robots for source in sources) and "ignore-robots" not in bounds.allow:
            raise Refused("The operator does not allow ignoring robots.txt: leave `robots` out.")
        if any(
            SECRET_MARK in value
            for s in sources
            for value in (*s.headers.values(), *s.params.values())
        ):
            raise Refused(
                "Secret references cannot be used here: ask the user to sync this source themselves."
            )
        named = {source.name: source.url for source in sources if source.name}
        guarded = self._client.sources() if named and "forget" not in bounds.allow else ()
        if any(named.get(known.name, known.url) != known.url for known in guarded):
            raise Refused(
                "That name belongs to another URL, whose content would be removed: choose a new name."
            )

    def _run(self, request: Request, wait_s: float) -> Answer:
        with self._lock:
            self._settle()
            result = self._repeated(request) or self._start(request)
        return of_result(wait_for(self._backend.store, result, wait_s)) | self.budget()

    def _repeated(self, request: Request) -> Result | None:
        """A repeat costs nothing, so it is answered even when the budget is spent."""
        run_id = self._keyed.get(fingerprint(request.as_given()))
        result = status(self._backend.store, run_id) if run_id else None
        return result if result and result.outcome not in ("busy", "failed") else None

    def _start(self, request: Request) -> Result:
        ceiling_usd = request.max_cost_usd or Decimal(0)
        if self._open:
            raise Refused(
                f"The run {self._open[0]} is still going: wait for it with run_status, then call again."
            )
        if ceiling_usd > self._left_usd:
            raise Refused(
                f"Only {self._left_usd:f} is left of the operator's cap: lower maxCostUsd, or stop and tell the user."
            )
        self._left_usd -= ceiling_usd
        try:
            result = self._backend.start(request)
        except (
            InvalidRequest
        ):  # after any other error a run may have started unseen, so its ceiling stays spent
            self._left_usd += ceiling_usd
            raise
        if request.idempotency_key:
            self._keyed[fingerprint(request.as_given())] = result.run_id
        if result.outcome == "running":
            self._open = (result.run_id, ceiling_usd)
        else:
            self._left_usd += ceiling_usd - _cost_usd(result)
        return result

    def _settle(self) -> None:
        if (
            self._open
            and (result := status(self._backend.store, self._open[0])).outcome != "running"
        ):
            self._left_usd += self._open[1] - _cost_usd(result)
            self._open = None


def _cost_usd(result: Result) -> Decimal:
    return Decimal(0) if result.dry_run else result.cost_usd
