"""Lets the parsers that can take minutes run one at a time, and only while there is time.

Fetching threads outnumber cores. Side by side, such parsers would share a small function's
memory, and each would take longer on the clock than its limit allows.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_LOCK = threading.Lock()
_check_deadline: ContextVar[Callable[[], None]] = ContextVar("check_deadline", default=lambda: None)


@contextmanager
def within_deadline(check: Callable[[], None]) -> Iterator[None]:
    """Has this thread call `check`, which may raise OutOfTime, before it starts a slow parser."""
    token = _check_deadline.set(check)
    try:
        yield
    finally:
        _check_deadline.reset(token)


@contextmanager
def take_turn() -> Iterator[None]:
    """Waits until no other slow parser runs. Raises OutOfTime if the deadline has passed by then."""
    with _LOCK:
        _check_deadline.get()()
        yield
