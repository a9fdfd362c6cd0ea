"""Fetches one batch and stages its chunks. What does not fit in the time goes to the next wave."""

from deltasync.aws.handler import Invocation, State, step
from deltasync.sync import steps

RESERVE_S = 240  # to finish the fetches in flight, retries included, and to write the result


@step("stage")
def handler(task: Invocation) -> State:
    return {
        "result": steps.stage(
            task.env, task.run_id, task.state["batch"], task.time_left_s - RESERVE_S
        )
    }
