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
    return clock.monotonic() + context.get_remaining_time_in_millis() / 1000 - RESERVE_S


def visit_all(
    things: Sequence[T], visit: Callable[[T], Counter[str]], clock: Clock, deadline: float
) -> Counter[str]:
    """Sums what the visits count. One that fails stops no other, and a random start shares out too short a time."""
    first, sums = int(clock.random() * len(things)), Counter[str]()
    for done, thing in enumerate([*things[first:], *things[:first]]):
        if clock.monotonic() >= deadline:
            logger.error("the round ran out of time", left=len(things) - done)
            return sums + Counter(BackgroundErrors=1)
        try:
            sums += visit(thing)
        except Exception:
            logger.exception("upkeep failed", subject=str(thing))
            sums["BackgroundErrors"] += 1
    return sums
