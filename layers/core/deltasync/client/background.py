"""Starting a run without waiting for it, for servers that must go on answering."""

import logging
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Self

from deltasync.client.backend import Backend
from deltasync.embedded.runner import Supervisor
from deltasync.errors import StoreUnavailable
from deltasync.model.request import Request
from deltasync.model.result import Result
from deltasync.storage.ports import Store
from deltasync.sync.env import Presence

MAX_RUNS = 8
STOP_WAIT_S = 20

_log = logging.getLogger(__name__)


class Background:
    """A back end whose `start` answers once the run is accepted or refused, embedded as well as deployed.

    Closing it stops its embedded runs: each releases its lease, and commits everything or nothing.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._runs: dict[threading.Thread, Supervisor] = {}
        self._lock = threading.Lock()
        self._closed = False

    @property
    def store(self) -> Store:
        return self._backend.store

    @property
    def folder(self) -> Path | None:
        return self._backend.folder

    def presence(self) -> Presence:
        return self._backend.presence()

    def start(self, request: Request) -> Result:
        answer: Future[Result] = Future()
        supervisor = Supervisor(on_accepted=answer.set_result)
        thread = threading.Thread(
            target=self._run, args=(request, supervisor, answer), name="run", daemon=True
        )
        with self._lock:
            if self._closed:
                raise StoreUnavailable("the server is shutting down: try again once it is back")
            self._forget_ended_runs()
            if len(self._runs) >= MAX_RUNS:
                raise StoreUnavailable(
                    f"{MAX_RUNS} runs are under way here: try again when one has ended"
                )
            self._runs[thread] = supervisor
            thread.start()
        return answer.result()

    def close(self) -> None:
        """Stop the embedded runs, and wait a while for them to release their leases."""
        with self._lock:
            self._closed = True
        for supervisor in self._runs.values():
            supervisor.stop()
        deadline_s = self.store.clock.monotonic() + STOP_WAIT_S
        for thread in self._runs:
            thread.join(max(0, deadline_s - self.store.clock.monotonic()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _forget_ended_runs(self) -> None:
        self._runs = {thread: run for thread, run in self._runs.items() if thread.is_alive()}

    def _run(self, request: Request, supervisor: Supervisor, answer: Future[Result]) -> None:
        try:
            result = self._backend.start_supervised(request, supervisor)
        except BaseException as error:
            if answer.done():
                if not supervisor.stopped:
                    _log.exception("a run broke; its status says more")
            elif supervisor.stopped:
                answer.set_exception(StoreUnavailable("the server is shutting down"))
            else:
                answer.set_exception(error)
        else:
            if not answer.done():
                answer.set_result(result)
