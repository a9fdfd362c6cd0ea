"""Closes a broken run. A Catch calls it, and so does EventBridge for an execution that ended without one."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from deltasync.aws import runtime
from deltasync.aws.handler import Invocation, WorkflowState, crash_from, failure_of, step


@step("abort")
def abort(invocation: Invocation) -> WorkflowState:
    result = runtime.current().abort(invocation.run_id, crash_from(invocation.state["failure"]))
    return invocation.next(outcome=result.outcome, cursor=result.cursor)


def handler(event: WorkflowState, context: LambdaContext) -> WorkflowState:
    if execution := event.get("detail"):
        event = {"runId": execution["name"], "failure": failure_of(execution)}
    return abort(event, context)
