"""From what a user types to a target. No message repeats it unless it is a path, since it may hold a password."""

import os
import re
from pathlib import Path

from deltasync.errors import InvalidRequest
from deltasync.mirror.databases import Database
from deltasync.mirror.sqlite_search import SqliteDatabase
from deltasync.mirror.table import check_name
from deltasync.storage.local.store import LOG_FILE

_CONNECTION_STRING = re.compile(
    r"://|^postgres\w*:|:[^\\/]*@|\b(password|pwd|host|dbname|user)\s*=", re.IGNORECASE
)


def database_at(place: str, table: str) -> Database:
    if place.startswith(("postgresql://", "postgres://")):
        from deltasync.mirror.postgres_search import PostgresDatabase  # loads psycopg

        return PostgresDatabase(place, check_name(table))
    path = _sqlite_path(place)
    if path.name == LOG_FILE and os.path.isdir(path.parent / "streams"):  # noqa: PTH112 - never raises
        raise InvalidRequest(
            f"{path} is a store's own log: name a new file for the mirror, such as docs.db"
        )
    return SqliteDatabase(path, check_name(table))


def _sqlite_path(place: str) -> Path:
    """Return the path of a SQLite file. Refuses what looks like a connection string."""
    if place in ("", ":memory:") or _CONNECTION_STRING.search(place):
        raise InvalidRequest(
            "the target is the path of a SQLite file, or a URL that starts with postgresql://"
        )
    return Path(os.path.expanduser(place))  # noqa: PTH111 - never raises
