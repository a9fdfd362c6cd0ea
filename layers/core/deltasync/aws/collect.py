"""The daily garbage collection of every stream in a stack."""

from collections import Counter
from functools import partial

from aws_lambda_powertools.utilities.typing import LambdaContext

from deltasync.aws import telemetry
from deltasync.aws.for_each import deadline_of, visit_all
from deltasync.aws.runtime import Runtime
from deltasync.aws.telemetry import logger
from deltasync.log.head import streams
from deltasync.ops.collect import collect


def collect_streams(runtime: Runtime, context: LambdaContext) -> dict[str, int]:
    """Collect as many streams as the invocation has time for. Returns the metrics that it emitted."""
    deadline = deadline_of(context, runtime.clock)
    visit = partial(_collect_stream, runtime, deadline)
    totals = visit_all(streams(runtime.store), visit, runtime.clock, deadline)
    amounts = {"ObjectsCollected": 0} | totals
    telemetry.count(runtime.stack, amounts)
    return amounts


def _collect_stream(runtime: Runtime, deadline: float, stream: str) -> Counter[str]:
    done = collect(runtime.store, stream, deadline=deadline)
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
