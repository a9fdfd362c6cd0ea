"""Looks over every stream and schedule. Its metric is also its heartbeat: an alarm fires if none comes."""

from functools import partial
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from deltasync.aws import runtime, telemetry
from deltasync.aws.for_each import deadline_of, visit_all
from deltasync.aws.sweep import sweep_schedule, sweep_stream
from deltasync.aws.telemetry import logger
from deltasync.log.head import streams
from deltasync.ops.schedules.store import STACK_SCHEDULE_NAME, Schedules


@logger.inject_lambda_context(clear_state=True, log_event=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, int]:
    here = runtime.current()
    kept, deadline = Schedules(here.store), deadline_of(context, here.clock)
    if here.setting("HAS_SCHEDULE") != "true" and kept.get(STACK_SCHEDULE_NAME):
        kept.remove(STACK_SCHEDULE_NAME)
    found = visit_all(kept.all(), partial(sweep_schedule, here), here.clock, deadline)
    found += visit_all(streams(here.store), partial(sweep_stream, here), here.clock, deadline)
    amounts = {"SchedulesLate": 0} | found
    telemetry.count(here.stack, amounts)
    return amounts
