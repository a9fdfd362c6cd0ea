"""Reads the dead-letter queue. It starts runs and never waits for one: a message comes back until its letter goes."""

from collections import defaultdict
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext
from pydantic import ValidationError

from deltasync.aws import foreign_messages as strays
from deltasync.aws import runtime, telemetry
from deltasync.aws.queue_messages import Message, backoff_s, defer_messages
from deltasync.aws.runtime import Runtime
from deltasync.aws.telemetry import logger
from deltasync.log.dead_letters import DeadLetters
from deltasync.model.dead_letters import Letter
from deltasync.ops.dead_letters.replay import replay_due

LOOK_AGAIN_S = 300  # at a letter that is due, and waits for its stream

Waits = list[tuple[Message, float]]


@logger.inject_lambda_context(clear_state=True, log_event=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    here, waits_s = runtime.current(), Waits()
    by_stream: dict[str, list[tuple[Message, str]]] = defaultdict(list)
    for message in event["Records"]:
        try:
            letter = Letter.model_validate_json(message["body"])
            by_stream[letter.stream].append((message, letter.id))
        except ValidationError:
            waits_s += _adopt(here, message)
    for stream, announced in by_stream.items():
        waits_s += _replay(here, stream, announced)
    return defer_messages(here, here.setting("QUEUE_URL"), waits_s)


def _adopt(here: Runtime, message: Message) -> Waits:
    try:
        strays.handle_foreign_message(here, message)
    except Exception:
        return _failed(here, [message])
    return []


def _replay(here: Runtime, stream: str, announced: list[tuple[Message, str]]) -> Waits:
    try:
        replay_due(here.store, here.start, stream, here.replay_ceiling_usd)
        due_ms = {
            letter.id: letter.due_ms
            for letter in DeadLetters(here.store, stream).filed()
            if not letter.parked
        }
    except Exception:
        return _failed(here, [message for message, _ in announced])
    now_ms = here.store.clock.now_ms()
    waits_s = {
        name: (ms - now_ms) / 1000 + 1 if ms > now_ms else LOOK_AGAIN_S
        for name, ms in due_ms.items()
    }
    return [(message, waits_s[name]) for message, name in announced if name in waits_s]


def _failed(here: Runtime, messages: list[Message]) -> Waits:
    logger.exception("dead letters could not be dealt with")
    telemetry.count(here.stack, {"BackgroundErrors": 1})
    return [(message, backoff_s(message)) for message in messages]
