"""Takes the stream's lease, or learns that the run is over: the stream is busy, or this call is a late duplicate."""

from deltasync.aws.handler import Invocation, WorkflowState, step
from deltasync.aws.telemetry import logger
from deltasync.log.runs import status
from deltasync.sync import steps


@step("begin")
def handler(invocation: Invocation) -> WorkflowState:
    leased = steps.begin(invocation.env, invocation.run_id)
    result = status(invocation.env.store, invocation.run_id)
    logger.append_keys(epoch=result.epoch)
    state = invocation.next() if leased else invocation.close(result)
    return state | {"leased": leased, "epoch": result.epoch}
