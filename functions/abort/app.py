"""Closes a broken run. A Catch calls it, and so does EventBridge for an execution that ended without one."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from deltasync.aws import runtime
from deltasync.aws.handler import Invocation, State, crash_from, failure_of, step


@step("abort")
def abort(task: Invocation) -> State:
    result = runtime.current().abort(task.run_id, crash_from(task.state["failure"]))
    return task.next(outcome=result.outcome, cursor=result.cursor)


def handler(event: State, context: LambdaContext) -> State:
    if execution := event.get("detail"):
        event = {"runId": execution["name"], "failure": failure_of(execution)}
    return abort(event, context)
