"""Runs and reads through the HTTP API."""

import base64
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import ValidationError

from deltasync.client.backend import Backend, StreamQueries
from deltasync.client.following import rows
from deltasync.client.http import ApiConnection
from deltasync.client.waiting import wait_by_asking
from deltasync.clock import Clock
from deltasync.errors import CursorGap, InvalidRequest, NotFound
from deltasync.identity.ids import fingerprint
from deltasync.model import queries as feed
from deltasync.model.base import Model
from deltasync.model.request import Request
from deltasync.model.result import Health, Result
from deltasync.model.row import Reconciliation, Row
from deltasync.storage.ports import Store

M = TypeVar("M", bound=Model)
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,255}")


class Remote(Backend):
    def __init__(self, url: str) -> None:
        self._clock = Clock()
        self._wire = ApiConnection(url, self._clock)

    @property
    def store(self) -> Store:
        raise InvalidRequest(
            "this needs the store itself, which the API does not expose: use `store` or `stack`"
        )

    @property
    def clock(self) -> Clock:
        return self._clock

    def start(self, request: Request) -> Result:
        """With a key, a try whose answer was lost and the try after it are one run."""
        key = request.idempotency_key or fingerprint(
            [self.clock.now_ms(), repr(self.clock.random())]
        )
        return _as(Result, self._wire.post("/sync", request.as_given() | {"idempotencyKey": key}))

    def close(self) -> None:
        self._wire.close()

    def wait(self, result: Result, wait_s: float) -> Result:
        return wait_by_asking(self._status_page, self.clock, result, wait_s)

    def feed(self, stream: str) -> StreamQueries:
        return RemoteQueries(self._wire, stream)

    def answer(self, request: Request) -> Health | Reconciliation | Result:
        if request.op == "health":
            return self.feed(request.stream).health()
        if request.op == "reconcile":
            return self.feed(request.stream).reconcile(request.from_cursor, request.next)
        return self._status_page(request.run_id or "", request.next)

    def status(self, run_id: str) -> Result:
        page = self._status_page(run_id)
        failures, held = list(page.failures), list(page.held)
        while page.next:
            page = self._status_page(run_id, page.next)
            failures += page.failures
            held += page.held
        return page.model_copy(update={"failures": failures, "held": held})

    def changes(self, stream: str, after: int) -> Iterator[Row]:
        return rows(self.feed(stream).changes, feed.ChangesQuery.parse({"after": after}))

    def snapshot(self, stream: str, at: int | None) -> Iterator[Row]:
        return rows(self.feed(stream).snapshot, feed.SnapshotQuery.parse({"at": at}))

    def _status_page(self, run_id: str, token: str | None = None) -> Result:
        return _as(
            Result,
            self._wire.get(
                f"/runs/{_segment('run', run_id)}", {} if token is None else {"next": token}
            ),
        )


class RemoteQueries:
    def __init__(self, wire: ApiConnection, stream: str) -> None:
        self._wire, self._stream = wire, stream

    def health(self) -> Health:
        return _as(Health, self._get("/health"))

    def chunk(self, chunk_id: str) -> Row:
        return self._whole(self._get(f"/chunks/{_segment('chunk', chunk_id)}"))

    def changes(self, query: feed.ChangesQuery) -> feed.Page:
        return self._page("/changes", query)

    def snapshot(self, query: feed.SnapshotQuery) -> feed.Page:
        return self._page("/snapshot", query)

    def history(self, query: feed.HistoryQuery) -> feed.Page:
        return self._page("/history", query)

    def reconcile(self, from_cursor: int | None, token: str | None = None) -> Reconciliation:
        data = self._wire.post(
            "/reconcile", {"stream": self._stream, "fromCursor": from_cursor or 0, "next": token}
        )
        return _as(
            Reconciliation, data | {"rows": [self._whole(row) for row in data.get("rows", ())]}
        )

    def manifest(self, query: feed.ManifestQuery) -> feed.ManifestPage:
        return _as(feed.ManifestPage, self._get(f"/manifests/{query.cursor}", next=query.next))

    def commits(self, query: feed.CommitsQuery) -> feed.CommitsPage:
        return _as(feed.CommitsPage, self._get("/commits", **query.as_given()))

    def sources(self, query: feed.SourcesQuery) -> feed.SourcesPage:
        return _as(feed.SourcesPage, self._get("/sources", **query.as_given()))

    def runs(self, query: feed.RunsQuery) -> feed.RunsPage:
        return _as(feed.RunsPage, self._get("/runs", **query.as_given()))

    def _get(self, path: str, **query: Any) -> dict[str, Any]:
        return self._wire.get(path, {"stream": self._stream, **query})

    def _page(self, path: str, query: feed.RowQuery) -> feed.Page:
        data = self._get(path, **query.as_given())
        found = [self._whole(row) for row in data.get("rows", ())]
        return _as(
            feed.Page,
            data
            | {"rows": [r if query.text else r.model_copy(update=feed.SUMMARY) for r in found]},
        )

    def _whole(self, data: dict[str, Any]) -> Row:
        """A row that was too large for its page is put together from its pieces."""
        row = _as(Row, data)
        if not data.get("oversize"):
            return row
        text = bytearray()
        start: int | None = 0
        while start is not None:
            piece = _as(feed.Piece, self._get(f"/rows/{row.cursor}/{row.seq}", next=start))
            text += base64.b64decode(piece.data)
            start = piece.next
        if (whole := Row.model_validate_json(text)).manifest_id != row.manifest_id:
            raise CursorGap(
                "the stream was rebuilt while a row was read: start again from a snapshot"
            )
        return whole


def _segment(kind: str, identity: str) -> str:
    """A gateway decodes a path before it routes it, so no escaping keeps a `/` or a `..` inside an id."""
    if not _ID.fullmatch(identity):
        raise NotFound(f"there is no {kind} with the id {identity[:64]!r}")
    return identity


def _as(model: type[M], data: dict[str, Any]) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InvalidRequest(
            f"api: the reply is not a {model.__name__}: check the URL, or upgrade"
        ) from error
