"""The engine over a folder on this machine."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from deltasync.embedded.locks import FileLocks
from deltasync.extract.formats import HTML
from deltasync.fetch.guard import AddressPolicy
from deltasync.fetch.secrets import Secrets
from deltasync.storage.local.store import open_local
from deltasync.sync.env import Env, Progress

_HTML_READER = HTML.reader.partition(":")[0]


@contextmanager
def local_env(
    folder: Path,
    *,
    policy: AddressPolicy,
    secrets: Secrets,
    on_progress: Callable[[Progress], None] = lambda progress: None,
    cores: int = 0,
) -> Iterator[Env]:
    """Open the store in a folder, and give the Env that runs on it.

    With `cores` above 1, pages are read in forked processes, if the program has no threads yet.
    """
    with ExitStack() as opened:
        readers = None
        if cores > 1:
            from deltasync.embedded.process_pool import fork_readers

            # A new store reads every page. A later sync may read none, and then needs no parser.
            preload = [] if folder.exists() else [_HTML_READER]
            readers = opened.enter_context(fork_readers(cores, preload))
        presence = FileLocks(folder / "running")
        store = opened.enter_context(open_local(folder))
        yield Env(
            store, policy, secrets, presence=presence, readers=readers, on_progress=on_progress
        )
