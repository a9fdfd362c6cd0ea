"""What a step has in hand while its run holds the lease."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from deltasync.errors import Fenced, StoreUnavailable
from deltasync.log.lease import Lease, heartbeat
from deltasync.log.objects import Objects
from deltasync.log.state import State
from deltasync.model.request import Request
from deltasync.model.source import Source
from deltasync.sync.budget import Budget
from deltasync.sync.env import Env
from deltasync.sync.staged_objects import StagedObjects

RETRY_BEAT_S = 3


class _Sources(Sequence[Source]):
    """Each is parsed when it is first used: a batch needs few of a long list, and has little memory."""

    def __init__(self, given: list[dict[str, Any]]) -> None:
        self._given = given
        self._parsed: dict[int, Source] = {}

    def __len__(self) -> int:
        return len(self._given)

    def __getitem__(self, position: Any) -> Any:
        if position not in self._parsed:
            self._parsed[position] = Source.parse(self._given[position])
        return self._parsed[position]


class LeasedRun:
    def __init__(self, env: Env, lease: Lease) -> None:
        self.env, self.lease, self.run = env, lease, lease.run
        self.store, self.clock = env.store, env.store.clock
        self.scratch = StagedObjects(env, self.run.stream, self.run.run_id)
        self.on_fenced: Callable[[], None] = lambda: None
        self._fenced: Exception | None = None
        self._beaten_at = 0.0

    @cached_property
    def request(self) -> Request:
        """The rules that span its sources were checked when it was accepted."""
        sources = self._given["sources"]
        request = Request.parse(self._given | {"sources": sources[:1]})
        return request.model_copy(update={"sources": _Sources(sources)})

    @cached_property
    def _given(self) -> Any:
        return self.scratch.get(self.run.request)

    @cached_property
    def state(self) -> State:
        """As the run found it. Nothing else can change it, or collect it, while the lease is held."""
        return State(Objects(self.store.objects, self.run.stream), self.run.base_state)

    @cached_property
    def budget(self) -> Budget:
        return Budget(self.request, self.env.cost_cap_usd)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {
            source.get("name", source["url"]): position
            for position, source in enumerate(self._given["sources"])
        }

    @contextmanager
    def keep_lease(self) -> Iterator[None]:
        """Keep the lease alive, however long one fetch or retry wait takes."""
        self._beat()
        stop = threading.Event()
        heart = threading.Thread(
            target=self._keep_beating, args=(stop, self.request.heartbeat_interval_secs)
        )
        heart.daemon = True
        if self.env.sizes.threads:
            heart.start()
        try:
            yield
        finally:
            stop.set()
            if heart.is_alive():
                heart.join()

    def check(self) -> None:
        """Raise Fenced if the lease is known to be lost. That only saves work: the commit is what is fenced."""
        if self._fenced:
            raise self._fenced
        if (
            not self.env.sizes.threads
            and self.clock.monotonic() - self._beaten_at >= self.request.heartbeat_interval_secs
        ):
            with suppress(StoreUnavailable):
                self._beat()

    def _beat(self) -> None:
        heartbeat(self.store, self.lease)
        self._beaten_at = self.clock.monotonic()

    def _keep_beating(self, stop: threading.Event, interval_s: float) -> None:
        wait_s = interval_s
        while not stop.wait(wait_s):
            try:
                self._beat()
                wait_s = interval_s
            except Fenced as error:
                self._fenced = error
                self.on_fenced()
                return
            except StoreUnavailable:
                wait_s = min(interval_s, RETRY_BEAT_S)
