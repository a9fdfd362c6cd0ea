"""The commit log in one SQLite file, shared by threads and processes."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from deltasync.clock import Clock
from deltasync.errors import (
    ConditionFailed,
    DeltaSyncError,
    NewerFormat,
    StoreDamaged,
    StoreUnavailable,
)
from deltasync.retry import Backoff, retry
from deltasync.storage.local.disk import disk_errors, make_store_folder, sync_folder
from deltasync.storage.ports import Item, Write, check_transaction

_FORMAT = 1
_CHECKSUM = "#crc"  # SQLite does not notice a changed byte inside a value
_LOCK_WAIT_S = 30
_WAL_BACKOFF = Backoff(base_s=0.002, cap_s=0.2, tries=200)
_TABLE = """CREATE TABLE IF NOT EXISTS items (
    partition TEXT NOT NULL, key TEXT NOT NULL, item TEXT NOT NULL, PRIMARY KEY (partition, key)
) WITHOUT ROWID"""
_GET = "SELECT key, item FROM items WHERE partition = ? AND key = ?"

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_FIXES = {
    sqlite3.SQLITE_FULL: "free some disk space and try again; nothing committed is lost",
    sqlite3.SQLITE_BUSY: f"another process has held it for {_LOCK_WAIT_S} s: let that one finish or stop it",
    sqlite3.SQLITE_READONLY: "check that you may write to the file and its folder",
    sqlite3.SQLITE_CANTOPEN: "check that you may write to the file and its folder",
}


class _FileStamp(NamedTuple):
    """What changes when a file is written to or replaced."""

    inode: int
    size_bytes: int
    modified_ns: int


class SqliteLog:
    """A CommitLog in a file, which the first write creates. A call after `close` opens it again.

    Every call reads the file that is at the path now, even if it was restored or recreated since the last call.
    """

    def __init__(self, path: Path, clock: Clock | None = None) -> None:
        self._path = path.absolute()
        self._clock = clock or Clock()
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._stamp: _FileStamp | None = None  # of the file, as the connection last knew it
        self._is_checked = False

    def get(self, partition: str, key: str) -> Item | None:
        found = self._select(_GET, (partition, key))
        return found[0][1] if found else None

    def query(
        self,
        partition: str,
        prefix: str,
        *,
        after: str | None = None,
        limit: int,
        reverse: bool = False,
    ) -> list[tuple[str, Item]]:
        # One bound a side: given two, SQLite seeks to one of them and scans from there.
        low = prefix
        high = prefix + "\x80"
        if after is not None and reverse:
            high = min(high, after)
        elif after is not None:
            low = max(low, after + "\x01")
        return self._select(
            "SELECT key, item FROM items WHERE partition = ? AND key >= ? AND key < ?"
            f" ORDER BY key {'DESC' if reverse else 'ASC'} LIMIT ?",
            (partition, low, high, limit),
        )

    def transact(self, partition: str, writes: Sequence[Write]) -> None:
        check_transaction(writes)
        with self._guarded():
            self._disconnect_if_changed()
            with self._connection() as db:
                # The write lock comes before the reads that the conditions rest on.
                db.execute("BEGIN IMMEDIATE")
                for write in writes:
                    self._apply(db, partition, write)
            _empty_wal(db)
            self._stamp = _stamp_of(self._path)

    def check(self) -> None:
        """Check the structure of the whole file, unless it has not changed since the last check."""
        with self._guarded():
            self._disconnect_if_changed()
            if self._is_checked or not self._has_content():
                return
            if not _is_intact(self._connection()):
                raise self._damaged("its pages do not fit together")
            self._is_checked = True

    def copy_to(self, path: Path) -> None:
        """Write the log, as it is at one moment, to another file. Writers can go on meanwhile."""
        self.check()
        with self._guarded():
            try:
                with closing(sqlite3.connect(path)) as copy:
                    self._connection().backup(copy)
            except sqlite3.OperationalError as error:
                raise StoreUnavailable(
                    f"cannot copy the log to {path.parent}: {error}; check that disk and its free space"
                ) from error

    def close(self) -> None:
        with self._guarded():
            self._disconnect()

    def _disconnect(self) -> None:
        if self._db is not None:
            self._db.close()
        self._db = None
        self._is_checked = False

    def _disconnect_if_changed(self) -> None:
        """Drop a connection that may be stale: it would go on reading a deleted file, or its cache of an old one."""
        if self._db is not None and _stamp_of(self._path) != self._stamp:
            self._disconnect()

    def _has_content(self) -> bool:
        """Tell whether there is anything to read. An empty file is left alone: it may be a copy under way."""
        return self._db is not None or _size_bytes(self._path) > 0

    def _apply(self, db: sqlite3.Connection, partition: str, write: Write) -> None:
        found = db.execute(_GET, (partition, write.key)).fetchall()
        before = self._decode(*found[0]) if found else None
        if not write.allows(before):
            raise ConditionFailed(write.key)
        after = write.applied_to(before)
        if after is None:
            db.execute("DELETE FROM items WHERE partition = ? AND key = ?", (partition, write.key))
        elif after != before:
            db.execute(
                "REPLACE INTO items VALUES (?, ?, ?)",
                (partition, write.key, _encode(write.key, after)),
            )

    def _select(self, sql: str, values: tuple[str | int, ...]) -> list[tuple[str, Item]]:
        with self._guarded():
            self._disconnect_if_changed()
            if not self._has_content():
                return []
            rows = self._connection().execute(sql, values).fetchall()
            return [(key, self._decode(key, text)) for key, text in rows]

    def _decode(self, key: str, text: str) -> Item:
        try:
            item = json.loads(text)
        except (ValueError, TypeError):
            item = None
        if not isinstance(item, dict):
            raise self._damaged("an item is not a JSON object")
        if item.pop(_CHECKSUM, None) is not None and text != _encode(key, item):
            raise self._damaged(f"the item {key!r} does not match its checksum")
        return item

    def _connection(self) -> sqlite3.Connection:
        if self._db is None:
            make_store_folder(self._path.parent)
            self._refuse_foreign_wal()
            self._stamp = _stamp_of(self._path)
            db = sqlite3.connect(
                self._path, timeout=_LOCK_WAIT_S, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare(db)
            except BaseException:
                db.close()
                raise
            self._db = db
        return self._db

    def _refuse_foreign_wal(self) -> None:
        """Refuse a write-ahead log that does not fit the file. SQLite itself applies whichever one it finds."""
        wal = self._path.with_name(f"{self._path.name}-wal")
        if not (_size_bytes(wal) and _size_bytes(self._path)):
            return
        # Read-only, since any other connection would merge the two for good when it closes.
        uri = f"{self._path.as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=_LOCK_WAIT_S)) as probe:
            if _is_intact(probe):
                return
        raise StoreDamaged(
            f"{self._path} is damaged, or {wal.name} is left from another copy of it: "
            "restore the backup into an empty folder"
        )

    def _prepare(self, db: sqlite3.Connection) -> None:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > _FORMAT:
            raise NewerFormat(
                f"{self._path} has format {version}, and this release reads {_FORMAT}: upgrade deltasync"
            )
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA fullfsync = ON")  # on macOS, fsync alone stops at the drive's cache
        if version < _FORMAT:
            self._enter_wal(db)
            db.executescript(f"BEGIN IMMEDIATE; {_TABLE}; PRAGMA user_version = {_FORMAT}; COMMIT")
            sync_folder(self._path.parent)

    def _enter_wal(self, db: sqlite3.Connection) -> None:
        """Switch the file to write-ahead logging.

        The switch upgrades a read lock, so when processes create a store at once, SQLite fails without waiting.
        """
        deadline = self._clock.monotonic() + _LOCK_WAIT_S

        def switch() -> None:
            db.execute("PRAGMA journal_mode = WAL").fetchall()

        def is_worth_retrying(error: Exception) -> bool:
            is_busy = isinstance(error, sqlite3.Error) and _code(error) == sqlite3.SQLITE_BUSY
            return is_busy and self._clock.monotonic() <= deadline

        retry(switch, _WAL_BACKOFF, self._clock, when=is_worth_retrying)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock, disk_errors(self._path):
            try:
                yield
            except sqlite3.Error as error:
                raise self._explain(error) from error

    def _explain(self, error: sqlite3.Error) -> DeltaSyncError:
        if _code(error) in _DAMAGE:
            return self._damaged(str(error))
        fix = _FIXES.get(_code(error), "check the disk and its free space, and try again")
        return StoreUnavailable(f"cannot use {self._path}: {error}; {fix}")

    def _damaged(self, cause: str) -> StoreDamaged:
        return StoreDamaged(
            f"{self._path} is damaged ({cause}): restore the store's folder from a backup"
        )


def _empty_wal(db: sqlite3.Connection) -> None:
    """Move the write-ahead log into the file, so that none is left to be applied to a backup that is copied over it.

    The transaction is durable already. So this waits for no reader, and a failure is left to the next write.
    """
    db.execute("PRAGMA busy_timeout = 0")
    with suppress(sqlite3.OperationalError):
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    db.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_S * 1000}")


def _is_intact(db: sqlite3.Connection) -> bool:
    try:
        return db.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]
    except sqlite3.Error as error:
        if _code(error) in _DAMAGE:
            return False
        raise


def _stamp_of(path: Path) -> _FileStamp | None:
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    return _FileStamp(found.st_ino, found.st_size, found.st_mtime_ns)


def _size_bytes(path: Path) -> int:
    stamp = _stamp_of(path)
    return stamp.size_bytes if stamp else 0


def _encode(key: str, item: Item) -> str:
    return json.dumps({**item, _CHECKSUM: crc32(f"{key} {json.dumps(item)}".encode())})


def _code(error: sqlite3.Error) -> int:
    """The primary result code. Errors of the driver itself, such as text that is not UTF-8, have none."""
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
