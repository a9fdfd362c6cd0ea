"""A timer's event: {"schedule": name, "time": …}. The stack's own schedule adds its "request" and "expression"."""

from collections.abc import Mapping
from typing import Any

from deltasync.model.request import Request
from deltasync.ops.schedules.expressions import late_after_s
from deltasync.ops.schedules.store import STACK_SCHEDULE_NAME, Schedule, Schedules
from deltasync.storage.ports import Store


def schedule_of(store: Store, event: Mapping[str, Any]) -> Schedule | None:
    """None if it has been removed. The stack's own is recorded here, since a deployment runs none of our code."""
    kept = Schedules(store)
    if "request" not in event:
        return kept.get(str(event["schedule"]))
    request, expression = Request.parse(event["request"]), str(event.get("expression"))
    schedule, ref = kept.get(STACK_SCHEDULE_NAME), kept.keep_request(STACK_SCHEDULE_NAME, request)
    if schedule is None or (schedule.request, schedule.expression) != (ref, expression):
        size, now_ms, late_s = len(request.sources), store.clock.now_ms(), late_after_s(expression)
        kept.put(
            schedule := Schedule(
                STACK_SCHEDULE_NAME, request.stream, expression, ref, size, now_ms, "UTC", late_s
            )
        )
    return schedule
