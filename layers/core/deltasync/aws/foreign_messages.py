"""Messages that AWS itself leaves in the dead-letter queue. Each is acted on, or becomes a letter."""

import json
import re
from collections.abc import Mapping
from typing import Any

from deltasync.aws import outbox
from deltasync.aws.handler import crash_from, failure_of
from deltasync.aws.queue_messages import Message
from deltasync.aws.runtime import Runtime
from deltasync.aws.telemetry import logger
from deltasync.clock import ms_of, timestamp
from deltasync.errors import InvalidRequest, NotFound
from deltasync.identity.ids import fingerprint
from deltasync.identity.runs import check_stream
from deltasync.log.dead_letters import DeadLetters
from deltasync.model.dead_letters import Crash, Letter
from deltasync.model.request import Request
from deltasync.ops.schedules.store import Schedules
from deltasync.ops.schedules.trigger import schedule_of

KEPT_CHARS = 16_000
SLACK_MS = 900_000  # between the time in a commit record and its arrival on the table's stream
_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+Z")


def handle_foreign_message(here: Runtime, message: Message) -> None:
    """Once this returns, the message can go. Doing it twice is harmless."""
    try:
        _act(here, json.loads(message["body"]), message)
    except (InvalidRequest, NotFound) as error:
        _file(here, message, "default", "refused", str(error))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        _file(
            here,
            message,
            "default",
            "unknown_message",
            "the queue held a message that is not a dead letter",
        )


def _act(here: Runtime, body: Any, message: Message) -> None:
    match body:
        case {"reason": "abort_failed", "runId": str(run_id), "lastError": str(failure)}:
            here.abort(run_id, crash_from(json.loads(failure)))
        case {"source": "aws.states", "detail": {"name": str(run_id)} as execution}:
            here.abort(run_id, crash_from(failure_of(execution)))
        case {
            "FunctionName": _,
            "Payload": str(payload),
        }:  # Scheduler's call of Lambda, as it would have been made
            _act(here, json.loads(payload), message)
        case {"schedule": _, "time": _}:
            _missed_firing(here, body, _cause(message))
        case {"DDBStreamBatchInfo": batch}:
            first_ms, last_ms = (
                ms_of(batch[f"approximateArrivalOf{end}Record"]) for end in ("First", "Last")
            )
            outbox.announce(
                here, list(outbox.commits_between(here, first_ms - SLACK_MS, last_ms + SLACK_MS))
            )
        case {"source": outbox.SOURCE, "detail": {"stream": str(stream), "cursor": int(cursor)}}:
            problem = f"the webhook did not take cursor {cursor}: mend it, and let it catch up from its own cursor"
            _file(
                here,
                message,
                check_stream(stream),
                "webhook_undelivered",
                problem,
                same_as="webhook",
            )
        case _:
            raise ValueError


def _missed_firing(here: Runtime, event: Mapping[str, Any], cause: str) -> None:
    """It is recorded as a run that failed to start, which leaves the same letter as any other."""
    if (schedule := schedule_of(here.store, event)) is None:
        logger.info(
            "a missed firing belongs to a schedule that was removed", schedule=event["schedule"]
        )
        return
    request = Request.parse(
        Schedules(here.store).request_of(schedule).as_given() | {"asOf": event["time"]}
    )
    problem = f"the schedule {schedule.name} did not start its run of {event['time']}: {cause}"
    here.abort(
        here.accept(request).run_id,
        Crash(error="ScheduleUndelivered", message=problem, step="schedule"),
    )


def _file(
    here: Runtime,
    message: Message,
    stream: str,
    reason: str,
    problem: str,
    same_as: str | None = None,
) -> None:
    letter = Letter(
        id=fingerprint(["message", same_as or _without_time(message["body"])]),
        kind="message",
        stream=stream,
        run_id=message["messageId"],
        as_of=timestamp(here.store.clock.now_ms()),
        reason=reason,
        last_error=problem[:KEPT_CHARS].encode(errors="backslashreplace").decode(),
        message=message["body"][:KEPT_CHARS],
        replayable=False,
    )
    here.enrol(stream)
    box = DeadLetters(here.store, stream)
    box.put([letter])
    box.announce()


def _without_time(body: str) -> str:
    """A schedule that is refused every hour keeps one letter."""
    return _TIME.sub("", body)


def _cause(message: Message) -> str:
    """Scheduler and Lambda each name it in an attribute."""
    given = message.get("messageAttributes") or {}
    causes = (
        given[name].get("stringValue")
        for name in ("ERROR_MESSAGE", "ErrorMessage")
        if name in given
    )
    return next(causes, None) or "no cause was given"
