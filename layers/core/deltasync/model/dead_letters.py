"""Dead letters: work that did not get done, with what is needed to diagnose and repeat it."""

from typing import Any, Literal

from pydantic import Field

from deltasync.model.base import Model


class Crash(Model):
    error: str = Field(description="The exception's class, or the platform's name for the failure.")
    message: str
    step: str | None = None
    stack: str | None = None
    peak_memory_bytes: int | None = None
    duration_s: float | None = Field(None, description="Since the run was accepted.")


class Letter(Model):
    id: str = Field(
        description="The same for the same work, so that repeated failures share one letter."
    )
    kind: Literal["url", "run", "message"]
    stream: str
    run_id: str = Field(
        description="The last run that failed at it, or the queue's id of a message."
    )
    as_of: str = Field(description="When that run was asked for.")
    reason: str
    last_error: str
    source: str | None = None
    url: str | None = None
    attempts: int = 1
    crash: Crash | None = None
    message: str | None = Field(
        None, description="The text of a message from the queue that could not be acted on."
    )
    request: dict[str, Any] | None = Field(
        None, description="What repeats the work, unless it is in `requestRef`."
    )
    request_ref: str | None = Field(
        None, description="The object that holds a request too large for a letter."
    )
    replayable: bool = Field(
        True, description="False if the request held a literal credential, which is not kept."
    )


class FiledLetter(Letter):
    """A letter, and how its replay stands."""

    tries: int = 0
    due_ms: int = Field(0, description="The earliest time of the next automatic try.")
    replay_run_id: str | None = Field(
        None, description="The run of a try whose outcome has not been looked at yet."
    )
    parked: str | None = Field(None, description="Why there will be no more automatic tries.")
