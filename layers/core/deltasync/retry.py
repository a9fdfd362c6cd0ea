"""The one retry loop. It waits on the injected clock, so that a simulation replays exactly."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from deltasync.clock import Clock
from deltasync.errors import StoreUnavailable

T = TypeVar("T")
_MAX_DOUBLINGS = 30  # far past any cap, and short of what a float can hold


@dataclass(frozen=True)
class Backoff:
    """Exponential backoff with full jitter."""

    base_s: float
    cap_s: float
    tries: int | None = None  # None tries for ever


def _is_unavailable(error: Exception) -> bool:
    return isinstance(error, StoreUnavailable)


def retry(
    call: Callable[[], T],
    backoff: Backoff,
    clock: Clock,
    *,
    when: Callable[[Exception], bool] = _is_unavailable,
    on_retry: Callable[[Exception], None] = lambda error: None,
) -> T:
    """Repeat a call until it returns, and wait longer after each failure.

    An error is raised as it is if `when` does not accept it, or if the tries are used up.
    By default only StoreUnavailable is retried. `on_retry` gets the error before each wait.
    """
    failures = 0
    while True:
        try:
            return call()
        except Exception as error:
            was_last_try = failures + 1 == backoff.tries
            if was_last_try or not when(error):
                raise
            on_retry(error)
        doublings = min(failures, _MAX_DOUBLINGS)
        clock.sleep(clock.backoff_s(doublings, backoff.base_s, backoff.cap_s))
        failures += 1
