"""What consumers ask of a stream, and the pages that they get."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from deltasync.model.base import Input, Model
from deltasync.model.points import Point
from deltasync.model.result import Result
from deltasync.model.row import Event, FetchedFile, Manifest, Row
from deltasync.model.source import SourceUrl
from deltasync.model.status import SourceStatus

PAGE_BYTES = 2_000_000  # escaped once more inside a Lambda's reply, this still fits its 6 MB
SUMMARY = {"text": None, "record": None, "changes": None}  # what a row loses in a summary

Cursor = Annotated[int, Field(ge=0, lt=10**12)]


class RowQuery(Input):
    next: str | None = Field(
        None, description="The `next` of the page before. It carries the rest of the query."
    )
    source: str | None = Field(None, description="Only rows of the source with this name.")
    event: tuple[Event, ...] = Field(
        (), max_length=6, description="Only rows with one of these events."
    )
    text: bool = Field(
        True, description="False gives a summary: rows without `text`, `record` and `changes`."
    )
    max_bytes: int = Field(
        PAGE_BYTES, ge=1, le=PAGE_BYTES, description="A page has rows up to this size, or one."
    )


class ChangesQuery(RowQuery):
    after: Point = Field(0, description="The last cursor that you have, or a date or time.")
    manifest_id: str | None = Field(
        None, description="That cursor's manifest, by which a rebuilt stream is noticed."
    )
    until: Point | None = Field(None, description="The last cursor to give; by default the head.")
    net: bool = Field(False, description="Leave out what came and went in between.")


class SnapshotQuery(RowQuery):
    at: Point | None = Field(None, description="A cursor, a date or a time; by default the head.")


class HistoryQuery(RowQuery):
    url: SourceUrl | None = Field(None, description="A page's URL.")
    key: str | None = Field(
        None, description='A record\'s key: its one value, or a JSON array such as ["a", 1].'
    )

    @model_validator(mode="after")
    def _check_subject(self) -> Self:
        if self.next is None and (self.url is None) == (self.key is None):
            raise ValueError("give either `url`, for a page, or `key`, for a record")
        return self


class ManifestQuery(Input):
    cursor: int = Field(ge=1, lt=10**12)
    next: int = Field(0, ge=0, lt=10**12, description="The `next` of the page before.")


class ProvenanceQuery(Input):
    at: Point | None = Field(None, description="The commit; by default the last.")
    next: str | None = Field(
        None, pattern=r"^[0-9]{1,12}-[0-9]{1,12}$", description="The `next` of the page before."
    )


class CommitsQuery(Input):
    before: Cursor | None = Field(
        None, description="Only commits below this cursor: the `next` of the page before."
    )
    limit: int = Field(50, ge=1, le=200)


class SourcesQuery(Input):
    next: str | None = Field(None, description="The `next` of the page before.")
    troubled: bool = Field(False, description="Only sources that fail, or have something held.")
    limit: int = Field(1000, ge=1, le=1000)


class RunsQuery(Input):
    next: str | None = Field(
        None, pattern=r"^[!-~]{1,256}$", description="The `next` of the page before."
    )
    limit: int = Field(20, ge=1, le=200)


class PieceQuery(Input):
    cursor: int = Field(ge=1, lt=10**12)
    seq: int = Field(ge=0, lt=10**12)
    next: int = Field(0, ge=0, lt=10**12, description="The `next` of the piece before.")


class Page(Model):
    """While there is a `next`, there is more, even after a page with no rows."""

    rows: list[Row]
    next: str | None
    cursor: int = Field(description="The cursor to keep once these rows are applied.")
    manifest_id: str | None = Field(description="The manifest of `cursor`; null at 0.")
    head: int


class ManifestPage(Manifest):
    next: int | None


class ProvenancePage(Model):
    files: list[FetchedFile]
    next: str | None


class CommitsPage(Model):
    commits: list[Manifest] = Field(description="Newest first, without their chunk ids.")
    next: int | None
    head: int


class RunsPage(Model):
    runs: list[Result] = Field(description="Newest first.")
    next: str | None


class Piece(Model):
    data: str = Field(description="Base64. Decoded and joined, the pieces are the row's JSON.")
    next: int | None


class SourcesPage(Model):
    sources: list[SourceStatus]
    next: str | None
