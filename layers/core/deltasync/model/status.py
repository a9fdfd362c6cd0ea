"""How each source of a stream is doing."""

from typing import Any

from pydantic import Field

from deltasync.model.base import Model


class LastError(Model):
    url: str
    reason: str
    message: str
    since: str = Field(description="The first run in a row that met it.")


class SourceStatus(Model):
    name: str
    url: str
    method: str | None = Field(description="How a site's pages were last found.")
    documents: int
    records: int
    last_check: str | None = Field(
        description="The start of the last run that tried it, replays aside."
    )
    last_change: str | None
    last_change_cursor: int | None
    last_error: LastError | None = Field(description="It stays after the source has recovered.")
    failing: bool
    held: str | None = Field(description="What its last run held back.")
    options: dict[str, Any] | None = Field(
        None, description="The source as it was set up, or null if that is not remembered."
    )
