"""The routes that read a stream."""

import base64
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import Field

from deltasync.api.http import Call, InStream, Reply, Route, RunStarter
from deltasync.log.read.queries import LogQueries
from deltasync.model.base import Input, Model
from deltasync.model.queries import (
    PAGE_BYTES,
    SUMMARY,
    ChangesQuery,
    CommitsPage,
    CommitsQuery,
    HistoryQuery,
    ManifestPage,
    ManifestQuery,
    Page,
    Piece,
    PieceQuery,
    RunsPage,
    RunsQuery,
    SnapshotQuery,
    SourcesPage,
    SourcesQuery,
)
from deltasync.model.row import Reconciliation, Row

Q = TypeVar("Q", bound=Input)
PIECE_BYTES = 3_000_000  # 4 MB as base64
_NO_LABELS: dict[str, Any] = {"title": None, "headings": [], "anchor": None, "section_path": ""}


class _Chunk(Input):
    id: str = Field(description="A row's `chunkId`, or its `replaces`.")


def deliver(answer: Model) -> Reply:
    """Only a row that is alone on its page can be larger than a page."""
    if isinstance(answer, Row):
        return Reply(_fitted(answer))
    if isinstance(answer, Page | Reconciliation) and len(answer.rows) == 1:
        return Reply(
            answer.model_dump(mode="json", exclude={"rows"}) | {"rows": [_fitted(answer.rows[0])]}
        )
    return Reply(answer.to_json())


def _fitted(row: Row) -> dict[str, Any]:
    """A reply that Lambda refuses would stop a consumer at this row for ever, so its content goes in pieces."""
    if _fits(row):
        return row.to_json()
    summary = row.model_copy(update=SUMMARY)
    return (summary if _fits(summary) else summary.model_copy(update=_NO_LABELS)).to_json() | {
        "oversize": True
    }


def _fits(row: Row) -> bool:
    return len(row.model_dump_json().encode()) <= PAGE_BYTES


def _piece(feed: LogQueries, query: PieceQuery) -> Piece:
    whole, end = (
        feed.row(query.cursor, query.seq).model_dump_json().encode(),
        query.next + PIECE_BYTES,
    )
    return Piece(
        data=base64.b64encode(whole[query.next : end]).decode(),
        next=end if end < len(whole) else None,
    )


def _chunk(feed: LogQueries, query: _Chunk) -> Row:
    return feed.chunk(query.id)


def _get(
    path: str,
    read: Callable[[LogQueries, Q], Model],
    query: type[Q],
    reply: type[Model],
    summary: str,
) -> Route:
    def run(backend: RunStarter, call: Call) -> Reply:
        stream, asked = call.parse(InStream).stream, call.parse(query)
        return deliver(read(LogQueries(backend.store, stream), asked))

    return Route("GET", path, run, summary, reply, query=(InStream, query))


READS = (
    _get("/changes", LogQueries.changes, ChangesQuery, Page, "The rows after a cursor"),
    _get(
        "/snapshot", LogQueries.snapshot, SnapshotQuery, Page, "The rows that are live at a cursor"
    ),
    _get(
        "/history",
        LogQueries.history,
        HistoryQuery,
        Page,
        "Every row of a page or a record, oldest first",
    ),
    _get("/chunks/{id}", _chunk, _Chunk, Row, "The row on which a chunk last arrived"),
    _get("/rows/{cursor}/{seq}", _piece, PieceQuery, Piece, "A row of any size, in pieces"),
    _get("/commits", LogQueries.commits, CommitsQuery, CommitsPage, "Commits, newest first"),
    _get(
        "/manifests/{cursor}",
        LogQueries.manifest,
        ManifestQuery,
        ManifestPage,
        "One commit, with its chunk ids",
    ),
    _get(
        "/sources",
        LogQueries.sources,
        SourcesQuery,
        SourcesPage,
        "Each source's last check, change and error",
    ),
    _get("/runs", LogQueries.runs, RunsQuery, RunsPage, "Runs, newest first"),
)
