"""An embedded store: a folder with `log.sqlite` and, as files, the objects under `streams/`."""

from dataclasses import dataclass, field
from glob import iglob
from pathlib import Path
from typing import ClassVar, Self

from deltasync.clock import Clock
from deltasync.errors import InvalidRequest, StoreDamaged
from deltasync.storage.local.disk import disk_errors
from deltasync.storage.local.files import FileObjects
from deltasync.storage.local.sqlite import SqliteLog
from deltasync.storage.ports import Store

LOG_FILE = "log.sqlite"


@dataclass(frozen=True)
class LocalStore(Store):
    """A Store that holds a database connection: close it, or use it in a `with`."""

    log: SqliteLog
    folder: Path = field(kw_only=True)
    is_local: ClassVar[bool] = True

    def check(self) -> None:
        with disk_errors(self.folder):
            _check_log_is_there(self.folder)
        self.log.check()

    def close(self) -> None:
        self.log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_local(folder: Path, clock: Clock | None = None) -> LocalStore:
    """Open the store in a folder. A missing folder reads as an empty store, and is created by the first write."""
    clock = clock or Clock()
    with disk_errors(folder):
        for path in (folder, *folder.parents):
            if path.exists() and not path.is_dir():
                raise InvalidRequest(
                    f"the store must be a folder, but {path} is a file: choose another `--store`"
                )
        _check_log_is_there(folder)
    return LocalStore(
        SqliteLog(folder / LOG_FILE, clock), FileObjects(folder, clock), clock=clock, folder=folder
    )


def _check_log_is_there(folder: Path) -> None:
    """Refuse a history without its log, which would otherwise pass for a new store."""
    log = folder / LOG_FILE
    # The log is made before any history, so the history must be looked for first.
    has_history = any(iglob("streams/*/log", root_dir=folder))  # noqa: PTH207 - iglob tolerates a folder that vanishes
    if has_history and not (log.exists() and log.stat().st_size):
        raise StoreDamaged(
            f"{log} is missing or empty, beside a history: restore the store's folder from a backup"
        )
