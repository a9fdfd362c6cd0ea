"""Tells a run that was killed from one that is running. Its record says `running` until the next run closes it."""

from collections.abc import Callable
from typing import NamedTuple

from deltasync.identity.runs import stream_of
from deltasync.model.result import Result
from deltasync.sync.env import Presence


class CheckedRun(NamedTuple):
    result: Result
    was_killed: bool


def check_run(run_id: str, presence: Presence, status: Callable[[str], Result]) -> CheckedRun:
    """Return a run's status, and whether its process is known to have ended before the run did."""
    stream_of(run_id)  # refuses what is no run id, before it names a lock file
    # Asked before the status, or a run that ends in between would pass for killed.
    is_gone = presence.is_gone(run_id)
    result = status(run_id)
    return CheckedRun(result, is_gone and result.outcome == "running")
