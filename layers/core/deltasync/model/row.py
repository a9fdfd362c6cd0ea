"""Rows and manifests, as consumers see them."""

from typing import Any, Literal

from pydantic import Field

from deltasync.model.base import Model

Event = Literal["NEW", "UPDATED", "STATUS_CHANGE", "MOVED", "SUPERSEDED", "REMOVED"]


Cause = Literal["reread", "schema"]
CAUSE_WORDS: dict[Cause, str] = {
    "reread": "changed only by new rules or options, not in the source",
    "schema": "changed only by a field that was added, renamed or dropped",
}


def _absent(value: object) -> bool:
    return value is None


class ValueChange(Model):
    path: str
    before: Any
    after: Any
    missing: Literal["before", "after"] | None = Field(
        None,
        exclude_if=_absent,
        description="Where both sides show null: the side on which the field is not there.",
    )


class ItemChange(Model):
    """An item of an array that came, went or changed."""

    kind: Literal["added", "removed", "changed"]
    index: int = Field(description="Its place in the new array, or in the old if it was removed.")
    before: Any = Field(description="Null if it was added.")
    after: Any = Field(description="Null if it was removed.")
    changes: list[ValueChange] | None = Field(
        None, exclude_if=_absent, description="What changed in it, with paths from the item."
    )


class FieldChange(ValueChange):
    items: list[ItemChange] | None = Field(
        None,
        exclude_if=_absent,
        description="For an array: the items that differ. Empty if only their order does.",
    )


class Row(Model):
    """A chunk arriving or leaving. Upsert on `chunkId` in (`cursor`, `seq`) order; `deleted` means gone."""

    cursor: int
    seq: int
    manifest_id: str
    run_id: str
    committed: Literal[True] = True
    committed_at: str | None = Field(
        None, description="When it was committed, in UTC. Null only from an older server."
    )
    source: str
    chunk_id: str
    source_url: str
    section_path: str
    content_hash: str
    event: Event
    deleted: bool
    cause: Cause | None = Field(
        None,
        exclude_if=_absent,
        description="Absent for a real change. `reread`: our rules or your options differ. `schema`: the fields do.",
    )
    replaces: str | None = None
    title: str | None = None
    headings: list[str] = Field(default_factory=list)
    anchor: str | None = None
    text: str | None = Field(None, description="Null on a deleted row.")
    label: str | None = Field(
        None, exclude_if=_absent, description="The values of a record's `label` fields, for people."
    )
    record: dict[str, Any] | None = Field(None, exclude_if=_absent)
    changes: list[FieldChange] | None = Field(None, exclude_if=_absent)


class Manifest(Model):
    manifest_id: str
    cursor: int
    chunk_ids: list[str] = Field(description="The ids on this page.")
    chunk_count: int
    committed_at: str
    run_id: str
    epoch: int
    counts: dict[str, int]


class FetchedFile(Model):
    """A file or page that the changes of a commit were read from."""

    cursor: int
    source: str
    url: str = Field(description="After permanent redirects, and without credentials.")
    page: int | None = Field(None, description="Its number in a paged API, from 1.")
    fetched_at: str
    sha256: str = Field(description="Of its bytes, with any secret in them masked.")
    size_bytes: int


class Reconciliation(Model):
    manifests: list[Manifest]
    rows: list[Row]
    next: str | None
