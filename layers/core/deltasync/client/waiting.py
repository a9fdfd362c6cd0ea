"""Waiting for a run that goes on elsewhere."""

from collections.abc import Callable

from deltasync.clock import Clock
from deltasync.errors import StoreUnavailable
from deltasync.log.runs import status
from deltasync.model.result import Result
from deltasync.storage.ports import Store

_FIRST_PAUSE_S = 0.2
_LONGEST_PAUSE_S = 5.0
_MAX_FAILED_POLLS = 5


def wait_for(store: Store, result: Result, wait_s: float) -> Result:
    """The run's result, which is still `running` if `wait_s` was not enough."""
    return wait_by_asking(lambda run_id: status(store, run_id), store.clock, result, wait_s)


def wait_by_asking(
    ask: Callable[[str], Result], clock: Clock, result: Result, wait_s: float
) -> Result:
    try:
        return _poll(ask, clock, result, clock.monotonic() + wait_s)
    except (KeyboardInterrupt, StoreUnavailable) as error:
        error.add_note(
            f"The run goes on. For its result, ask for the `status` of the runId {result.run_id}"
        )
        raise


def _poll(ask: Callable[[str], Result], clock: Clock, result: Result, deadline: float) -> Result:
    pause_s, failed_polls = _FIRST_PAUSE_S, 0
    while result.outcome == "running" and (left_s := deadline - clock.monotonic()) > 0:
        clock.sleep(min(pause_s, left_s))
        pause_s = min(pause_s * 1.5, _LONGEST_PAUSE_S)
        try:
            result, failed_polls = ask(result.run_id), 0
        except StoreUnavailable:
            failed_polls += 1
            if failed_polls == _MAX_FAILED_POLLS:
                raise
    return result
