"""A mirror in a SQLite file, with an FTS5 index."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from deltasync.clock import Clock
from deltasync.errors import InvalidRequest, StoreDamaged, StoreUnavailable
from deltasync.mirror.table import (
    COLUMNS,
    LOCK_WAIT_S,
    MIRRORS_TABLE,
    MirrorTable,
    quote,
    values_of,
)
from deltasync.model.row import Row

_INDEXED = "title, section_path, text"
_RETRYABLE = (
    "SQLITE_BUSY",
    "SQLITE_LOCKED",
    "SQLITE_FULL",
    "SQLITE_IOERR",
    "SQLITE_PROTOCOL",
    "SQLITE_CANTOPEN",
)


class SqliteTable(MirrorTable):
    placeholder = "?"
    json_items = "SELECT value FROM json_each(?)"

    def __init__(self, db: sqlite3.Connection, name: str) -> None:
        super().__init__(name)
        self._db = db
        self.fts = quote(f"{name}_fts")

    def run(self, statement: str, *values: object) -> list[Any]:
        return self._db.execute(statement, values).fetchall()

    def columns_of(self, name: str) -> set[str]:
        return {column for (column,) in self.run("SELECT name FROM pragma_table_info(?)", name)}

    def create(self) -> None:
        if self.entry():
            self.run(f"DROP TABLE IF EXISTS {self.fts}")
        self.run(
            f"CREATE TABLE IF NOT EXISTS {MIRRORS_TABLE} (table_name TEXT PRIMARY KEY COLLATE NOCASE,"
            " schema_version INTEGER NOT NULL, cursor INTEGER NOT NULL, manifest_id TEXT)"
        )
        # The index refers to rows by `id`. An undeclared rowid would not do, since VACUUM may renumber it.
        self.run(
            f"CREATE TABLE {self.quoted} (id INTEGER PRIMARY KEY, chunk_id TEXT NOT NULL UNIQUE, source TEXT NOT NULL,"
            " source_url TEXT NOT NULL, section_path TEXT NOT NULL, content_hash TEXT NOT NULL, title TEXT,"
            " headings TEXT NOT NULL, anchor TEXT, text TEXT NOT NULL, record TEXT,"
            " cursor INTEGER NOT NULL, seq INTEGER NOT NULL)"
        )
        self.run(
            f"CREATE VIRTUAL TABLE {self.fts} USING fts5({_INDEXED}, content={self.quoted}, content_rowid=id,"
            " tokenize='porter unicode61 remove_diacritics 2')"
        )

    def clear(self) -> None:
        self.run(f"INSERT INTO {self.fts} ({self.fts}) VALUES ('delete-all')")
        self.run(f"DELETE FROM {self.quoted}")

    def delete(self, chunk_ids: Sequence[str]) -> None:
        chosen = f"FROM {self.quoted} WHERE chunk_id IN ({self.json_items})"
        ids = json.dumps(chunk_ids)
        self.run(
            f"INSERT INTO {self.fts} ({self.fts}, rowid, {_INDEXED}) SELECT 'delete', id, {_INDEXED} {chosen}",
            ids,
        )
        self.run(f"DELETE {chosen}", ids)

    def insert(self, rows: Sequence[Row]) -> None:
        [(last_id,)] = self.run(f"SELECT coalesce(max(id), 0) FROM {self.quoted}")
        self._db.executemany(
            f"INSERT INTO {self.quoted} ({', '.join(COLUMNS)}) VALUES ({', '.join('?' * len(COLUMNS))})",
            (tuple(values_of(row).values()) for row in rows),
        )
        self.run(
            f"INSERT INTO {self.fts} (rowid, {_INDEXED}) SELECT id, {_INDEXED} FROM {self.quoted} WHERE id > ?",
            last_id,
        )


@contextmanager
def writing(path: Path, name: str, kind: type[SqliteTable] = SqliteTable) -> Iterator[SqliteTable]:
    """Open a mirror's table inside a write transaction."""
    with connected(path) as db:
        table = kind(db, name)
        # Someone else's table is refused before their file is switched to a write-ahead log.
        db.execute("BEGIN")
        _retry_while_busy(table.saved_cursor)
        db.rollback()
        with exclusively(db):
            yield table


@contextmanager
def connected(path: Path) -> Iterator[sqlite3.Connection]:
    """Open a SQLite file, and turn its errors into the library's own."""
    if path.is_dir() or not path.parent.is_dir():
        raise InvalidRequest(f"{path} cannot be a SQLite file: name a file in a folder that exists")
    try:
        with closing(sqlite3.connect(path.absolute(), timeout=1, isolation_level=None)) as db:
            yield db
    except sqlite3.Error as error:
        kind = getattr(error, "sqlite_errorname", "")
        if kind.startswith(_RETRYABLE):
            raise StoreUnavailable(f"{path} cannot be used now: {error}") from None
        if kind.startswith("SQLITE_CORRUPT"):
            raise StoreDamaged(
                f"{path} is damaged ({error}): move it away, and mirror again"
            ) from None
        raise InvalidRequest(
            f"{path} cannot hold this mirror ({error}): choose another file or --table"
        ) from None


@contextmanager
def exclusively(db: sqlite3.Connection) -> Iterator[None]:
    """Hold a write transaction, during which readers go on seeing the one before."""
    _retry_while_busy(lambda: db.execute("PRAGMA journal_mode = WAL").fetchall())
    _retry_while_busy(lambda: db.execute("BEGIN IMMEDIATE"))
    with db:
        yield


def _retry_while_busy(attempt: Callable[[], object]) -> None:
    """Retry until the database's lock is free. The waits are short, since Ctrl-C cannot stop SQLite's own."""
    clock = Clock()
    deadline_s = clock.monotonic() + LOCK_WAIT_S
    while True:
        try:
            attempt()
            return
        except sqlite3.OperationalError as error:
            is_busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
            if not is_busy or clock.monotonic() > deadline_s:
                raise
            clock.sleep(0.05)
