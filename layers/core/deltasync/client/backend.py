"""What the client needs from the place where runs happen and the log is kept."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from deltasync.client.polling import wait_for_run
from deltasync.clock import Clock
from deltasync.log.read.queries import LogQueries
from deltasync.log.read.reader import Reader
from deltasync.log.read.requests import answer
from deltasync.log.runs import status, whole_status
from deltasync.model import queries
from deltasync.model.request import Request
from deltasync.model.result import Health, Result
from deltasync.model.row import Reconciliation, Row
from deltasync.storage.ports import Store

if TYPE_CHECKING:
    from deltasync.embedded.runner import Supervisor
    from deltasync.sync.env import Presence


class StreamQueries(Protocol):
    """One stream's paged reads, from a store or through the API."""

    def health(self) -> Health: ...
    def chunk(self, chunk_id: str) -> Row: ...
    def changes(self, query: queries.ChangesQuery) -> queries.Page: ...
    def snapshot(self, query: queries.SnapshotQuery) -> queries.Page: ...
    def history(self, query: queries.HistoryQuery) -> queries.Page: ...
    def reconcile(self, from_cursor: int | None, token: str | None = None) -> Reconciliation: ...
    def manifest(self, query: queries.ManifestQuery) -> queries.ManifestPage: ...
    def provenance(self, query: queries.ProvenanceQuery) -> queries.ProvenancePage: ...
    def commits(self, query: queries.CommitsQuery) -> queries.CommitsPage: ...
    def sources(self, query: queries.SourcesQuery) -> queries.SourcesPage: ...
    def runs(self, query: queries.RunsQuery) -> queries.RunsPage: ...


class Backend(ABC):
    """Where runs happen. Reads go straight to `store`; a backend that cannot reach one overrides them."""

    folder: Path | None = None  # of an embedded store

    @property
    @abstractmethod
    def store(self) -> Store: ...

    @abstractmethod
    def start(self, request: Request) -> Result:
        """Start a sync or a forget. The outcome is `running` if it goes on elsewhere."""

    def start_supervised(self, request: Request, supervisor: "Supervisor") -> Result:
        """Start a run that another thread can follow and stop, if it runs in this process."""
        return self.start(request)

    @abstractmethod
    def close(self) -> None: ...

    @property
    def clock(self) -> Clock:
        return self.store.clock

    def presence(self) -> "Presence":
        """Return what tells whether the process of a run is gone."""
        from deltasync.sync.env import Presence

        return Presence()

    def wait(self, result: Result, wait_s: float) -> Result:
        store = self.store
        return wait_for_run(lambda run_id: status(store, run_id), store.clock, result, wait_s)

    def stream_queries(self, stream: str) -> StreamQueries:
        return LogQueries(self.store, stream)

    def answer(self, request: Request) -> Health | Reconciliation | Result:
        """Answer a request that starts no run."""
        return answer(self.store, request)

    def status(self, run_id: str) -> Result:
        """Return a run's result, with every failure and hold."""
        return whole_status(self.store, run_id)

    def changes(self, stream: str, after: int | str) -> Iterator[Row]:
        return Reader(self.store, stream).changes(after)

    def snapshot(self, stream: str, at: int | str | None) -> Iterator[Row]:
        return Reader(self.store, stream).snapshot(at)
