"""What a run reports, and how a stream is doing."""

from decimal import Decimal
from typing import Literal

from pydantic import ConfigDict, Field

from deltasync.model.base import Cost, Model

Outcome = Literal["running", "committed", "unchanged", "busy", "budget_exceeded", "failed"]


class Failure(Model):
    url: str
    reason: str
    message: str
    source: str


class Hold(Model):
    source: str
    message: str
    reason: Literal[
        "removals", "empty", "identical", "budget", "capped", "outdated", "not_remembered"
    ]
    count: int = 0


class Notice(Model):
    """Something that was skipped or is worth knowing. It is no failure, and leaves the exit status alone."""

    source: str
    kind: str = Field(description="A stable word for programs.")
    message: str


class Discovery(Model):
    source: str
    method: str
    pages: int
    complete: bool


class Result(Model):
    run_id: str
    stream: str
    outcome: Outcome
    cursor: int = Field(description="The head after the run.")
    manifest_id: str | None = None
    epoch: int | None = None
    counts: dict[str, int] = Field(default_factory=dict)
    cost_usd: Cost = Decimal(0)
    priced: bool = Field(
        True,
        exclude_if=bool,
        description="Absent, or false if no ceiling or prices were set, so that `costUsd` is only nominal.",
    )
    needed_usd: Cost | None = Field(
        None, description="A lower bound on the ceiling that all changes need."
    )
    dry_run: bool = Field(
        False, description="If so, `counts` and `costUsd` are what a commit would have had."
    )
    message: str | None = Field(None, description="Why a run was not done.")
    failures: list[Failure] = Field(default_factory=list)
    held: list[Hold] = Field(default_factory=list)
    notices: list[Notice] = Field(default_factory=list)
    failure_count: int = 0
    held_count: int = 0
    notice_count: int = 0
    next: str | None = Field(
        None, description="Pass it to `status` for more of `failures`, `held` and `notices`."
    )
    discovered: list[Discovery] = Field(default_factory=list)
    started_at: str | None = None
    finished_at: str | None = None


class Health(Model):
    model_config = ConfigDict(alias_generator=None)

    status: Literal["ok", "recovering"]
    staleness_s: int = Field(description="Seconds since the last manifest; -1 if there is none.")
    last_cursor: int
    checked_s: int = Field(
        description="Seconds since the last run that checked its sources; -1 if there is none."
    )
    failing_sources: int | None = Field(
        None, description="How many sources fail. Null until the first sync after an upgrade."
    )
    held_sources: int | None = Field(
        None, description="How many sources have something held. Null like `failing_sources`."
    )
