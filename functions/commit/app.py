"""Settles what was staged, and commits it in one fenced transaction."""

from deltasync.aws.handler import Invocation, State, step
from deltasync.sync import steps


@step("commit")
def handler(task: Invocation) -> State:
    return task.close(steps.commit(task.env, task.run_id, task.state["plan"]))
