"""Run records, and the write-once receipt in each that says how the run ended."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from deltasync.clock import timestamp
from deltasync.errors import InvalidRequest, NotFound
from deltasync.identity.runs import stream_of
from deltasync.log.head import read_head
from deltasync.log.objects import Objects, Writer
from deltasync.model.result import Failure, Hold, Result
from deltasync.storage.ports import Store, Write, known_fields, scan

RUN = "run#"
LISTED = 100  # failures, holds and discoveries in one result
LISTED_BYTES = 48_000  # of each list, so that a receipt fits an item and a workflow's payload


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
    report: str | None = (
        None  # the object with all failures and holds, if the receipt lists only some
    )

    @property
    def stream(self) -> str:
        return stream_of(self.run_id)

    @property
    def result(self) -> Result | None:
        return Result.model_validate_json(self.receipt) if self.receipt else None

    def write(self, update: Mapping[str, str | int | None], **require: str | int | None) -> Write:
        """Any write to a run needs it to be there, with no receipt. That makes the receipt write-once."""
        return Write(RUN + self.run_id, update, {"run_id": self.run_id, "receipt": None, **require})

    def describe(self, **fields: Any) -> Result:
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
    """Newest first, from below the run id `before`."""
    return (
        Run(**known_fields(Run, item))
        for _, item in scan(store, stream, RUN, after=before and RUN + before, reverse=True)
    )


def receipt_of(store: Store, result: Result) -> dict[str, str | int | None]:
    """The attributes that close a run. Long lists go to an object, and the receipt keeps their first page."""
    result = result.model_copy(
        update={
            "failure_count": len(result.failures),
            "held_count": len(result.held),
            "finished_at": timestamp(store.clock.now_ms()),
            "discovered": _fitting(result.discovered),
        }
    )
    first, report = _page(result, result.failures, result.held, 0, 0), None
    if first.next:
        whole = {
            "failures": [f.to_json() for f in result.failures],
            "held": [h.to_json() for h in result.held],
        }
        report = Writer(Objects(store.objects, result.stream), result.run_id, "note").json(whole)
    return {"receipt": first.model_dump_json(), "report": report}


def status(store: Store, run_id: str, token: str | None = None) -> Result:
    head = read_head(
        store, stream_of(run_id)
    )  # also for a run that has ended: it refuses a newer format
    run = load_run(store, run_id)
    result = run.result or run.describe(outcome="running", cursor=head.cursor)
    if token is None:
        return result
    starts = token.split(".")
    if (
        not run.report
        or len(starts) != 2
        or not all(s.isascii() and s.isdigit() and len(s) < 10 for s in starts)
    ):
        raise InvalidRequest("next: not a token of this run; pass the `next` of its last answer")
    whole, (failure, hold) = Objects(store.objects, run.stream).json(run.report), map(int, starts)
    failures = [Failure(**entry) for entry in whole["failures"][failure : failure + LISTED]]
    return _page(
        result,
        failures,
        [Hold(**entry) for entry in whole["held"][hold : hold + LISTED]],
        failure,
        hold,
    )


def whole_status(store: Store, run_id: str) -> Result:
    """As `status`, with every failure and hold."""
    result = status(store, run_id)
    if not (result.next and (run := load_run(store, run_id)).report):
        return result
    return Result.model_validate(
        result.to_json() | Objects(store.objects, run.stream).json(run.report) | {"next": None}
    )


def _page(
    result: Result, failures: list[Failure], held: list[Hold], failure: int, hold: int
) -> Result:
    failures, held = _fitting(failures), _fitting(held)
    failure, hold = failure + len(failures), hold + len(held)
    more = failure < result.failure_count or hold < result.held_count
    return result.model_copy(
        update={"failures": failures, "held": held, "next": f"{failure}.{hold}" if more else None}
    )


def _fitting(entries: list[Any]) -> list[Any]:
    size_bytes = 0
    for count, entry in enumerate(entries[:LISTED]):
        size_bytes += len(entry.model_dump_json().encode())
        if count and size_bytes > LISTED_BYTES:
            return entries[:count]
    return entries[:LISTED]
