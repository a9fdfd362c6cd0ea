"""What a run knows about one host: when it may be asked next, and whether it is worth asking."""

import math
import threading
from typing import Any

from deltasync.errors import OutOfTime, SourceError
from deltasync.fetch.deadlines import Deadline
from deltasync.fetch.port import Limits

# Each URL that fails for good adds to the host's strikes, and any sound answer clears them. A failure weighs by how
# much it says of the host and not of the page: it takes 3 URLs that cannot connect, 20 unavailable ones, or 50 others.
_DOWN_STRIKES = 100
_AILING_STRIKES = 30
_STRIKES = dict.fromkeys(("dns", "connect", "tls"), 34) | dict.fromkeys(
    ("timeout", "disconnected", "http_429", "http_502", "http_503", "http_504"), 5
)
_OTHER_STRIKES = 2

# A sleep this short costs more than it is worth. The next turn still counts from the due time, so the rate holds.
_EARLY_S = 0.002


class Host:
    def __init__(
        self, name: str, saved: dict[str, Any], deadline: Deadline, limits: Limits
    ) -> None:
        self._name, self._deadline, self._limits, self._clock = (
            name,
            deadline,
            limits,
            deadline.clock,
        )
        self._turnstile, self._lock = threading.Lock(), threading.Lock()
        self._asked = False
        now_s = self._clock.monotonic()
        offset_s = now_s - self._clock.now()
        # The bounds keep another machine's wrong clock from stalling this one.
        self._last_turn_s: float = min(
            saved.get("lastTurnAt", -math.inf) + offset_s, now_s + _EARLY_S
        )
        self._pause_end_s: float = min(
            saved.get("pausedUntil", -math.inf) + offset_s, now_s + limits.max_pause_s
        )
        self._paused_s: float = saved.get("pausedSecs", 0)
        self._strikes: int = saved.get("strikes", 0)
        self._down: str | None = saved.get("down")
        self.refusal: str | None = None
        self.robots: dict[str, dict[str, str]] = dict(saved.get("robots", {}))
        self.robots_lock = threading.Lock()
        self.spent_attempts: dict[str, int] = dict(saved.get("spentAttempts", {}))

    def export(self) -> dict[str, Any]:
        offset_s = self._clock.now() - self._clock.monotonic()
        state = {
            "lastTurnAt": self._last_turn_s + offset_s,
            "pausedUntil": self._pause_end_s + offset_s,
            "pausedSecs": self._paused_s,
            "strikes": self._strikes,
            "down": self._down,
            "robots": dict(self.robots),
            "spentAttempts": dict(self.spent_attempts),
        }
        return {key: value for key, value in state.items() if value and value != -math.inf}

    @property
    def worth_retrying(self) -> bool:
        return self._down is None and self._strikes < _AILING_STRIKES

    def take_turn(self, gap_s: float) -> None:
        """Wait until a request may start, `gap_s` after the last one.

        Turns are not booked ahead: only the thread in the turnstile watches the time, so a pause holds back all.
        """
        with self._turnstile:
            while True:
                if self.refusal:
                    raise SourceError("address_refused", self.refusal)
                if self._down:
                    raise SourceError(
                        "host_down",
                        f"{self._name} is left alone for this run: {self._down}",
                        True,
                        0,
                    )
                self._deadline.check()
                now_s, due_s = (
                    self._clock.monotonic(),
                    max(self._last_turn_s + gap_s, self._pause_end_s),
                )
                if due_s - now_s <= _EARLY_S:
                    self._last_turn_s, self._asked = max(due_s, now_s), True
                    return
                # A batch that has asked nothing waits out its time. If it too gave up at once, a long pause would
                # be spent starting batch after batch.
                if due_s >= self._deadline.at_s and self._asked:
                    raise OutOfTime
                self._deadline.nap(due_s - now_s)

    def pause(self, seconds: float) -> None:
        with self._lock:
            now_s = self._clock.monotonic()
            # Threads that hear of the same pause overlap, and only what each adds counts.
            added_s = max(0.0, now_s + seconds - max(self._pause_end_s, now_s))
            self._paused_s += added_s
            if self._paused_s > self._limits.max_pause_s + 1:
                asked = f"it asked for a pause of {self._paused_s:.0f} s"
                self._down = f"{asked}, and {self._limits.max_pause_s:g} s is the limit"
            else:
                self._pause_end_s = max(self._pause_end_s, now_s + seconds)

    def answered(self) -> None:
        with self._lock:
            self._strikes, self._paused_s = 0, 0

    def failed(self, error: SourceError) -> None:
        with self._lock:
            self._strikes += _STRIKES.get(error.reason, _OTHER_STRIKES if error.transient else 0)
            if self._strikes >= _DOWN_STRIKES and not self._down:
                self._down = f"one URL after another failed ({error.message})"
