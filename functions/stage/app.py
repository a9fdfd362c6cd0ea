"""Fetches one batch and stages its chunks. What does not fit in the time goes to the next wave."""

from deltasync.aws.handler import Invocation, WorkflowState, step
from deltasync.sync import steps

RESERVE_S = 240  # to finish the fetches in flight, retries included, and to write the result


@step("stage")
def handler(invocation: Invocation) -> WorkflowState:
    time_left_s = invocation.time_left_s - RESERVE_S
    return {
        "result": steps.stage(
            invocation.env, invocation.run_id, invocation.state["batch"], time_left_s
        )
    }
