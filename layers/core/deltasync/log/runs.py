"""Run records, and the write-once receipt in each that says how the run ended."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from deltasync.clock import timestamp
from deltasync.errors import InvalidRequest, NotFound
from deltasync.identity.runs import stream_of
from deltasync.log.head import read_head
from deltasync.log.objects import Objects, Writer
from deltasync.model.base import Model
from deltasync.model.result import Failure, Hold, Result
from deltasync.storage.ports import Store, Write, known_fields, scan

M = TypeVar("M", bound=Model)
RUN = "run#"
LISTED = 100  # failures, holds and discoveries in one result
LISTED_BYTES = 48_000  # of each list, so that a receipt fits an item and a workflow's payload
_TOKEN = re.compile(r"([0-9]{1,9})\.([0-9]{1,9})")  # the offsets of the next failure and hold


@dataclass(frozen=True)
class Run:
    run_id: str
    accepted_ms: int
    request: str  # the staged request's hash
    work: str  # the work fingerprint of its request
    repeat: str | None = None  # the request as JSON, if it is short and holds no credential
    epoch: int | None = None  # set, with the base, when the lease is taken
    base_cursor: int = 0
    base_state: str | None = None
    progress: str | None = None  # the last plan
    crash: str | None = None
    receipt: str | None = None
    report: str | None = None  # the object with all failures and holds, if the receipt is cut

    @property
    def stream(self) -> str:
        return stream_of(self.run_id)

    @property
    def result(self) -> Result | None:
        return Result.model_validate_json(self.receipt) if self.receipt else None

    def write(self, update: Mapping[str, str | int | None], **require: str | int | None) -> Write:
        """Return a write that needs the run to exist and have no receipt. That makes the receipt write-once."""
        return Write(RUN + self.run_id, update, {"run_id": self.run_id, "receipt": None, **require})

    def describe(self, **fields: Any) -> Result:
        """Build a result of this run from the given fields."""
        common = {
            "run_id": self.run_id,
            "stream": self.stream,
            "epoch": self.epoch,
            "cursor": self.base_cursor,
        }
        return Result(**common | fields, started_at=timestamp(self.accepted_ms))


def load_run(store: Store, run_id: str) -> Run:
    item = store.log.get(stream_of(run_id), RUN + run_id)
    if item is None:
        raise NotFound(f"there is no run {run_id} in this store")
    return Run(**known_fields(Run, item))


def recent_runs(store: Store, stream: str, before: str | None = None) -> Iterator[Run]:
    """Yield runs newest first, from below the run id `before`."""
    return (
        Run(**known_fields(Run, item))
        for _, item in scan(store, stream, RUN, after=before and RUN + before, reverse=True)
    )


def receipt_of(store: Store, result: Result) -> dict[str, str | int | None]:
    """Return the attributes that close a run. Long lists go to an object, and the receipt keeps their first page."""
    result = result.model_copy(
        update={
            "failure_count": len(result.failures),
            "held_count": len(result.held),
            "finished_at": timestamp(store.clock.now_ms()),
            "discovered": _first_page(result.discovered),
        }
    )
    first = _page(result, result.failures, result.held, 0, 0)
    report = None
    if first.next:
        whole = {
            "failures": [failure.to_json() for failure in result.failures],
            "held": [hold.to_json() for hold in result.held],
        }
        report = Writer(Objects(store.objects, result.stream), result.run_id, "note").json(whole)
    return {"receipt": first.model_dump_json(), "report": report}


def status(store: Store, run_id: str, token: str | None = None) -> Result:
    """Return how a run stands. `token` asks for a later page of its failures and holds."""
    # The head is read even for a run that has ended, to refuse a newer format.
    head = read_head(store, stream_of(run_id))
    run = load_run(store, run_id)
    result = run.result or run.describe(outcome="running", cursor=head.cursor)
    if token is None:
        return result
    offsets = _TOKEN.fullmatch(token)
    if not run.report or not offsets:
        raise InvalidRequest("next: not a token of this run; pass the `next` of its last answer")
    first_failure, first_hold = map(int, offsets.groups())
    report = Objects(store.objects, run.stream).json(run.report)
    failures = [Failure(**entry) for entry in report["failures"][first_failure:][:LISTED]]
    held = [Hold(**entry) for entry in report["held"][first_hold:][:LISTED]]
    return _page(result, failures, held, first_failure, first_hold)


def whole_status(store: Store, run_id: str) -> Result:
    """Return how a run stands, with every failure and hold."""
    result = status(store, run_id)
    if not result.next:
        return result
    run = load_run(store, run_id)
    if not run.report:
        return result
    report = Objects(store.objects, run.stream).json(run.report)
    return Result.model_validate(result.to_json() | report | {"next": None})


def _page(
    result: Result, failures: list[Failure], held: list[Hold], first_failure: int, first_hold: int
) -> Result:
    """Give a result one page of the failures and holds that start at these offsets, and a token for the rest."""
    failures = _first_page(failures)
    held = _first_page(held)
    next_failure = first_failure + len(failures)
    next_hold = first_hold + len(held)
    has_more = next_failure < result.failure_count or next_hold < result.held_count
    token = f"{next_failure}.{next_hold}" if has_more else None
    return result.model_copy(update={"failures": failures, "held": held, "next": token})


def _first_page(entries: list[M]) -> list[M]:
    """Return as many entries as a result may list, but at least one."""
    size_bytes = 0
    for count, entry in enumerate(entries[:LISTED]):
        size_bytes += len(entry.model_dump_json().encode())
        if count and size_bytes > LISTED_BYTES:
            return entries[:count]
    return entries[:LISTED]
