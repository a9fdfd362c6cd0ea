"""What a mirror's table is in any database: its columns, its cursor, and whose it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, NamedTuple

from deltasync.errors import InvalidRequest, NewerFormat
from deltasync.identity import canonical
from deltasync.identity.ids import content_hash
from deltasync.model.row import Row

SCHEMA_VERSION = 1
MIRRORS_TABLE = "deltasync_mirrors"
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
MAX_NAME_BYTES = 63  # PostgreSQL would cut a longer name short, and so confuse two tables
_RESERVED = ("sqlite_", "pg_", MIRRORS_TABLE)


class SavedCursor(NamedTuple):
    """The cursor that a table is equal to, and the manifest that ties it to one log."""

    cursor: int
    manifest_id: str | None


class MirrorEntry(NamedTuple):
    """A table's row in the database's list of mirrors."""

    schema_version: int
    cursor: int
    manifest_id: str | None


class MirrorTable(ABC):
    """A mirror's table, inside one transaction."""

    placeholder: ClassVar[str]
    json_items: ClassVar[str]  # selects the strings of one value, a JSON array

    def __init__(self, name: str) -> None:
        self.name = name
        self.quoted = self.quote(name)

    def quote(self, name: str) -> str:
        return quote(name)

    @abstractmethod
    def run(self, statement: str, *values: object) -> list[Any]: ...

    @abstractmethod
    def columns_of(self, name: str) -> set[str]:
        """Return the names of a table's columns, or none if there is no such table."""

    @abstractmethod
    def create(self) -> None: ...

    @abstractmethod
    def clear(self) -> None: ...

    @abstractmethod
    def delete(self, chunk_ids: Sequence[str]) -> None: ...

    @abstractmethod
    def insert(self, rows: Sequence[Row]) -> None: ...

    def saved_cursor(self) -> SavedCursor | None:
        """Read the table's cursor, or None if the table is yet to be made. Raises if this release may not touch it."""
        entry = self.entry()
        columns = self.columns_of(self.name)
        if entry and entry.schema_version > SCHEMA_VERSION:
            raise NewerFormat(
                f"the mirror {self.name!r} was written by a later release: upgrade deltasync"
            )
        if not columns:
            return None
        if not entry or not columns.issuperset(COLUMNS):
            raise InvalidRequest(
                f"the table {self.name!r} exists and is not a mirror: choose another --table"
            )
        return SavedCursor(entry.cursor, entry.manifest_id)

    def entry(self) -> MirrorEntry | None:
        """Read this table's entry in the list of mirrors. It outlasts a table that its user drops."""
        if not self.columns_of(MIRRORS_TABLE):
            return None
        found = self.run(
            f"SELECT schema_version, cursor, manifest_id FROM {MIRRORS_TABLE}"
            f" WHERE table_name = {self.placeholder}",
            self.name,
        )
        return MirrorEntry(*found[0]) if found else None

    def listed_name(self) -> str:
        """Return the table's name as the list of mirrors spells it, since SQLite ignores its case."""
        found = self.run(
            f"SELECT table_name FROM {MIRRORS_TABLE} WHERE table_name = {self.placeholder}",
            self.name,
        )
        return str(found[0][0]) if found else self.name

    def private_name(self, purpose: str) -> str:
        """Name a table or an index that only this mirror uses. It is short, and needs no quotes."""
        return f"{MIRRORS_TABLE}_{content_hash(self.listed_name())[:12]}_{purpose}"

    def may_create_tables(self) -> bool:
        return True

    def save(self, reached: SavedCursor) -> None:
        self.run(
            f"INSERT INTO {MIRRORS_TABLE} (table_name, schema_version, cursor, manifest_id)"
            f" VALUES ({', '.join([self.placeholder] * 4)})"
            " ON CONFLICT (table_name) DO UPDATE SET cursor = excluded.cursor, manifest_id = excluded.manifest_id",
            self.name,
            SCHEMA_VERSION,
            *reached,
        )


# Begins a transaction that shuts out other mirrors of the table, and commits it unless an error leaves the block.
Target = Callable[[], AbstractContextManager[MirrorTable]]


def values_of(row: Row) -> dict[str, Any]:
    """Return a row's values in the order of COLUMNS, with `headings` and `record` as JSON."""
    values = {name: getattr(row, name) for name in COLUMNS}
    values["headings"] = canonical.dumps(row.headings)
    values["record"] = None if row.record is None else canonical.dumps(row.record)
    return values


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def check_name(name: str) -> str:
    is_well_formed = name.isprintable() and 0 < len(name.encode()) <= MAX_NAME_BYTES
    is_reserved = name.lower().startswith(_RESERVED)
    if not is_well_formed or is_reserved:
        raise InvalidRequest(
            f"table: a name has 1 to {MAX_NAME_BYTES} bytes of printable text, and starts with none of "
            f"{', '.join(_RESERVED)}"
        )
    return name
