"""The timers of a stack's schedules, in EventBridge Scheduler."""

import json
from contextlib import suppress
from typing import Any

from botocore.exceptions import ClientError

from deltasync.client.stack import Stack
from deltasync.errors import DeltaSyncError, InvalidRequest, NotFound
from deltasync.model.request import Request
from deltasync.ops.schedules.store import STACK_SCHEDULE_NAME, Schedule, Schedules, check_name
from deltasync.storage.aws.boto import code_of, connect, faults


def add(
    stack: Stack,
    name: str,
    request: Request,
    expression: str,
    timezone: str,
    late_after_s: int | None,
) -> None:
    """Replaces a schedule of the same name. The record comes first, since a new timer may fire at once."""
    kept, timer = Schedules(stack.store), _timer(stack, check_name(name), expression, timezone)
    old, ref, now_ms = kept.get(name), kept.keep_request(name, request), stack.store.clock.now_ms()
    kept.put(
        Schedule(
            name,
            request.stream,
            expression,
            ref,
            len(request.sources),
            now_ms,
            timezone,
            late_after_s,
        )
    )
    try:
        _set(timer)
    except (
        InvalidRequest
    ):  # after any other fault the timer may exist, and the record lets an alarm tell if not
        kept.put(old) if old else kept.remove(name)
        if not old or old.request != ref:
            kept.discard_request(ref)
        raise
    if old and old.request != ref:
        with suppress(DeltaSyncError):
            kept.discard_request(old.request)


def remove(stack: Stack, name: str) -> None:
    """The timer goes first, so that a removal that was cut short is still listed, and can be repeated."""
    if name == STACK_SCHEDULE_NAME:
        raise InvalidRequest(
            f"{name} is defined by the stack: deploy it with an empty ScheduleRequest"
        )
    kept = Schedules(stack.store)
    schedule = kept.get(check_name(name))
    with faults(f"remove the schedule {name}"):
        try:
            connect("scheduler").delete_schedule(
                Name=name, GroupName=stack.output("ScheduleGroupName")
            )
        except ClientError as error:
            if code_of(error) != "ResourceNotFoundException":
                raise
            if schedule is None:
                raise NotFound(
                    f"there is no schedule {name}: see `deltasync schedule list`"
                ) from None
    if schedule:
        kept.remove(name)
        kept.discard_request(schedule.request)


def _timer(stack: Stack, name: str, expression: str, timezone: str) -> dict[str, Any]:
    return {
        "Name": name,
        "GroupName": stack.output("ScheduleGroupName"),
        "ScheduleExpression": expression,
        "ScheduleExpressionTimezone": timezone,
        "FlexibleTimeWindow": {"Mode": "OFF"},
        "Target": {
            "Arn": stack.output("SubmitFunctionArn"),
            "RoleArn": stack.output("ScheduleRoleArn"),
            "Input": json.dumps({"schedule": name, "time": "<aws.scheduler.scheduled-time>"}),
            "RetryPolicy": {"MaximumEventAgeInSeconds": 3600, "MaximumRetryAttempts": 10},
            "DeadLetterConfig": {"Arn": stack.output("QueueArn")},
        },
    }


def _set(timer: dict[str, Any]) -> None:
    client = connect("scheduler")
    with faults(f"set the schedule {timer['Name']}"):
        for call in (client.create_schedule, client.update_schedule):
            try:
                call(**timer)
                return
            except ClientError as error:
                if code_of(error) == "ValidationException":
                    message = error.response["Error"].get("Message")
                    raise InvalidRequest(
                        f"EventBridge Scheduler refuses the schedule: {message}"
                    ) from None
                if code_of(error) != "ConflictException" or call == client.update_schedule:
                    raise
