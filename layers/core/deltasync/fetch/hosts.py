"""What a run knows about one host: when it may be asked next, and whether it is worth asking."""

import math
import threading
from typing import Any

from deltasync.errors import OutOfTime, SourceError
from deltasync.fetch.deadlines import BatchDeadline
from deltasync.fetch.port import FetchLimits
from deltasync.fetch.robots import SavedRobots

# Each URL that runs out of tries adds to the host's strikes, and any valid response clears them.
# A failure weighs by how much it says of the host and not of the page: a host is down after
# 3 URLs that cannot connect, 20 unavailable ones, or 50 with other transient failures.
_DOWN_STRIKES = 100
_NO_RETRY_STRIKES = 30
_STRIKES = {
    "dns": 34,
    "connect": 34,
    "tls": 34,
    "proxy": 34,
    "timeout": 5,
    "too_slow": 5,
    "disconnected": 5,
    "http_429": 5,
    "http_502": 5,
    "http_503": 5,
    "http_504": 5,
}
_OTHER_TRANSIENT_STRIKES = 2

# A sleep this short costs more than it is worth. The next turn still counts from the due time, so the rate holds.
_EARLY_S = 0.002


class Host:
    """One host's rate limit and health. `saved` is what `export` gave in an earlier batch."""

    def __init__(
        self, name: str, saved: dict[str, Any], deadline: BatchDeadline, limits: FetchLimits
    ) -> None:
        self._name = name
        self._deadline = deadline
        self._limits = limits
        self._clock = deadline.clock
        self._turn_lock = threading.Lock()
        self._health_lock = threading.Lock()
        self._asked_in_this_batch = False

        now_s = self._clock.monotonic()
        offset_s = now_s - self._clock.now()
        last_turn_s: float = saved.get("lastTurnAt", -math.inf) + offset_s
        pause_end_s: float = saved.get("pausedUntil", -math.inf) + offset_s
        # The bounds keep another machine's wrong clock from stalling this one.
        self._last_turn_s = min(last_turn_s, now_s + _EARLY_S)
        self._pause_end_s = min(pause_end_s, now_s + limits.max_pause_s)

        self._paused_s: float = saved.get("pausedSecs", 0)
        self._strikes: int = saved.get("strikes", 0)
        self._down_reason: str | None = saved.get("down")
        self.refusal: str | None = None  # why the address guard refused the host
        self.robots: dict[str, SavedRobots] = dict(saved.get("robots", {}))  # by origin
        self.robots_lock = threading.Lock()
        self.spent_attempts: dict[str, int] = dict(saved.get("spentAttempts", {}))

    def export(self) -> dict[str, Any]:
        """Return the state as JSON, with wall-clock times and without empty values."""
        offset_s = self._clock.now() - self._clock.monotonic()
        state = {
            "lastTurnAt": self._last_turn_s + offset_s,
            "pausedUntil": self._pause_end_s + offset_s,
            "pausedSecs": self._paused_s,
            "strikes": self._strikes,
            "down": self._down_reason,
            "robots": dict(self.robots),
            "spentAttempts": dict(self.spent_attempts),
        }
        return {key: value for key, value in state.items() if value and value != -math.inf}

    @property
    def worth_retrying(self) -> bool:
        return self._down_reason is None and self._strikes < _NO_RETRY_STRIKES

    def take_turn(self, gap_s: float) -> None:
        """Wait until a request may start, `gap_s` after the last one.

        Turns are not booked ahead. Only the thread with the lock watches the time, so a pause holds back all.
        """
        with self._turn_lock:
            while True:
                self._check_usable()
                self._deadline.check()
                now_s = self._clock.monotonic()
                due_s = max(self._last_turn_s + gap_s, self._pause_end_s)
                if due_s - now_s <= _EARLY_S:
                    self._last_turn_s = max(due_s, now_s)
                    self._asked_in_this_batch = True
                    return
                # A batch that has asked nothing waits out its time. If it too gave up at once, a long
                # pause would be spent starting batch after batch.
                if due_s >= self._deadline.at_s and self._asked_in_this_batch:
                    raise OutOfTime
                self._deadline.sleep_step(due_s - now_s)

    def pause(self, seconds: float) -> None:
        """Hold back every request for this long, or give the host up if its pauses pass the limit."""
        limit_s = self._limits.max_pause_s
        with self._health_lock:
            now_s = self._clock.monotonic()
            # Threads that hear of the same pause overlap, and only what each adds counts.
            added_s = max(0.0, now_s + seconds - max(self._pause_end_s, now_s))
            self._paused_s += added_s
            if self._paused_s > limit_s + 1:
                asked = f"it asked for a pause of {self._paused_s:.0f} s"
                self._down_reason = f"{asked}, and {limit_s:g} s is the limit"
            else:
                self._pause_end_s = max(self._pause_end_s, now_s + seconds)

    def record_success(self) -> None:
        with self._health_lock:
            self._strikes = 0
            self._paused_s = 0

    def record_failure(self, error: SourceError) -> None:
        """Count a URL that will not be tried again, and give the host up after too many."""
        default = _OTHER_TRANSIENT_STRIKES if error.transient else 0
        with self._health_lock:
            self._strikes += _STRIKES.get(error.reason, default)
            if self._strikes >= _DOWN_STRIKES and not self._down_reason:
                self._down_reason = f"one URL after another failed ({error.message})"

    def _check_usable(self) -> None:
        if self.refusal:
            raise SourceError("address_refused", self.refusal)
        if self._down_reason:
            message = f"{self._name} is left alone for this run: {self._down_reason}"
            raise SourceError("host_down", message, transient=True, attempts=0)
