"""Users' regular expressions, run under a time limit."""

import re
from functools import lru_cache
from math import prod
from typing import TYPE_CHECKING

from deltasync.clock import Clock
from deltasync.errors import SourceError
from deltasync.extract.limits import MASK_BUDGET_S, MAX_MASK_CHARS

if TYPE_CHECKING:
    import regex

# The compiler unrolls counted repeats, so nested ones cost their product in memory.
_REPEAT = re.compile(r"(\)?)\{(\d+)[,}]")
_MAX_REPEATS = 100_000


class Masks:
    """The masks of one document. They share one allowance of time."""

    def __init__(self, patterns: tuple[str, ...]) -> None:
        self._patterns = [_compile(pattern) for pattern in patterns]
        self._clock = Clock()
        self._left_s = MASK_BUDGET_S

    def apply(self, text: str) -> str:
        for pattern in self._patterns:
            # Each call earns what an ordinary pattern could need, so that size alone never runs the allowance out.
            self._left_s += 1e-4 + 1e-6 * len(text)
            started = self._clock.monotonic()
            try:
                text = pattern.sub("", text, timeout=max(self._left_s, 1e-6))
            except TimeoutError:
                raise SourceError(
                    "mask_too_slow",
                    f"the mask `{pattern.pattern}` took over {MASK_BUDGET_S:g} s on this document: "
                    "simplify it, above all any repeat inside a repeat",
                ) from None
            self._left_s = min(MASK_BUDGET_S, self._left_s - (self._clock.monotonic() - started))
        return text


def check_mask(pattern: str) -> None:
    """Raises ValueError, with the cause, unless `pattern` can serve as a mask."""
    _compile(pattern)


@lru_cache(maxsize=256)
def _compile(pattern: str) -> "regex.Pattern[str]":
    import regex

    if not 0 < len(pattern) <= MAX_MASK_CHARS:
        raise ValueError(f"a mask must have 1 to {MAX_MASK_CHARS} characters")
    repeats = [(group, max(1, int(count))) for group, count in _REPEAT.findall(pattern)]
    longest = max((count for group, count in repeats if not group), default=1)
    if longest * prod(count for group, count in repeats if group) > _MAX_REPEATS:
        raise ValueError(
            f"the mask `{pattern}` repeats over {_MAX_REPEATS:,} times: use + or * for a long run"
        )
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError, KeyError) as error:
        raise ValueError(f"`{pattern}` is not a regular expression: {error}") from None
