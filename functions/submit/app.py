"""Starts a run: {"request": …} from the command line, or {"schedule": …, "time": …} from a timer."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from deltasync.api.http import error_reply
from deltasync.aws import runtime
from deltasync.aws.submit_payload import unpack
from deltasync.aws.telemetry import logger
from deltasync.errors import DeltaSyncError
from deltasync.ops.schedules.store import Schedules
from deltasync.ops.schedules.trigger import schedule_of


@logger.inject_lambda_context(clear_state=True, log_event=False)  # a request may hold credentials
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    if "schedule" in event:
        return _fire(event)
    try:
        return runtime.current().start(unpack(event)).to_json()
    except DeltaSyncError as error:
        logger.warning("request not started", error=error.code)
        return dict(error_reply(error).data)


def _fire(event: dict[str, Any]) -> dict[str, Any]:
    """Nobody reads the answer, so an error must fail the invocation."""
    here = runtime.current()
    if (schedule := schedule_of(here.store, event)) is None:
        logger.warning("a schedule fired that has been removed", schedule=event["schedule"])
        return {}
    return Schedules(here.store).fire(schedule, here.start, event["time"]).to_json()
