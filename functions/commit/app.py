"""Settles what was staged, and commits it in one fenced transaction."""

from deltasync.aws.handler import Invocation, WorkflowState, step
from deltasync.sync import steps


@step("commit")
def handler(invocation: Invocation) -> WorkflowState:
    return invocation.close(
        steps.commit(invocation.env, invocation.run_id, invocation.state["plan"])
    )
