"""Users' regular expressions, run under a time limit."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from deltasync.clock import Clock
from deltasync.errors import SourceError
from deltasync.extract.limits import MASK_BUDGET_S, MAX_MASK_CHARS

if TYPE_CHECKING:
    import regex

# The compiler unrolls counted repeats, so nested ones cost their product in memory.
_REPEAT = re.compile(r"(\)?)\{(\d+)[,}]")
_MAX_REPEATS = 100_000
# Each call earns the time that an ordinary pattern could need, so that a document's size
# alone never uses up the budget.
_EARNED_S_PER_CALL = 1e-4
_EARNED_S_PER_CHAR = 1e-6
_MIN_TIMEOUT_S = 1e-6


class Masks:
    """The masks of one document, which share one time budget."""

    def __init__(self, patterns: tuple[str, ...]) -> None:
        self._patterns = [_compile(pattern) for pattern in patterns]
        self._clock = Clock()
        self._left_s = MASK_BUDGET_S

    def apply(self, text: str) -> str:
        """Removes what the masks match. Raises SourceError when the budget is used up."""
        for pattern in self._patterns:
            self._left_s += _EARNED_S_PER_CALL + _EARNED_S_PER_CHAR * len(text)
            started = self._clock.monotonic()
            try:
                text = pattern.sub("", text, timeout=max(self._left_s, _MIN_TIMEOUT_S))
            except TimeoutError:
                raise SourceError(
                    "mask_too_slow",
                    f"the mask `{pattern.pattern}` took over {MASK_BUDGET_S:g} s on this document: "
                    "simplify it, above all any repeat inside a repeat",
                ) from None
            elapsed_s = self._clock.monotonic() - started
            self._left_s = min(MASK_BUDGET_S, self._left_s - elapsed_s)
        return text


def check_mask(pattern: str) -> None:
    """Raises ValueError, with the cause, unless `pattern` can serve as a mask."""
    _compile(pattern)


def _unrolled_repeats(pattern: str) -> int:
    """Estimates the most copies that the compiler makes, as if all repeated groups were nested."""
    group_repeats = 1
    longest_single = 1
    for closes_group, digits in _REPEAT.findall(pattern):
        count = max(1, int(digits))
        if closes_group:
            group_repeats *= count
        else:
            longest_single = max(longest_single, count)
    return group_repeats * longest_single


@lru_cache(maxsize=256)
def _compile(pattern: str) -> "regex.Pattern[str]":
    import regex

    if not 0 < len(pattern) <= MAX_MASK_CHARS:
        raise ValueError(f"a mask must have 1 to {MAX_MASK_CHARS} characters")
    if _unrolled_repeats(pattern) > _MAX_REPEATS:
        raise ValueError(
            f"the mask `{pattern}` repeats over {_MAX_REPEATS:,} times: use + or * for a long run"
        )
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError, KeyError) as error:
        raise ValueError(f"`{pattern}` is not a regular expression: {error}") from None
