"""A mirror in PostgreSQL, with a tsvector column."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from deltasync.errors import InvalidRequest, StoreUnavailable
from deltasync.mirror.table import COLUMNS, LOCK_WAIT_S, MIRRORS_TABLE, MirrorTable, values_of
from deltasync.model.row import Row

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError:
    raise InvalidRequest(
        "a PostgreSQL mirror needs the `postgres` extra: pip install 'psycopg[binary]'"
    ) from None

# A tsvector holds 1 MB, which these lengths cannot reach even at four bytes a character and with words indexed twice.
_SEARCH = " || ".join(
    f"setweight(to_tsvector('english', left(coalesce({column}, ''), {chars})), '{weight}')"
    for column, chars, weight in (
        ("section_path", 2000, "A"),
        ("title", 2000, "B"),
        ("text", 50_000, "D"),
    )
)
_JSON_ESCAPE = re.compile(r"\\u0000|(\\\\)")
_NO_EXTENSION = (
    psycopg.errors.FeatureNotSupported,
    psycopg.errors.InsufficientPrivilege,
    psycopg.errors.UndefinedFile,
)
_KEEPALIVES = {"keepalives_idle": "30", "keepalives_interval": "10", "keepalives_count": "3"}


class PostgresTable(MirrorTable):
    placeholder = "%s"
    json_items = "SELECT json_array_elements_text(%s::json)"

    def __init__(self, db: psycopg.Connection[Any], name: str) -> None:
        super().__init__(name)
        self._db = db

    def quote(self, name: str) -> str:
        """Quote a name. A percent sign is written as an escape, since psycopg would take it for a placeholder."""
        if "%" not in name:
            return super().quote(name)
        return "U&" + super().quote(name.replace("\\", r"\005C").replace("%", r"\0025"))

    def run(self, statement: str, *values: object) -> list[Any]:
        cursor = self._db.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else []

    def lock(self, name: str) -> None:
        self.run(
            "SELECT pg_advisory_xact_lock(hashtext(%s), hashtext(concat(current_schema(), %s::text)))",
            MIRRORS_TABLE,
            name,
        )

    def may_create_tables(self) -> bool:
        return bool(self.run("SELECT has_schema_privilege(current_schema(), 'CREATE')")[0][0])

    def create_extension(self, name: str, package: str) -> None:
        try:
            self.run(f"CREATE EXTENSION IF NOT EXISTS {name}")
        except _NO_EXTENSION as error:
            raise InvalidRequest(
                f"the database needs {package} ({_cause(error)}): install it on the server, "
                f"and have a superuser run CREATE EXTENSION {name}"
            ) from None

    def columns_of(self, name: str) -> set[str]:
        found = self.run(
            "SELECT attname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n"
            " ON n.oid = relnamespace WHERE nspname = current_schema() AND relname = %s",
            name,
        )
        return {column for (column,) in found}

    def create(self) -> None:
        if not self.columns_of(MIRRORS_TABLE):
            # IF NOT EXISTS fails where the mirrors of two tables come to it at once.
            self.lock(MIRRORS_TABLE)
            self.run(
                f"CREATE TABLE IF NOT EXISTS {MIRRORS_TABLE} (table_name text PRIMARY KEY,"
                " schema_version integer NOT NULL, cursor bigint NOT NULL, manifest_id text)"
            )
        self.run(
            f"CREATE TABLE {self.quoted} (chunk_id text PRIMARY KEY, source text NOT NULL, source_url text NOT NULL,"
            " section_path text NOT NULL, content_hash text NOT NULL, title text, headings jsonb NOT NULL, anchor text,"
            " text text NOT NULL, record jsonb, cursor bigint NOT NULL, seq bigint NOT NULL,"
            f" search tsvector GENERATED ALWAYS AS ({_SEARCH}) STORED)"
        )
        self.run(f"CREATE INDEX ON {self.quoted} USING gin (search)")

    def clear(self) -> None:
        # TRUNCATE would block readers until the rebuild ends.
        self.run(f"DELETE FROM {self.quoted}")

    def delete(self, chunk_ids: Sequence[str]) -> None:
        self.run(
            f"DELETE FROM {self.quoted} WHERE chunk_id = ANY(%s)",
            list(chunk_ids),
        )

    def insert(self, rows: Sequence[Row]) -> None:
        with self._db.cursor().copy(
            f"COPY {self.quoted} ({', '.join(COLUMNS)}) FROM STDIN"
        ) as copy:
            for row in rows:
                copy.write_row([_without_nul(*field) for field in values_of(row).items()])


@contextmanager
def writing(url: str, name: str) -> Iterator[PostgresTable]:
    """Open a mirror's table inside a transaction that shuts out its other mirrors."""
    with _connected(url) as db:
        # At a stricter level, the snapshot would be from before the wait for the lock.
        db.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        table = PostgresTable(db, name)
        table.run(f"SET LOCAL lock_timeout = '{LOCK_WAIT_S}s'")
        table.lock(name)
        yield table


@contextmanager
def reading(url: str, name: str) -> Iterator[PostgresTable]:
    """Open a mirror's table inside a transaction in which all queries see one cursor."""
    with _connected(url) as db:
        db.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        db.read_only = True
        db.prepare_threshold = None  # the best plan depends on the words
        db.execute("SET LOCAL jit = off")  # compiling takes longer than a search
        yield PostgresTable(db, name)


@contextmanager
def _connected(url: str) -> Iterator[psycopg.Connection[Any]]:
    """Connect, and turn PostgreSQL's errors into the library's own."""
    settings = _settings(url)
    try:
        with psycopg.connect(**settings) as db:
            if db.info.parameter_status("server_encoding") != "UTF8":
                raise InvalidRequest(
                    "the database cannot hold all text: use one that was created with ENCODING 'UTF8'"
                )
            yield db
    except (psycopg.OperationalError, psycopg.InterfaceError, psycopg.InternalError) as error:
        raise StoreUnavailable(f"PostgreSQL cannot be used now: {_cause(error)}") from None
    except psycopg.Error as error:
        raise InvalidRequest(f"PostgreSQL refused the mirror: {_cause(error)}") from None


def _settings(url: str) -> dict[str, Any]:
    """Turn a URL into connection settings, without repeating any of it in an error.

    libpq's errors quote a URL that it cannot read, and parts of a password that it takes for a host or a port.
    """
    try:
        if "@" in url and not re.fullmatch(r"\w+://[^@/]*@[^@]*", url):
            raise ValueError
        given = conninfo_to_dict(url)
        if not re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
            raise ValueError
    except (psycopg.Error, ValueError):
        raise InvalidRequest(
            "the PostgreSQL URL cannot be read: write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and "
            "percent-encode any @, /, % or & within a part; or give the password as PGPASSWORD"
        ) from None
    defaults = {
        "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "10"),
        "fallback_application_name": "deltasync",
    }
    return {**_KEEPALIVES, **defaults, **given, "client_encoding": "UTF8"}


def _cause(error: psycopg.Error) -> str:
    return error.diag.message_primary or str(error).partition("\n")[0]


def _without_nul(column: str, value: object) -> object:
    """Replace U+0000, which neither `text` nor `jsonb` can hold."""
    if not isinstance(value, str):
        return value
    if column in ("headings", "record"):
        return _JSON_ESCAPE.sub(lambda escape: escape[1] or "\ufffd", value)
    return value.replace("\0", "\ufffd")
