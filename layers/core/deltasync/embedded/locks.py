"""File locks that tell whether the process of a run on this machine is still alive."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from deltasync.errors import StoreUnavailable
from deltasync.storage.local.disk import make_store_folder
from deltasync.sync.env import Presence


class FileLocks(Presence):
    """A run holds a lock on a file of its own, which the system lifts however the process ends.

    The lock is SQLite's, which works on every platform, between threads too, and is not inherited by a fork.
    The file outlasts the lock until the run has a receipt, which a full disk can put off.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def attend(self, run_id: str) -> Iterator[None]:
        path = self._folder / run_id
        with ExitStack() as held:
            try:
                make_store_folder(self._folder.parent)
                self._folder.mkdir(exist_ok=True)
                lock = held.enter_context(closing(sqlite3.connect(path)))
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except (OSError, sqlite3.Error) as error:
                fix = "check the folder's permissions and the disk's free space"
                raise StoreUnavailable(f"cannot write to {self._folder}: {error}; {fix}") from error
            yield

    def is_gone(self, run_id: str) -> bool:
        """Tell whether a run's lock has been lifted. Without its file nothing is known, and its heartbeat decides."""
        uri = (self._folder / run_id).absolute().as_uri()
        with suppress(sqlite3.Error):
            with closing(sqlite3.connect(f"{uri}?mode=rw", timeout=0, uri=True)) as probe:
                probe.execute("PRAGMA schema_version")
            return True
        return False

    def known(self) -> list[str]:
        return sorted(path.name for path in self._folder.glob("run-*"))

    def forget(self, run_id: str) -> None:
        with suppress(OSError):
            (self._folder / run_id).unlink()
