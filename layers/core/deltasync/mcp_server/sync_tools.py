"""The tools that start runs, and the operator's bounds on them."""

import threading
from decimal import Decimal
from typing import Any, Literal

from pydantic import Field

from deltasync.api.http import RunStarter
from deltasync.client.client import Client
from deltasync.errors import InvalidRequest, NotFound, Refused
from deltasync.identity.ids import fingerprint
from deltasync.mcp_server import arguments
from deltasync.mcp_server.answers import Answer, of_result
from deltasync.mcp_server.runs import result_of
from deltasync.mcp_server.spending import Spending
from deltasync.model.base import Input, Money
from deltasync.model.request import Request
from deltasync.model.result import Result
from deltasync.model.source import Source


class Bounds(Input):
    """The operator's limits on syncs. A setting that is left out has the default of a request."""

    max_total_usd: Money = Field(gt=0)
    max_cost_usd: Money | None = None
    base_cost_usd: Money | None = None
    cost_per_chunk_usd: Money | None = None
    chunk_size_chars: int | None = Field(None, ge=100, le=100_000)
    requests_per_second: float = Field(5, ge=0.01, le=1_000_000)
    allow: tuple[Literal["force", "forget", "ignore-robots", "post"], ...] = ()


class SyncTools:
    """Starts one run at a time, so that runs side by side cannot pass the request rate."""

    def __init__(
        self, client: Client, starter: RunStarter, bounds: Bounds, spending: Spending
    ) -> None:
        self.bounds = bounds
        self._client = client
        self._starter = starter
        self._spending = spending
        self._lock = threading.Lock()

    def budget(self) -> Answer:
        with self._lock:
            self._close_ended_runs()
            return {"budgetLeftUsd": f"{self._left_usd():f}"}

    def sync(self, args: arguments.Sync) -> Answer:
        settings = {
            "base_cost_usd",
            "cost_per_chunk_usd",
            "chunk_size_chars",
            "requests_per_second",
        }
        fixed = self.bounds.model_dump(include=settings, exclude_none=True)
        given = args.as_given()
        given.pop("waitSecs", None)
        if "sources" in args.model_fields_set:
            given.setdefault("sources", [])  # An empty list is an error, not every source.
        request = self._request(fixed | given)
        self._check_bounds(request)
        return self._run(request, args.wait_secs)

    def forget(self, args: arguments.Forget) -> Answer:
        free = {"op": "forget", "baseCostUsd": 0, "sources": args.sources}
        return self._run(self._request(free), args.wait_secs)

    def _request(self, fields: dict[str, Any]) -> Request:
        return Request.parse(fields | {"stream": self._client.stream})

    def _check_bounds(self, request: Request) -> None:
        """Refuse a request that goes beyond the operator's bounds.

        A source that the request only names is not judged: its options are not the agent's choice.
        """
        bounds = self.bounds
        sources = request.sources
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
        if any(source.chunk_size_chars for source in sources):
            raise Refused("The operator sets the size of chunks: leave `chunkSizeChars` out.")
        if any(source.refers_to_secret for source in sources):
            raise Refused(
                "Secret references cannot be used here: ask the user to sync this source themselves."
            )
        if any(map(_sends_post, sources)) and "post" not in bounds.allow:
            raise Refused(
                "The operator does not allow POST, which `method`, `body` and `auth` send. "
                "Give only the `name` of a source that is set up, or ask the user to set it up."
            )
        if "forget" not in bounds.allow and self._reuses_a_name(sources):
            raise Refused(
                "That name belongs to another URL, whose content would be removed: choose a new name."
            )

    def _reuses_a_name(self, sources: tuple[Source, ...]) -> bool:
        """Tell whether a source has a name that the stream knows with another URL."""
        urls = {source.name: source.url for source in sources if source.name}
        if not urls:
            return False
        return any(
            known.name in urls and urls[known.name] != known.url for known in self._client.sources()
        )

    def _run(self, request: Request, wait_s: float) -> Answer:
        with self._lock:
            self._close_ended_runs()
            result = self._earlier_result(request) or self._start(request)
        return of_result(self._client.wait(result, wait_s=wait_s)) | self.budget()

    def _earlier_result(self, request: Request) -> Result | None:
        """Find the run of a repeated request. A repeat costs nothing, so it needs no budget."""
        request_hash = _hash_if_keyed(request)
        run_id = request_hash and self._spending.run_of(request_hash)
        result = self._result(run_id) if run_id else None
        return None if result is None or result.outcome in ("busy", "failed") else result

    def _start(self, request: Request) -> Result:
        ceiling_usd = request.max_cost_usd or Decimal(0)
        running = next(iter(self._spending.open_runs()), None)
        if running:
            raise Refused(
                f"The run {running} is still going: wait for it with run_status, then call again."
            )
        if not self._spending.reserve(ceiling_usd, self.bounds.max_total_usd):
            raise Refused(
                f"Only {self._left_usd():f} is left of the operator's cap: lower maxCostUsd, or stop and tell the user."
            )
        try:
            result = self._starter.start(request)
        except InvalidRequest:
            # After any other error a run may have started unseen, so its ceiling stays spent.
            self._spending.cancel(ceiling_usd)
            raise
        self._spending.open_run(result.run_id, ceiling_usd, _hash_if_keyed(request))
        return result

    def _close_ended_runs(self) -> None:
        """Replace the ceiling of each run that has ended with its cost."""
        for run_id, ceiling_usd in self._spending.open_runs().items():
            result = self._result(run_id)
            if result is None:
                self._spending.close_run(run_id, ceiling_usd)  # its cost can no longer be learned
            elif result.outcome != "running":
                self._spending.close_run(run_id, _cost_usd(result))

    def _result(self, run_id: str) -> Result | None:
        """Return how a run stands, or None if its record is gone."""
        try:
            return result_of(self._client, run_id)
        except NotFound:
            return None

    def _left_usd(self) -> Decimal:
        return self._spending.left_usd(self.bounds.max_total_usd)


def _hash_if_keyed(request: Request) -> str | None:
    return fingerprint(request.as_given()) if request.idempotency_key else None


def _sends_post(source: Source) -> bool:
    """Tell whether a source sends a POST of its own wording, as a request for a token is too."""
    return source.method == "POST" or source.auth is not None


def _cost_usd(result: Result) -> Decimal:
    return Decimal(0) if result.dry_run else result.cost_usd
