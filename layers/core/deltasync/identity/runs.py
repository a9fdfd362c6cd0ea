"""Stream names and run ids.

A run id sorts by time, names its stream, and is a valid Step Functions name.
"""

import re
from datetime import UTC, datetime

from deltasync.clock import Clock
from deltasync.errors import NotFound

_STREAM = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}"
STREAM_PATTERN = f"^{_STREAM}$"
_TIME_FORMAT = "%Y%m%dT%H%M%S%f"
_RUN_ID = re.compile(rf"run-[0-9]{{8}}T[0-9]{{9}}-[0-9a-f]{{12}}-({_STREAM})")


def check_stream(name: str) -> str:
    """Returns the name if a stream may have it, and raises ValueError otherwise."""
    if not re.fullmatch(_STREAM, name):
        raise ValueError(
            "a stream's name has 1 to 40 letters, digits, '_', '.' or '-', "
            "and starts with a letter or digit"
        )
    return name


def new_run_id(stream: str, clock: Clock) -> str:
    """Makes an id from the time in milliseconds, 12 random hex digits and the stream's name."""
    now = datetime.fromtimestamp(clock.now(), UTC)
    timestamp = now.strftime(_TIME_FORMAT)[:-3]
    nonce = int(clock.random() * 16**12)
    return f"run-{timestamp}-{nonce:012x}-{stream}"


def started_ms(run_id: str) -> int:
    """Returns when the id was made, in milliseconds since the epoch."""
    timestamp = run_id.split("-")[1]
    started = datetime.strptime(timestamp, _TIME_FORMAT).replace(tzinfo=UTC)
    return round(started.timestamp() * 1000)


def stream_of(run_id: str) -> str:
    """Returns the stream that a run id names. Raises NotFound for what is not a run id."""
    match = _RUN_ID.fullmatch(run_id)
    if not match:
        raise NotFound(
            f"{run_id[:100]!r} is not a run id: use the `runId` that a sync answered with"
        )
    return match[1]
