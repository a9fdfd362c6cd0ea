"""What a mirror's table is in any database: its columns, its cursor, and whose it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, NamedTuple

from deltasync.errors import InvalidRequest, NewerFormat
from deltasync.identity import canonical
from deltasync.model.row import Row

SCHEMA_VERSION = 1
MARKS = "deltasync_mirrors"
LOCK_WAIT_S = 600
COLUMNS = (
    "chunk_id",
    "source",
    "source_url",
    "section_path",
    "content_hash",
    "title",
    "headings",
    "anchor",
    "text",
    "record",
    "cursor",
    "seq",
)
_MAX_NAME_BYTES = 63  # PostgreSQL would cut a longer name short, and so confuse two tables
_RESERVED = ("sqlite_", "pg_", MARKS)


class SavedCursor(NamedTuple):
    """The cursor that a table is equal to, and the manifest that ties it to one log."""

    cursor: int
    manifest_id: str | None


class MirrorTable(ABC):
    """A mirror's table, inside one transaction."""

    placeholder: ClassVar[str]

    def __init__(self, name: str) -> None:
        self.name = name
        self.quoted = quote(name)

    @abstractmethod
    def run(self, statement: str, *values: object) -> list[Any]: ...

    @abstractmethod
    def columns_of(self, name: str) -> set[str]:
        """Empty if there is no such table."""

    @abstractmethod
    def create(self) -> None: ...

    @abstractmethod
    def clear(self) -> None: ...

    @abstractmethod
    def delete(self, chunk_ids: Sequence[str]) -> None: ...

    @abstractmethod
    def insert(self, rows: Sequence[Row]) -> None: ...

    def mark(self) -> SavedCursor | None:
        """None if the table is yet to be made. Raises if it is not this release's to touch."""
        saved, columns = self.saved(), self.columns_of(self.name)
        if saved and saved[0] > SCHEMA_VERSION:
            raise NewerFormat(
                f"the mirror {self.name!r} was written by a later release: upgrade deltasync"
            )
        if not columns:
            return None
        if not saved or not columns.issuperset(COLUMNS):
            raise InvalidRequest(
                f"the table {self.name!r} exists and is not a mirror: choose another --table"
            )
        return SavedCursor(*saved[1:])

    def saved(self) -> tuple[int, int, str | None] | None:
        """The schema version, cursor and manifest. They outlast a table that its user drops."""
        query = f"SELECT schema_version, cursor, manifest_id FROM {MARKS} WHERE table_name = {self.placeholder}"
        return next(iter(self.run(query, self.name)), None) if self.columns_of(MARKS) else None

    def save(self, mark: SavedCursor) -> None:
        self.run(
            f"INSERT INTO {MARKS} (table_name, schema_version, cursor, manifest_id)"
            f" VALUES ({', '.join([self.placeholder] * 4)})"
            " ON CONFLICT (table_name) DO UPDATE SET cursor = excluded.cursor, manifest_id = excluded.manifest_id",
            self.name,
            SCHEMA_VERSION,
            *mark,
        )


# Begins a transaction that shuts out other mirrors of the table, and commits it unless an error leaves the block.
Target = Callable[[], AbstractContextManager[MirrorTable]]


def values_of(row: Row) -> dict[str, Any]:
    """In the order of COLUMNS, with `headings` and `record` as JSON."""
    record = None if row.record is None else canonical.dumps(row.record)
    return {name: getattr(row, name) for name in COLUMNS} | {
        "headings": canonical.dumps(row.headings),
        "record": record,
    }


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def check_name(name: str) -> str:
    if (
        not name.isprintable()
        or not 0 < len(name.encode()) <= _MAX_NAME_BYTES
        or name.lower().startswith(_RESERVED)
    ):
        raise InvalidRequest(
            f"table: a name has 1 to {_MAX_NAME_BYTES} bytes of printable text, and starts with none of "
            f"{', '.join(_RESERVED)}"
        )
    return name
