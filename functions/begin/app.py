"""Takes the stream's lease, or learns that the run is over: the stream is busy, or this call is a late duplicate."""

from deltasync.aws.handler import Invocation, State, step
from deltasync.aws.telemetry import logger
from deltasync.log.runs import status
from deltasync.sync import steps


@step("begin")
def handler(task: Invocation) -> State:
    leased = steps.begin(task.env, task.run_id)
    result = status(task.env.store, task.run_id)
    logger.append_keys(epoch=result.epoch)
    return (task.next() if leased else task.close(result)) | {
        "leased": leased,
        "epoch": result.epoch,
    }
