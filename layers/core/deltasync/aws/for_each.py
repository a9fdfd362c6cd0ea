"""Going through streams or schedules in a function that has a time limit."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from aws_lambda_powertools.utilities.typing import LambdaContext

from deltasync.aws.telemetry import logger
from deltasync.clock import Clock

T = TypeVar("T")
RESERVE_S = 45


def deadline_of(context: LambdaContext, clock: Clock) -> float:
    """Return the time on `clock.monotonic` at which to stop, a little before the invocation ends."""
    return clock.monotonic() + context.get_remaining_time_in_millis() / 1000 - RESERVE_S


def visit_all(
    subjects: Sequence[T], visit: Callable[[T], Counter[str]], clock: Clock, deadline: float
) -> Counter[str]:
    """Visit each subject until the deadline, and sum what the visits count. One that fails stops no other."""
    # With a random start, it is not always the same subjects that are left out when time is short.
    first = int(clock.random() * len(subjects))
    totals: Counter[str] = Counter()
    for done, subject in enumerate([*subjects[first:], *subjects[:first]]):
        if clock.monotonic() >= deadline:
            logger.error("maintenance ran out of time", left=len(subjects) - done)
            return totals + Counter(BackgroundErrors=1)
        try:
            totals += visit(subject)
        except Exception:
            logger.exception("maintenance failed", subject=str(subject))
            totals["BackgroundErrors"] += 1
    return totals
