"""Delivers announcements from a queue of their own, so that a dead endpoint holds up nothing else."""

import json
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from deltasync.aws import runtime, telemetry
from deltasync.aws.queue_messages import backoff_s, defer_messages
from deltasync.aws.telemetry import logger
from deltasync.aws.webhook import deliver
from deltasync.errors import SourceError


@logger.inject_lambda_context(clear_state=True, log_event=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    here, waits_s = runtime.current(), []
    for message in event["Records"]:
        detail = json.loads(message["body"])["detail"]
        try:
            secret = here.secrets.value(f"deltasync-webhook/{here.stack}")
            deliver(here.setting("WEBHOOK_URL"), secret, detail, here.clock)
        except SourceError as error:
            logger.warning(
                "webhook not delivered",
                stream=detail["stream"],
                cursor=detail["cursor"],
                error=str(error),
            )
            telemetry.count(here.stack, {"WebhookErrors": 1})
            waits_s.append((message, backoff_s(message)))
    return defer_messages(here, here.setting("WEBHOOK_QUEUE_URL"), waits_s)
