"""Describing an uncaught error, for a run's record and its dead letter."""

import sys
import traceback

from deltasync.log.runs import Run
from deltasync.model.dead_letters import Crash
from deltasync.sync.observations import MESSAGE_CHARS

STACK_CHARS = 8_000


def crash_of(error: BaseException, step: str) -> Crash:
    return Crash(
        error=type(error).__name__,
        message=_printable(str(error)),
        step=step,
        stack=_printable("".join(traceback.format_exception(error))),
        peak_memory_bytes=_peak_memory_bytes(),
    )


def trimmed(crash: Crash, run: Run, now_ms: int) -> Crash:
    """Cut a crash to the size of a table item, and add the run's duration."""
    return crash.model_copy(
        update={
            "message": crash.message[:MESSAGE_CHARS],
            "stack": crash.stack and crash.stack[-STACK_CHARS:],
            "duration_s": max(0, now_ms - run.accepted_ms) / 1000,
        }
    )


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _peak_memory_bytes() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    unit_bytes = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit_bytes
