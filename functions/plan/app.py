"""Takes in the last wave's results, and cuts the next wave into batches."""

from deltasync.aws.handler import Invocation, WorkflowState, step
from deltasync.sync import steps


@step("plan")
def handler(invocation: Invocation) -> WorkflowState:
    results = [answer.get("result") for answer in invocation.state.get("results", [])]
    wave = steps.plan(invocation.env, invocation.run_id, invocation.state.get("plan"), results)
    batches = [
        invocation.next(batch=batch, heavy=heavy)
        for batch, heavy in zip(wave.batches, wave.heavy, strict=True)
    ]
    return invocation.next(plan=wave.plan, batches=batches, more=bool(batches))
