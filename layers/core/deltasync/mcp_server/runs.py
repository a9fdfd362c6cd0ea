"""How a run stands, for an agent that outlives the server that started it."""

from deltasync.client.client import Client
from deltasync.identity.runs import stream_of
from deltasync.model.result import Result

_KILLED = {"outcome": "failed", "message": "its process was stopped before it committed"}


def result_of(client: Client, run_id: str) -> Result:
    """Return a run's result. One that was killed has failed, though its record says `running` until the next run."""
    stream_of(run_id)  # refuses what is no run id, before it names a lock file
    # Asked before the status, or a run that ends in between would pass for killed.
    is_gone = client.process_is_gone(run_id)
    result = client.status(run_id)
    was_killed = is_gone and result.outcome == "running"
    return result.model_copy(update=_KILLED) if was_killed else result
