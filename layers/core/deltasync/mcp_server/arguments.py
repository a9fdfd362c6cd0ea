"""What each tool takes. A request field that is not here, such as a price or a guard, is not the agent's to set."""

import base64
import json
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from deltasync.errors import InvalidRequest
from deltasync.model.base import Input, Money
from deltasync.model.points import Point
from deltasync.model.queries import Cursor
from deltasync.model.request import split_off_names
from deltasync.model.row import Event
from deltasync.model.source import Source

MAX_SOURCES = 1000


class NoArguments(Input):
    pass


class WaitArguments(Input):
    wait_secs: float = Field(20, ge=0, le=50, description="How long to wait for the run to end.")


class RememberedSource(Input):
    name: str


# By the time that the field is validated, `split_off_names` has taken the names out. Only the schema shows both kinds.
_SourceEntries = Annotated[
    tuple[Source, ...],
    BeforeValidator(
        lambda entries: entries, json_schema_input_type=tuple[Source | RememberedSource, ...]
    ),
]


class Sync(WaitArguments):
    sources: _SourceEntries = Field(
        (),
        max_length=MAX_SOURCES,
        description='A page is {"url": …}; a site adds "discover": "auto". {"name": …} alone is a source as it was '
        "set up. Leave this out to check all of those.",
    )
    remembered: SkipJsonSchema[tuple[str, ...]] = ()
    max_cost_usd: Money = Field(description='The ceiling on this run, such as "0.50".')
    on_budget: Literal["abort", "commit"] = Field(
        "abort", description="`commit` takes the pages that fit."
    )
    dry_run: bool = Field(False, description="Report counts and cost, and commit nothing.")
    idempotency_key: str | None = Field(
        None, description="The same key and arguments give the same run."
    )
    requests_per_second: float | None = Field(
        None, description="For each host; by default the operator's bound."
    )
    force: bool = Field(
        False, description="Apply what a guard holds back, if the operator allows it."
    )

    @model_validator(mode="before")
    @classmethod
    def _take_names(cls, data: Any) -> Any:
        return split_off_names(data)


class Forget(WaitArguments):
    sources: tuple[str, ...] = Field(
        min_length=1, max_length=MAX_SOURCES, description="Names or URLs."
    )


class RunStatus(WaitArguments):
    run_id: str
    offset: int = Field(
        0, ge=0, description="The `nextOffset` of the answer before, for more failures and holds."
    )


class PageArguments(Input):
    next: str | None = Field(
        None, description="The `next` of the page before. It carries the other arguments."
    )


class RowArguments(PageArguments):
    text: bool = Field(False, description="Add the start of each row's text.")


class Changes(RowArguments):
    after: Point = Field(0, description="The last cursor that you have, or a date or time.")
    manifest_id: str | None = Field(
        None, description="That cursor's manifest, by which a rebuilt stream is noticed."
    )
    source: str | None = Field(
        None, max_length=2048, description="Only rows of the source with this name."
    )
    event: tuple[Event, ...] = Field((), max_length=6, description="Only rows with these events.")
    net: bool = Field(False, description="Leave out what came and went in between.")


class Snapshot(RowArguments):
    at: Point | None = Field(None, description="A cursor, a date or a time; by default the head.")
    source: str | None = Field(
        None, max_length=2048, description="Only rows of the source with this name."
    )


class Reconcile(RowArguments):
    from_cursor: Cursor = Field(1, description="The first commit to deliver again.")


class Sources(PageArguments):
    troubled: bool = Field(
        False, description="Only those that fail or are held. Give it on every page."
    )


class ResumableArguments(PageArguments):
    """Arguments whose `next` holds them all, with the place at which the answer before stopped."""

    def token(self, **place: object) -> str:
        fields = json.dumps(self.as_given() | place, ensure_ascii=False, separators=(",", ":"))
        return base64.urlsafe_b64encode(fields.encode()).decode()

    def resumed(self) -> Self:
        if self.next is None:
            return self
        try:
            return self.parse(json.loads(base64.urlsafe_b64decode(self.next)))
        except (ValueError, RecursionError, InvalidRequest):
            raise InvalidRequest("next: pass the `next` of this tool's last answer") from None


class ListPages(ResumableArguments):
    containing: str = Field("", max_length=200, description="Words that the URL must contain.")
    offset: SkipJsonSchema[Cursor] = 0


class GetPage(Input):
    url: str = Field(description="With a #fragment, as in a search hit: only that section.")
    section: str | None = Field(
        None, description="Only what is under this heading, or a trail such as `Install > Linux`."
    )
    offset: int = Field(0, ge=0, description="The `nextOffset` of the answer before.")


class DiffArguments(ResumableArguments):
    after: Point = Field(
        0, description="A cursor, a time, or a date, which means the end of that day in UTC."
    )
    place: SkipJsonSchema[tuple[Cursor, Cursor] | None] = None  # a commit, and an entry of it


class StreamDiff(DiffArguments):
    source: str | None = Field(None, max_length=2048, description="Only the source with this name.")


class History(DiffArguments):
    url: str | None = Field(None, max_length=2048, description="A page's URL.")
    key: str | None = Field(None, max_length=2048, description="Or a record's key.")


class Search(Input):
    query: str = Field(min_length=1, max_length=2000, description="A question, or some words.")
    source: str | None = Field(None, max_length=2048, description="Only the source with this name.")
    limit: int = Field(5, ge=1, le=20)
    section: bool = Field(False, description="Give each hit's whole section. Use a low limit.")


class GetChunk(Input):
    chunk_id: str
    field: Literal["text", "record", "changes", "title", "sectionPath", "sourceUrl", "source"] = (
        "text"
    )
    offset: int = Field(0, ge=0, description="The `nextOffset` of the answer before.")
