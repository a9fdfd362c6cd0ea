"""The one request shape of the API, schedules, the command line, the SDK and source files."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    Field,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from deltasync.identity.files import is_file_url
from deltasync.identity.runs import STREAM_PATTERN, check_stream
from deltasync.model.base import MAX_NUMBER, Input, Money
from deltasync.model.source import RoutedUrl, Source

ZOMBIE_AFTER_S = 90
MAX_HEARTBEAT_S = 30

Stream = Annotated[
    str, AfterValidator(check_stream), WithJsonSchema({"type": "string", "pattern": STREAM_PATTERN})
]
MAX_CONFIRM_SECS = 10**9
MAX_SOURCES = 200_000
DEFAULT_CHUNK_SIZE_CHARS = 2000


class Guards(Input):
    min_removals: int = Field(
        10,
        ge=1,
        le=MAX_NUMBER,
        description="Removals are held from this many on, if also over the share.",
    )
    removal_share: float = Field(
        0.25, ge=0, le=1, description="The share of a source that may go in one run."
    )
    min_identical: int = Field(
        10,
        ge=2,
        le=MAX_NUMBER,
        description="Changes are held when this many pages become alike, or collapse.",
    )
    confirm_secs: int = Field(
        86_400,
        ge=0,
        le=MAX_CONFIRM_SECS,
        description="A page that lost most of its text is held until it has stayed so for this long.",
    )


class Request(Input):
    op: Literal["sync", "reconcile", "health", "status", "forget"] = "sync"
    stream: Stream = "default"
    sources: tuple[Source, ...] = Field(
        (),
        max_length=MAX_SOURCES,
        description="URLs, or source objects. Left out of a `sync`: all that the stream remembers.",
    )
    remembered: tuple[str, ...] = Field(
        (),
        max_length=MAX_SOURCES,
        description="`sync`: names of sources to check as they were set up, like a source with only a `name`.",
    )
    max_cost_usd: Money | None = Field(
        None, description="The hard ceiling on a sync's cost. Required for `sync`."
    )
    base_cost_usd: Money = Decimal("0.01")
    cost_per_chunk_usd: Money = Decimal("0.0005")
    on_budget: Literal["abort", "commit"] = "abort"
    chunk_size_chars: int = Field(DEFAULT_CHUNK_SIZE_CHARS, ge=100, le=100_000)
    heartbeat_interval_secs: float = Field(
        15, ge=0.1, json_schema_extra={"maximum": MAX_HEARTBEAT_S}
    )
    requests_per_second: float = Field(
        5, ge=0.01, le=1_000_000, description="For each host, over all workers."
    )
    idempotency_key: str | None = Field(None, min_length=1, max_length=512)
    dry_run: bool = Field(False, description="Report without committing.")
    force: bool = Field(False, description="Apply what a guard would hold back.")
    guards: Guards = Field(default_factory=Guards)
    only: tuple[RoutedUrl, ...] = Field(
        (), description="Check just these pages of the one site in `sources`."
    )
    resume: str | None = Field(
        None, description="A failed run of this same request, whose work is taken over."
    )
    as_of: AwareDatetime | None = Field(
        None, description="Skip sources forgotten or reconfigured after this time."
    )
    from_cursor: int | None = Field(
        None, ge=0, lt=10**12, description="`reconcile`: the first manifest to deliver."
    )
    run_id: str | None = Field(None, description="`status`: the run to report on.")
    next: str | None = Field(
        None, description="`reconcile`, `status`: the `next` of the page before."
    )

    def chunk_size_of(self, source: Source) -> int:
        return source.chunk_size_chars or self.chunk_size_chars

    @model_validator(mode="before")
    @classmethod
    def _take_names(cls, data: Any) -> Any:
        """Let `forget` and `sync` take sources by name alone."""
        is_forget = isinstance(data, dict) and data.get("op") == "forget"
        if is_forget and isinstance(data.get("sources"), list | tuple):
            return data | {"sources": [_with_placeholder_url(source) for source in data["sources"]]}
        return split_off_names(data)

    @field_validator("heartbeat_interval_secs")
    @classmethod
    def _check_heartbeat(cls, interval_s: float) -> float:
        if not interval_s <= MAX_HEARTBEAT_S:
            raise ValueError(
                f"must be at most {MAX_HEARTBEAT_S}: a run silent for {ZOMBIE_AFTER_S} s loses its lease"
            )
        return interval_s

    @field_validator("as_of")
    @classmethod
    def _check_as_of(cls, moment: datetime | None) -> datetime | None:
        if moment and not 1970 <= moment.year <= 9000:
            raise ValueError("must lie in the years 1970 to 9000")
        return moment

    @field_validator("sources")
    @classmethod
    def _check_names(cls, sources: tuple[Source, ...]) -> tuple[Source, ...]:
        named: dict[str, Source] = {}
        for source in sources:
            first = named.setdefault(source.label, source)
            if first is not source and first.as_given() != source.as_given():
                raise ValueError(
                    f"two different sources are named {source.label!r}: give each its own `name`"
                )
        return tuple(named.values())

    @model_validator(mode="after")
    def _check_op(self) -> Self:
        if self.op == "forget" and not self.sources:
            raise ValueError("`sources` is required for forget: list at least one")
        # A list that came out empty by accident must not stand for every source.
        has_empty_list = "sources" in self.model_fields_set and not self.sources
        if self.op == "sync" and has_empty_list and not self.remembered:
            raise ValueError(
                "`sources` is required to have an entry: list one, or leave it out to check all remembered sources"
            )
        if self.remembered and self.op != "sync":
            raise ValueError("`remembered` is only for sync")
        if self.op == "sync" and self.max_cost_usd is None:
            raise ValueError('`maxCostUsd` is required for sync: give a ceiling such as "1.00"')
        if self.op == "reconcile" and self.from_cursor is None and self.next is None:
            raise ValueError(
                "`fromCursor` is required for reconcile: give the first cursor to deliver again"
            )
        if self.op == "status" and not self.run_id:
            raise ValueError("`runId` is required for status")
        if self.only and not self._may_be_one_site():
            raise ValueError("`only` needs exactly one source, with `discover`")
        return self

    def _may_be_one_site(self) -> bool:
        names = {source.label for source in self.sources}.union(self.remembered)
        return len(names) == 1 and all(source.discover for source in self.sources)


def split_off_names(data: Any) -> Any:
    """Move the entries of a request's `sources` that have only a name to its `remembered`."""
    if not isinstance(data, dict) or not isinstance(data.get("sources"), list | tuple):
        return data
    names = [entry["name"] for entry in data["sources"] if _is_only_a_name(entry)]
    remembered = data.get("remembered", ())
    if not names or not isinstance(remembered, list | tuple):
        return data
    in_full = [entry for entry in data["sources"] if not _is_only_a_name(entry)]
    return data | {"sources": in_full, "remembered": [*remembered, *names]}


def _is_only_a_name(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.keys() == {"name"}


def _with_placeholder_url(source: Any) -> Any:
    """Give a source that has only a name a URL, which nothing reads."""
    if isinstance(source, str) and not _is_url(source):
        source = {"name": source}
    if isinstance(source, dict) and "name" in source:
        return {"url": "http://forget.invalid/"} | source
    return source


def _is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://")) or is_file_url(text)
