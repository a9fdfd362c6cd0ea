"""Removes what no commit needs, stream by stream. What does not fit in the time is left for the next day."""

from collections import Counter
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from deltasync.aws import runtime, telemetry
from deltasync.aws.for_each import deadline_of, visit_all
from deltasync.aws.telemetry import logger
from deltasync.log.head import streams
from deltasync.ops.collect import collect


@logger.inject_lambda_context(clear_state=True, log_event=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, int]:
    here = runtime.current()
    deadline = deadline_of(context, here.clock)

    def visit(stream: str) -> Counter[str]:
        done = collect(here.store, stream, deadline=deadline)
        logger.info(
            "collected",
            stream=stream,
            objects=done.objects,
            size_bytes=done.size_bytes,
            items=done.items,
        )
        if not done.finished:
            logger.error("the collector ran out of time", stream=stream)
        return Counter(ObjectsCollected=done.objects, BackgroundErrors=int(not done.finished))

    amounts = {"ObjectsCollected": 0} | visit_all(streams(here.store), visit, here.clock, deadline)
    telemetry.count(here.stack, amounts)
    return amounts
