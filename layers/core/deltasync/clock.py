"""Time and randomness, injected so that a simulation can replay exactly. Lint bans the direct calls elsewhere."""

import random
import time
from datetime import UTC, datetime


class Clock:
    """The real world. Tests and simulations pass a subclass."""

    def now(self) -> float:
        """Seconds since the epoch."""
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def random(self) -> float:
        """Return a number in [0, 1)."""
        return random.SystemRandom().random()

    def now_ms(self) -> int:
        return int(self.now() * 1000)

    def backoff_s(self, attempt: int, base_s: float, cap_s: float) -> float:
        """Return a wait with full jitter, for after the failure of try number `attempt`, counted from 0."""
        return self.random() * min(cap_s, base_s * 2.0**attempt)


def timestamp(ms: int) -> str:
    """Format Unix milliseconds as RFC 3339 in UTC, to the millisecond."""
    return (
        datetime.fromtimestamp(ms / 1000, UTC)
        .isoformat(timespec="milliseconds")
        .replace("+00:00", "Z")
    )


def ms_of(moment: str) -> int:
    """Parse a time in RFC 3339 into Unix milliseconds."""
    return round(datetime.fromisoformat(moment).timestamp() * 1000)
