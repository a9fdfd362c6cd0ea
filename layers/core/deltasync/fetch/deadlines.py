"""The two kinds of time limit: a batch's deadline, and one response's allowance."""

import math

from deltasync.clock import Clock
from deltasync.errors import OutOfTime, SourceError
from deltasync.fetch.port import Limits

_NAP_S = 0.1


class Deadline:
    """When to stop starting requests. A response that is on its way may finish, or a long one never would."""

    def __init__(self, clock: Clock, at_s: float | None) -> None:
        self.clock = clock
        self.at_s = math.inf if at_s is None else at_s
        self.cancelled = False

    def check(self) -> None:
        if self.cancelled or self.clock.monotonic() >= self.at_s:
            raise OutOfTime

    def nap(self, seconds: float) -> None:
        """Sleep for at most this long. A Clock's sleep cannot be interrupted, so callers loop over short ones."""
        self.check()
        self.clock.sleep(min(seconds, _NAP_S))

    def sleep(self, seconds: float) -> None:
        if self.clock.monotonic() + seconds >= self.at_s:
            raise OutOfTime
        naps = math.ceil(seconds / _NAP_S)
        for _ in range(naps):
            self.nap(seconds / naps)


class ResponseDeadline:
    """The time that one response may take, headers included. Bytes earn time: a large file fits, a drip does not."""

    def __init__(self, deadline: Deadline, limits: Limits) -> None:
        self._deadline, self._limits = deadline, limits
        self._start_s = deadline.clock.monotonic()
        self.received_bytes = 0

    def left_s(self) -> float:
        """Raises when nothing is left."""
        if self._deadline.cancelled:
            raise OutOfTime
        limits = self._limits
        allowed_s = min(
            limits.response_s + self.received_bytes / limits.min_bytes_per_s, limits.max_response_s
        )
        left_s = self._start_s + allowed_s - self._deadline.clock.monotonic()
        if left_s <= 0:
            raise SourceError(
                "too_slow",
                f"the response was still arriving after {allowed_s:.0f} s",
                transient=True,
            )
        return left_s
