"""Exit statuses."""

from enum import IntEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from deltasync.model.result import Result


class Exit(IntEnum):
    DONE = 0
    NOT_DONE = 1
    INVALID = 2
    LOOK = 3  # done, with failures or holds
    INTERRUPTED = 130
    TERMINATED = 143


def exit_for(result: "Result", *, waited: bool = True) -> Exit:
    """Choose the exit status for a run's result."""
    if result.outcome == "running" and not waited:
        return Exit.DONE
    if result.outcome not in ("committed", "unchanged"):
        return Exit.NOT_DONE
    return Exit.LOOK if result.failures or result.held else Exit.DONE
