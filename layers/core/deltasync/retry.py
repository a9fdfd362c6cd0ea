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
    """Call until it returns. Raises an error that `when` refuses at once, and any error of the last try."""
    failures = 0
    while True:
        try:
            return call()
        except Exception as error:
            was_last_try = failures + 1 == backoff.tries
            if was_last_try or not when(error):
                raise
            on_retry(error)
        clock.sleep(clock.backoff_s(min(failures, _MAX_DOUBLINGS), backoff.base_s, backoff.cap_s))
        failures += 1
