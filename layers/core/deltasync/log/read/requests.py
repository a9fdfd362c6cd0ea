"""The requests that only read."""

from deltasync.errors import InvalidRequest
from deltasync.log.read.queries import LogQueries
from deltasync.log.runs import status
from deltasync.model.request import Request
from deltasync.model.result import Health, Result
from deltasync.model.row import Reconciliation
from deltasync.storage.ports import Store


def answer(store: Store, request: Request) -> Health | Reconciliation | Result:
    """Answer a request whose `op` is health, reconcile or status."""
    if request.op == "health":
        return LogQueries(store, request.stream).health()
    if request.op == "reconcile":
        return LogQueries(store, request.stream).reconcile(request.from_cursor, request.next)
    if request.op == "status":
        return status(store, request.run_id or "", request.next)
    raise InvalidRequest(f"op: {request.op} starts a run, and is not a query")
