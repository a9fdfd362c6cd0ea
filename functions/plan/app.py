"""Takes in the last wave's results, and cuts the next wave into batches."""

from deltasync.aws.handler import Invocation, State, step
from deltasync.sync import steps


@step("plan")
def handler(task: Invocation) -> State:
    results = [answer.get("result") for answer in task.state.get("results", [])]
    wave = steps.plan(task.env, task.run_id, task.state.get("plan"), results)
    batches = [
        task.next(batch=batch, heavy=heavy)
        for batch, heavy in zip(wave.batches, wave.heavy, strict=True)
    ]
    return task.next(plan=wave.plan, batches=batches, more=bool(batches))
