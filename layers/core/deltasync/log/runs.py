"""Run records, and the write-once receipt in each that says how the run ended."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeVar

from deltasync.clock import timestamp
from deltasync.errors import InvalidRequest, NotFound, StoreDamaged
from deltasync.identity.ids import fingerprint
from deltasync.identity.runs import stream_of
from deltasync.log.head import Head, read_head
from deltasync.log.objects import Objects, Writer
from deltasync.model.base import Model
from deltasync.model.request import ZOMBIE_AFTER_S
from deltasync.model.result import Result
from deltasync.storage.ports import Item, Store, Write, known_fields, scan

M = TypeVar("M", bound=Model)
RUN = "run#"
LISTS = "lists#"
REPAIR_WORK = "repair"  # the `work` of a run that rebuilds the state, and has no request
INLINE_LISTS_BYTES = 200  # longer lists are kept once, for all the runs that have them
LISTS_HASH_CHARS = 24
_LIST_FIELDS = {"failures", "held", "notices", "discovered", "next"}
LISTED = 100  # failures, holds, notices and discoveries in one result
LISTED_BYTES = 48_000  # of each list, so that a receipt fits an item and a workflow's payload
_TOKEN = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9}){1,2}")  # `_Offsets`; older ones lack the last

# trusted:  the sources that the request gave in full came from a caller who may name private hosts
# recalled: it changed no source's options, since it gave none in full, or gave them as they were
SetUp = Literal["trusted", "recalled"]


@dataclass(frozen=True)
class Run:
    run_id: str
    accepted_ms: int
    request: str  # the staged request's hash
    work: str  # the work fingerprint of its request
    repeat: str | None = None  # the request as JSON, if it is short and holds no credential
    set_up: SetUp | None = None  # for `repair`
    epoch: int | None = None  # set, with the base, when the lease is taken
    base_cursor: int = 0
    base_state: str | None = None
    progress: str | None = None  # the last plan
    crash: str | None = None
    receipt: str | None = None
    report: str | None = None  # the object with all failures and holds, if the receipt is cut
    lists: str | None = None  # names the item from which `load_run` completes the last two

    @property
    def stream(self) -> str:
        return stream_of(self.run_id)

    @property
    def result(self) -> Result | None:
        return Result.model_validate_json(self.receipt) if self.receipt else None

    def is_overdue(self, head: Head, now_ms: int) -> bool:
        """Tell whether a run that has no receipt never began, has lost the lease, or has gone silent."""
        if self.epoch is None:
            return now_ms - self.accepted_ms > ZOMBIE_AFTER_S * 1000
        return head.holder != self.run_id or head.holder_is_silent(now_ms)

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
    return _run_from(store, item)


def recent_runs(store: Store, stream: str, before: str | None = None) -> Iterator[Run]:
    """Yield runs newest first, from below the run id `before`."""
    return (
        _run_from(store, item)
        for _, item in scan(store, stream, RUN, after=before and RUN + before, reverse=True)
    )


def _run_from(store: Store, item: Item) -> Run:
    """Build a run from its record, with the lists that its receipt shares with other runs."""
    run = Run(**known_fields(Run, item))
    if run.lists is None or run.receipt is None:
        return run
    shared = store.log.get(run.stream, LISTS + run.lists)
    if shared is None:
        if store.log.get(run.stream, RUN + run.run_id) is None:
            raise NotFound(f"the record of {run.run_id} has just been dropped")
        raise StoreDamaged(f"the lists of {run.run_id} are missing: restore them from a backup")
    receipt = json.loads(run.receipt) | json.loads(shared["page"])
    return replace(run, receipt=json.dumps(receipt), report=shared.get("report"))


class Receipt(NamedTuple):
    """What closes a run."""

    result: Result  # as it will be read back: with the first page of each list
    attributes: dict[str, str | int | None]  # for the run's record
    also: list[Write]  # for the same transaction


def receipt_of(store: Store, result: Result) -> Receipt:
    """Build a run's receipt.

    Long lists are stored once for each content, so a source that keeps failing alike adds next to nothing a run.
    """
    result = result.model_copy(
        update={
            "failure_count": len(result.failures),
            "held_count": len(result.held),
            "notice_count": len(result.notices),
            "finished_at": timestamp(store.clock.now_ms()),
            "discovered": _first_page(result.discovered),
        }
    )
    # Through JSON, so that the caller gets what later readers will, down to the digits of the cost.
    first = Result.model_validate_json(_page(result, _Offsets()).model_dump_json())
    page = first.model_dump_json(include=_LIST_FIELDS, exclude_defaults=True)
    if len(page) <= INLINE_LISTS_BYTES and not first.next:
        return Receipt(first, {"receipt": first.model_dump_json(exclude_defaults=True)}, [])

    whole = result.model_dump(mode="json", include={"failures", "held", "notices"})
    name = _name_of_lists(result)
    earlier = store.log.get(result.stream, LISTS + name)
    if earlier:
        page = str(earlier["page"])
        first = Result.model_validate(first.to_json() | json.loads(page))
    report = _report_of(store, result, earlier, whole) if first.next else None
    shared = Write(LISTS + name, {"page": page, "report": report, "run_id": result.run_id})
    short = first.model_dump_json(exclude=_LIST_FIELDS, exclude_defaults=True)
    return Receipt(first, {"receipt": short, "lists": name}, [shared])


def _name_of_lists(result: Result) -> str:
    """Return a name that is equal for results whose lists say the same.

    Chance decides which URLs were tried before their host was given up. So then the URLs that failed count,
    and the errors that were met, but not which URL met which.
    """
    lists = result.model_dump(mode="json", include=_LIST_FIELDS)
    if any(failure.reason == "host_down" for failure in result.failures):
        urls = sorted([failure.source, failure.url] for failure in result.failures)
        errors = sorted({f"{failure.reason} {failure.message}" for failure in result.failures})
        lists["failures"] = [urls, errors]
    return fingerprint(lists)[:LISTS_HASH_CHARS]


def _report_of(store: Store, result: Result, earlier: Item | None, whole: dict[str, Any]) -> str:
    """Return the object that has these lists whole: an earlier run's, or else a new one."""
    objects = Objects(store.objects, result.stream)
    report = earlier.get("report") if earlier else None
    if report and store.objects.get(objects.key(report)) is not None:
        return str(report)
    return Writer(objects, result.run_id, "note").json(whole)


def status(store: Store, run_id: str, token: str | None = None) -> Result:
    """Return how a run stands. `token` asks for a later page of its failures, holds and notices."""
    # The head is read even for a run that has ended, to refuse a newer format.
    head = read_head(store, stream_of(run_id))
    run = load_run(store, run_id)
    result = run.result or run.describe(outcome="running", cursor=head.cursor)
    if token is None:
        return result
    if not run.report or not _TOKEN.fullmatch(token):
        raise InvalidRequest("next: not a token of this run; pass the `next` of its last answer")
    offsets = _Offsets(*map(int, token.split(".")))
    report = Objects(store.objects, run.stream).json(run.report)
    rest = {
        name: report.get(name, [])[start:][:LISTED] for name, start in offsets._asdict().items()
    }
    return _page(Result.model_validate(result.to_json() | rest), offsets)


def whole_status(store: Store, run_id: str) -> Result:
    """Return how a run stands, with every failure, hold and notice."""
    result = status(store, run_id)
    if not result.next:
        return result
    run = load_run(store, run_id)
    if not run.report:
        return result
    report = Objects(store.objects, run.stream).json(run.report)
    return Result.model_validate(result.to_json() | report | {"next": None})


class _Offsets(NamedTuple):
    """Where a page starts in each of a result's long lists."""

    failures: int = 0
    held: int = 0
    notices: int = 0


def _page(result: Result, start: _Offsets) -> Result:
    """Cut a result's lists, which begin at `start`, to one page, and add a token for the rest."""
    failures = _first_page(result.failures)
    held = _first_page(result.held)
    notices = _first_page(result.notices)
    end = _Offsets(
        start.failures + len(failures), start.held + len(held), start.notices + len(notices)
    )
    totals = _Offsets(result.failure_count, result.held_count, result.notice_count)
    has_more = any(offset < total for offset, total in zip(end, totals, strict=True))
    token = ".".join(map(str, end)) if has_more else None
    return result.model_copy(
        update={"failures": failures, "held": held, "notices": notices, "next": token}
    )


def _first_page(entries: list[M]) -> list[M]:
    """Return as many entries as a result may list, but at least one."""
    size_bytes = 0
    for count, entry in enumerate(entries[:LISTED]):
        size_bytes += len(entry.model_dump_json().encode())
        if count and size_bytes > LISTED_BYTES:
            return entries[:count]
    return entries[:LISTED]
