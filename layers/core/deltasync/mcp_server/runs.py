"""How a run stands, for an agent that outlives the server that started it."""

from deltasync.client.client import Client
from deltasync.model.result import Result

_KILLED = {"outcome": "failed", "message": "its process was stopped before it committed"}


def result_of(client: Client, run_id: str) -> Result:
    """Return a run's result. One that was killed has failed, though its record says `running` until the next run."""
    result, was_killed = client.check_run(run_id)
    return result.model_copy(update=_KILLED) if was_killed else result
