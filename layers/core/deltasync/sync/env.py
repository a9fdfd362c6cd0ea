"""What the steps need from whoever runs them."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

from deltasync.fetch.guard import AddressPolicy
from deltasync.fetch.render.browser import Browser
from deltasync.fetch.secrets import EnvSecrets, Secrets
from deltasync.fetch.sessions import Sessions
from deltasync.storage.ports import ObjectStore, Store

if TYPE_CHECKING:
    import httpx


class Progress(NamedTuple):
    done: int
    total: int  # grows as a site is discovered


@dataclass(frozen=True)
class Sizes:
    """How work is cut up. The defaults keep a run within the payload and history limits of Step Functions."""

    first_batch_pages: int = 200  # small, so that a low ceiling is met early; later waves grow
    batch_pages: int = 2500
    wave_batches: int = 8
    max_waves: int = 550  # a crawl to the greatest depth, and then 100,000 pages of one host
    max_batches: int = 1400
    threads: int = 16  # 0 runs every task in the calling thread, with heartbeats between tasks
    object_bytes: int = 1 << 20  # of a pack, a manifest part or a table block, before compression


class Presence:
    """Sure knowledge of whether a run's process is gone, which saves waiting for its heartbeat to go stale."""

    def attend(self, run_id: str) -> AbstractContextManager[None]:
        return nullcontext()

    def is_gone(self, run_id: str) -> bool:
        return False

    def known(self) -> list[str]:
        """The runs that have attended, and are not yet forgotten."""
        return []

    def forget(self, run_id: str) -> None:
        pass


class Cancellation:
    """Lets a runner stop the batches that it has going in other threads."""

    def __init__(self) -> None:
        self._watchers: list[Callable[[], None]] = []
        self._cancelled = False

    @contextmanager
    def watch(self, stop: Callable[[], None]) -> Iterator[None]:
        self._watchers.append(stop)
        try:
            if self._cancelled:
                stop()
            yield
        finally:
            self._watchers.remove(stop)

    def cancel(self) -> None:
        self._cancelled = True
        for stop in list(self._watchers):
            stop()


@dataclass(frozen=True)
class Env:
    store: Store
    policy: AddressPolicy = field(default_factory=AddressPolicy)
    secrets: Secrets = field(default_factory=lambda: EnvSecrets({}))
    sizes: Sizes = field(default_factory=Sizes)
    cost_cap_usd: Decimal | None = None  # the operator's cap on any one run
    reads_files: bool = False  # whether a source may be a local file or folder
    trusts_caller: bool = False  # whether the private hosts that a request names are allowed
    scratch: ObjectStore | None = None  # for staged objects; the default is the store's own
    presence: Presence = field(default_factory=Presence)
    readers: Executor | None = None  # other cores on which to extract
    on_progress: Callable[[Progress], None] = lambda progress: None
    on_page: Callable[[], None] = lambda: None
    cancellation: Cancellation = field(default_factory=Cancellation)
    sessions: Sessions | None = None  # for the batches of one run; by default each has its own
    browser: Browser | None = None  # for sources with `render`; a stack has none
    transport: "httpx.BaseTransport | None" = None  # carries requests in place of the network
