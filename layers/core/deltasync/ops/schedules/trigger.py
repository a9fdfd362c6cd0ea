"""A timer's event: {"schedule": name, "time": …}. The stack's own schedule adds its "request" and "expression"."""

from collections.abc import Mapping
from typing import Any

from deltasync.model.request import Request
from deltasync.ops.schedules.expressions import late_after_s
from deltasync.ops.schedules.store import STACK_SCHEDULE_NAME, Schedule, Schedules
from deltasync.storage.ports import Store


def schedule_of(store: Store, event: Mapping[str, Any]) -> Schedule | None:
    """Return the schedule that an event triggers, or None if it has been removed."""
    if "request" in event:
        return _record_stack_schedule(
            store, Request.parse(event["request"]), str(event.get("expression"))
        )
    return Schedules(store).get(str(event["schedule"]))


def _record_stack_schedule(store: Store, request: Request, expression: str) -> Schedule:
    """Store the stack's own schedule if it is new or changed. A deployment runs none of our code, so it cannot."""
    schedules = Schedules(store)
    stored = schedules.get(STACK_SCHEDULE_NAME)
    ref = schedules.keep_request(STACK_SCHEDULE_NAME, request)
    if stored and stored.request == ref and stored.expression == expression:
        return stored
    schedule = Schedule(
        name=STACK_SCHEDULE_NAME,
        stream=request.stream,
        expression=expression,
        request=ref,
        sources=len(request.sources),
        added_ms=store.clock.now_ms(),
        late_after_s=late_after_s(expression),
    )
    schedules.put(schedule)
    return schedule
