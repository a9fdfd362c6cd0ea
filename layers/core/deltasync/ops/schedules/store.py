"""Schedules as the store keeps them: an item for each, and its request in an object.

A timer's event holds only a name. So a request can be of any size, and no text in it is ever read by the timer.
"""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass

from deltasync.clock import ms_of
from deltasync.errors import ConditionFailed, InvalidRequest, NotFound
from deltasync.log.head import read_head
from deltasync.log.objects import Objects, Writer
from deltasync.log.runs import load_run
from deltasync.model.request import Request
from deltasync.model.result import Result
from deltasync.ops.dead_letters.replay import Start
from deltasync.ops.schedules.resume import find_resumable
from deltasync.storage.ports import Store, Write, known_fields, scan

SCHEDULES = "#schedules"
SCHEDULE = "schedule#"
# The schedule that the stack's parameters define. No other name starts with an underscore.
STACK_SCHEDULE_NAME = "_stack"
_ONE_OFF_FIELDS = ("op", "idempotencyKey", "resume", "asOf", "dryRun")


@dataclass(frozen=True)
class Schedule:
    name: str
    stream: str
    expression: str
    request: str  # the object's reference
    sources: int
    added_ms: int
    timezone: str = "UTC"
    late_after_s: int | None = None
    run_id: str | None = None  # of the last trigger
    checked_ms: int | None = None  # when a run before that one last checked its sources
    fired: str | None = None  # the moment of the last trigger
    inherited_ms: int | None = None  # how far back the work goes that it resumed


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise InvalidRequest(
            f"{name[:100]!r} cannot name a schedule: use up to 64 letters and digits, with '_', '.' or '-' inside"
        )
    return name


def check_request(request: Request) -> None:
    """Refuse a request that cannot be stored and repeated."""
    from deltasync.sync.submit import check_runnable  # loads the readers

    check_runnable(request)
    given = request.as_given()
    for name in _ONE_OFF_FIELDS:
        if name in given:
            raise InvalidRequest(
                f"{name}: a schedule repeats a plain sync, so leave this field out"
            )
    for position, source in enumerate(request.sources):
        if source.has_literal_credentials:
            raise InvalidRequest(
                f"sources[{position}]: a schedule is stored, so it cannot hold a literal credential: "
                "write ${secret:NAME} in its place"
            )


@dataclass(frozen=True)
class Schedules:
    store: Store

    def all(self) -> list[Schedule]:
        return [
            Schedule(**known_fields(Schedule, item))
            for _, item in scan(self.store, SCHEDULES, SCHEDULE)
        ]

    def get(self, name: str) -> Schedule | None:
        item = self.store.log.get(SCHEDULES, SCHEDULE + name)
        return Schedule(**known_fields(Schedule, item)) if item else None

    def request_of(self, schedule: Schedule) -> Request:
        return Request.parse(self._objects.json(schedule.request))

    def keep_request(self, name: str, request: Request) -> str:
        """Check and store a schedule's request, and return the object's reference."""
        check_request(request)
        read_head(self.store, request.stream)  # refuses a newer format
        return Writer(self._objects, name, "note").json(request.as_given())

    def discard_request(self, ref: str) -> None:
        self.store.objects.delete([self._objects.key(ref)])

    def put(self, schedule: Schedule) -> None:
        self.store.log.transact(SCHEDULES, [Write(SCHEDULE + schedule.name, asdict(schedule))])

    def remove(self, name: str) -> None:
        self.store.log.transact(SCHEDULES, [Write(SCHEDULE + name, delete=True)])

    def trigger(self, schedule: Schedule, start: Start, moment: str) -> Result:
        """Start one run for a moment, however often it is delivered, and none while the last one is still running."""
        last = self.last_result(schedule)
        if last:
            is_duplicate = schedule.fired == moment and last.outcome not in ("busy", "failed")
            if is_duplicate or last.outcome == "running":
                return last
        request = self.request_of(schedule)
        crashed = find_resumable(self.store, request, schedule.inherited_ms)
        resume = crashed.run_id if crashed else None
        key = f"schedule:{schedule.request}@{moment}"
        if resume:
            key += f"+{resume}"  # one key must always stand for the same request
        result = start(request.model_copy(update={"idempotency_key": key, "resume": resume}))
        update: dict[str, str | int | None] = {
            "run_id": result.run_id,
            "checked_ms": checked_ms(schedule, last),
            "fired": moment,
            "inherited_ms": crashed.since_ms if crashed else None,
        }
        require = {"request": schedule.request, "run_id": schedule.run_id}
        with suppress(
            ConditionFailed
        ):  # it was removed or replaced, or a duplicate call came first
            self.store.log.transact(SCHEDULES, [Write(SCHEDULE + schedule.name, update, require)])
        return result

    def last_result(self, schedule: Schedule) -> Result | None:
        if schedule.run_id is None:
            return None
        try:
            run = load_run(self.store, schedule.run_id)
        except NotFound:
            return None
        return run.result or run.describe(outcome="running")

    @property
    def _objects(self) -> Objects:
        # No stream can have this name, so the collector never comes here.
        return Objects(self.store.objects, "_schedules")


def checked_ms(schedule: Schedule, last: Result | None) -> int | None:
    """Return when a run of this schedule last checked its sources. Other runs on its stream do not count."""
    if last and last.outcome in ("committed", "unchanged") and last.finished_at:
        return ms_of(last.finished_at)
    return schedule.checked_ms


def is_late(schedule: Schedule, last: Result | None, now_ms: int) -> bool:
    """Tell whether a schedule has gone too long without checking its sources."""
    if schedule.late_after_s is None:
        return False
    due_ms = (checked_ms(schedule, last) or schedule.added_ms) + schedule.late_after_s * 1000
    if last and last.outcome == "running" and ms_of(last.started_at or "") <= due_ms:
        # A run that began in time may take as long as it needs. If it dies, the sweep closes it.
        return False
    return now_ms > due_ms
