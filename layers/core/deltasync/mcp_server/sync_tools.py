"""The tools that start runs, and the operator's bounds on them."""

import threading
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from pydantic import Field

from deltasync.api.http import RunStarter
from deltasync.client.client import Client
from deltasync.errors import InvalidRequest, Refused
from deltasync.identity.ids import fingerprint
from deltasync.mcp_server import arguments
from deltasync.mcp_server.answers import Answer, of_result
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


class _OpenRun(NamedTuple):
    """A run whose cost is not known yet."""

    run_id: str
    ceiling_usd: Decimal


class SyncTools:
    """Starts one run at a time, so that runs side by side can pass neither the cap nor the request rate."""

    def __init__(self, client: Client, starter: RunStarter, bounds: Bounds) -> None:
        self.bounds = bounds
        self._client = client
        self._starter = starter
        self._lock = threading.Lock()
        self._left_usd = bounds.max_total_usd  # less the whole ceiling of an open run
        self._open: _OpenRun | None = None
        # By the fingerprint of each request that had an idempotency key.
        self._run_ids: dict[str, str] = {}

    def budget(self) -> Answer:
        with self._lock:
            self._refund_ended_run()
            return {"budgetLeftUsd": f"{self._left_usd:f}"}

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
            self._refund_ended_run()
            result = self._earlier_result(request) or self._start(request)
        return of_result(self._client.wait(result, wait_s=wait_s)) | self.budget()

    def _earlier_result(self, request: Request) -> Result | None:
        """Find the run of a repeated request. A repeat costs nothing, so it needs no budget."""
        run_id = self._run_ids.get(fingerprint(request.as_given()))
        if not run_id:
            return None
        result = self._client.status(run_id)
        return None if result.outcome in ("busy", "failed") else result

    def _start(self, request: Request) -> Result:
        ceiling_usd = request.max_cost_usd or Decimal(0)
        if self._open:
            raise Refused(
                f"The run {self._open.run_id} is still going: wait for it with run_status, then call again."
            )
        if ceiling_usd > self._left_usd:
            raise Refused(
                f"Only {self._left_usd:f} is left of the operator's cap: lower maxCostUsd, or stop and tell the user."
            )
        self._left_usd -= ceiling_usd
        try:
            result = self._starter.start(request)
        except InvalidRequest:
            # After any other error a run may have started unseen, so its ceiling stays spent.
            self._left_usd += ceiling_usd
            raise
        if request.idempotency_key:
            self._run_ids[fingerprint(request.as_given())] = result.run_id
        if result.outcome == "running":
            self._open = _OpenRun(result.run_id, ceiling_usd)
        else:
            self._left_usd += ceiling_usd - _cost_usd(result)
        return result

    def _refund_ended_run(self) -> None:
        """If the open run has ended, give back the part of its ceiling that it did not spend."""
        if not self._open:
            return
        result = self._client.status(self._open.run_id)
        if result.outcome != "running":
            self._left_usd += self._open.ceiling_usd - _cost_usd(result)
            self._open = None


def _sends_post(source: Source) -> bool:
    """Tell whether a source sends a POST of its own wording, as a request for a token is too."""
    return source.method == "POST" or source.auth is not None


def _cost_usd(result: Result) -> Decimal:
    return Decimal(0) if result.dry_run else result.cost_usd
