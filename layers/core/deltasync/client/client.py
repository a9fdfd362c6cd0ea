"""The client."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from deltasync.client.backend import Backend, StreamQueries
from deltasync.client.embedded import Embedded
from deltasync.client.following import follow, pages, rows
from deltasync.errors import InvalidRequest
from deltasync.identity.runs import check_stream
from deltasync.model.queries import ChangesQuery, HistoryQuery, Page, RunsQuery, SourcesQuery
from deltasync.model.request import Request
from deltasync.model.result import Health, Result
from deltasync.model.row import Event, Reconciliation, Row
from deltasync.model.status import SourceStatus

DEFAULT_STORE = ".deltasync"
DEFAULT_WAIT_S = 86_400
MAX_POLL_S = 86_400
NO_CEILING = "999999999999"


class Client:
    """One stream of an embedded store (a folder, by default `.deltasync`), a deployed stack, or an API.

    The last three options apply to embedded runs. `allow_named_hosts` lets a request reach the private and loopback
    hosts that it names: leave it off where someone else chooses the URLs. `cores` above 1 lets a large sync fork
    workers, which is safe only in a process without other threads. `on_progress` gets pages done and pages known.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | None = None,
        *,
        stack: str | None = None,
        api: str | None = None,
        stream: str = "default",
        allow_named_hosts: bool = False,
        cores: int = 1,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> None:
        places = {
            name: place
            for name, place in (("store", store), ("stack", stack), ("api", api))
            if place is not None
        }
        if len(places) > 1:
            raise InvalidRequest(
                "give `store` (a folder), `stack` (a deployment) or `api` (a URL), not both"
            )
        if "" in places.values():  # an unset shell variable must not select some other store
            raise InvalidRequest(f"`{next(iter(places))}` is empty: give a name")
        try:
            self.stream = check_stream(stream)
        except ValueError as error:
            raise InvalidRequest(f"stream: {error}") from None
        self._backend: Backend
        if api is not None:
            from deltasync.client.remote import Remote  # loads httpx

            self._backend = Remote(api)
        elif stack is None:
            folder = Path(os.path.expanduser(store or DEFAULT_STORE)).absolute()  # noqa: PTH111 - never raises
            self._backend = Embedded(
                folder, allow_named_hosts=allow_named_hosts, cores=cores, on_progress=on_progress
            )
        else:
            from deltasync.client.deployed import Deployed  # loads boto3

            self._backend = Deployed(stack)

    def invoke(
        self, request: Mapping[str, Any], *, wait_s: float = DEFAULT_WAIT_S
    ) -> Result | Health | Reconciliation:
        """Answer any request. A deployed run that outlasts `wait_s` goes on, and its outcome here is `running`."""
        parsed = Request.parse({"stream": self.stream, **request})
        if parsed.op in ("sync", "forget"):
            return self._run(parsed, wait_s)
        return self._backend.answer(parsed)

    def sync(
        self, /, *sources: str | Mapping[str, Any], wait_s: float = DEFAULT_WAIT_S, **options: Any
    ) -> Result:
        """Check sources, and commit what changed. Options are request fields, as `max_cost_usd` or `maxCostUsd`.

        Embedded, the ceiling may be left out.
        """
        if "sources" in options or any(
            isinstance(source, list | tuple | set) for source in sources
        ):
            raise InvalidRequest("give each source as an argument of its own: sync(*sources)")
        if isinstance(self._backend, Embedded) and not options.keys() & {
            "max_cost_usd",
            "maxCostUsd",
        }:
            options["maxCostUsd"] = NO_CEILING
        return self._run(
            Request.parse({"stream": self.stream, **options, "op": "sync", "sources": sources}),
            wait_s,
        )

    def forget(self, *names: str, dry_run: bool = False, wait_s: float = DEFAULT_WAIT_S) -> Result:
        """Remove sources, given by name or URL, and all their chunks from the stream."""
        request = {"op": "forget", "stream": self.stream, "sources": names, "dryRun": dry_run}
        return self._run(Request.parse(request), wait_s)

    def changes(self, after: int = 0) -> Iterator[Row]:
        """The rows with a cursor above `after`, in order. Raises CursorGap if the stream has not come that far."""
        return self._backend.changes(self.stream, _cursor("after", after))

    def follow(
        self,
        after: int = 0,
        *,
        manifest_id: str | None = None,
        net: bool = False,
        source: str | None = None,
        events: Sequence[Event] = (),
        poll_s: float | None = None,
    ) -> Iterator[Page]:
        """Pages of the rows after a cursor. Apply a page's rows, then keep its `cursor` and `manifest_id`.

        It ends at the head; or, with `poll_s`, goes on for ever and outlasts outages. It raises CursorGap if the
        stream was rebuilt. `net` leaves out what came and went, and needs the state at exactly `after`.
        """
        asked = {
            "after": after,
            "manifestId": manifest_id,
            "net": net,
            "source": source,
            "event": events,
        }
        query = ChangesQuery.parse(asked)
        if poll_s is None:
            return pages(self._feed.changes, query)
        if not 0 < poll_s <= MAX_POLL_S:
            raise InvalidRequest(
                f"poll_s: give seconds, above 0 and up to {MAX_POLL_S}, not {poll_s!r}"
            )
        return follow(self._feed.changes, query, poll_s, self._backend.clock)

    def history(self, url: str | None = None, *, key: str | None = None) -> Iterator[Row]:
        """Every row of a page, or of the record with a key, oldest first."""
        return rows(self._feed.history, HistoryQuery.parse({"url": url, "key": key}))

    def snapshot(self, at: int | None = None) -> Iterator[Row]:
        """The rows that are live at a cursor, by default the last."""
        return self._backend.snapshot(self.stream, None if at is None else _cursor("at", at))

    def chunk(self, chunk_id: str) -> Row:
        """The row on which a chunk last arrived, live or not, such as the one that `replaces` names."""
        return self._feed.chunk(chunk_id)

    def health(self) -> Health:
        return self._feed.health()

    def sources(self, *, troubled: bool = False) -> Iterator[SourceStatus]:
        """Each source's last check, change and error, by name. `troubled` keeps those that fail or are held."""
        return (
            source
            for page in pages(self._feed.sources, SourcesQuery(troubled=troubled))
            for source in page.sources
        )

    def runs(self) -> Iterator[Result]:
        """The stream's runs, newest first."""
        return (run for page in pages(self._feed.runs, RunsQuery()) for run in page.runs)

    def status(self, run_id: str) -> Result:
        """One run's result, with all its failures and holds."""
        return self._backend.status(run_id)

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _feed(self) -> StreamQueries:
        return self._backend.feed(self.stream)

    def _run(self, request: Request, wait_s: float) -> Result:
        return self._backend.wait(self._backend.start(request), wait_s)


def backend_of(client: Client) -> Backend:
    """For the package's own front doors. It is no attribute of `Client`, whose names are a promise to users."""
    return client._backend


def feed_of(client: Client) -> StreamQueries:
    return client._feed


def _cursor(name: str, value: object) -> int:
    if not isinstance(value, int) or value < 0:
        raise InvalidRequest(f"{name}: a cursor is a whole number from 0 up, not {value!r}")
    return value
