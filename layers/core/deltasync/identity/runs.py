"""Stream names and run ids. A run id sorts by time, names its stream, and is a valid Step Functions name."""

import re
from datetime import UTC, datetime

from deltasync.clock import Clock
from deltasync.errors import NotFound

_STREAM = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}"
STREAM_PATTERN = f"^{_STREAM}$"
_RUN_ID = re.compile(rf"run-[0-9]{{8}}T[0-9]{{9}}-[0-9a-f]{{12}}-({_STREAM})")


def check_stream(name: str) -> str:
    if not re.fullmatch(_STREAM, name):
        raise ValueError(
            "a stream's name has 1 to 40 letters, digits, '_', '.' or '-', and starts with a letter or digit"
        )
    return name


def new_run_id(stream: str, clock: Clock) -> str:
    moment = datetime.fromtimestamp(clock.now(), UTC).strftime("%Y%m%dT%H%M%S%f")[:-3]
    return f"run-{moment}-{int(clock.random() * 16**12):012x}-{stream}"


def started_ms(run_id: str) -> int:
    return round(
        datetime.strptime(run_id.split("-")[1], "%Y%m%dT%H%M%S%f").replace(tzinfo=UTC).timestamp()
        * 1000
    )


def stream_of(run_id: str) -> str:
    if match := _RUN_ID.fullmatch(run_id):
        return match[1]
    raise NotFound(f"{run_id[:100]!r} is not a run id: use the `runId` that a sync answered with")
