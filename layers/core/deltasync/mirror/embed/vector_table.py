"""A mirror's vectors in any database.

Vectors are kept under the hash of the embedded text, and outlast its chunks. A chunk names that hash in the column
`embedding_hash`. A row arrives without one, also from an earlier release, so the rows that lack it are the work to do.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import ClassVar, NamedTuple

from deltasync.errors import InvalidRequest
from deltasync.mirror.embed.models import ModelChoice, Vector
from deltasync.mirror.table import MIRRORS_TABLE, MirrorTable

MODELS_TABLE = f"{MIRRORS_TABLE}_models"


class SavedModel(NamedTuple):
    choice: ModelChoice
    sample: Vector  # of a fixed text, which shows whether the name still stands for the same model


class UnembeddedChunk(NamedTuple):
    chunk_id: str
    title: str | None
    headings: list[str]
    text: str


class VectorTable(ABC):
    """The vectors of one mirror, inside its table's transaction."""

    id_column: ClassVar[str]

    def __init__(self, table: MirrorTable) -> None:
        self.table = table
        self.name = f"{table.name}_vectors"
        self.quoted = table.quote(self.name)

    @abstractmethod
    def vector_type(self, dimensions: int) -> str:
        """Return the type of a column of vectors. Raises if the database cannot have one."""

    @abstractmethod
    def insert(self, text_hash: str, vectors: Sequence[Vector]) -> None: ...

    def saved_model(self) -> SavedModel | None:
        table = self.table
        if not table.columns_of(MODELS_TABLE):
            return None
        found = table.run(
            f"SELECT model, window_tokens, sample FROM {MODELS_TABLE} WHERE table_name = {table.placeholder}",
            table.listed_name(),
        )
        if not found:
            return None
        [(name, window_tokens, sample)] = found
        return SavedModel(ModelChoice(name, window_tokens), json.loads(sample))

    def exists(self) -> bool:
        """Say whether both tables are ready for vectors. A user may have dropped either."""
        return self._has_hash_column() and bool(self.table.columns_of(self.name))

    def replace_model(self, model: SavedModel) -> None:
        """Remember a model, and drop the vectors of the one before."""
        table = self.table
        if self.saved_model():
            table.run(f"DROP TABLE IF EXISTS {self.quoted}")
        elif table.columns_of(self.name):
            raise InvalidRequest(
                f"the table {self.name!r} exists and is not a mirror's: choose another --table"
            )
        self.create(len(model.sample))
        table.run(
            f"CREATE TABLE IF NOT EXISTS {MODELS_TABLE} (table_name text PRIMARY KEY,"
            " model text NOT NULL, window_tokens integer, sample text NOT NULL)"
        )
        table.run(
            f"INSERT INTO {MODELS_TABLE} VALUES ({', '.join([table.placeholder] * 4)})"
            " ON CONFLICT (table_name) DO UPDATE SET model = excluded.model,"
            " window_tokens = excluded.window_tokens, sample = excluded.sample",
            table.listed_name(),
            *model.choice,
            json.dumps(model.sample),
        )

    def create(self, dimensions: int) -> None:
        """Make whichever is missing of the table of vectors and the chunks' column."""
        table = self.table
        vector_type = self.vector_type(dimensions)
        if not self._has_hash_column():
            table.run(f"ALTER TABLE {table.quoted} ADD COLUMN embedding_hash text")
            self._index(table.quoted, "chunks_by_hash")
        if not table.columns_of(self.name):
            self.create_table(vector_type)
            table.run(
                f"UPDATE {table.quoted} SET embedding_hash = NULL WHERE embedding_hash IS NOT NULL"
            )

    def create_table(self, vector_type: str) -> None:
        self.table.run(
            f"CREATE TABLE {self.quoted} (id {self.id_column}, embedding_hash text NOT NULL,"
            f" embedding {vector_type} NOT NULL)"
        )
        self._index(self.quoted, "vectors_by_hash")

    def count_unembedded(self) -> int:
        [(count,)] = self.table.run(
            f"SELECT count(*) FROM {self.table.quoted} WHERE embedding_hash IS NULL"
        )
        return int(count)

    def unembedded(self, limit: int) -> list[UnembeddedChunk]:
        rows = self.table.run(
            f"SELECT chunk_id, title, CAST(headings AS text), text FROM {self.table.quoted}"
            f" WHERE embedding_hash IS NULL ORDER BY embedding_hash LIMIT {limit}"  # by the index
        )
        return [
            UnembeddedChunk(chunk_id, title, json.loads(headings), text)
            for chunk_id, title, headings, text in rows
        ]

    def known(self, text_hashes: Collection[str]) -> set[str]:
        """Return those of the hashes that have vectors."""
        rows = self.table.run(
            f"SELECT embedding_hash FROM {self.quoted} WHERE embedding_hash IN ({self.table.json_items})",
            json.dumps(list(text_hashes)),
        )
        return {text_hash for (text_hash,) in rows}

    def link(self, chunk_id: str, text_hash: str) -> None:
        value = self.table.placeholder
        self.table.run(
            f"UPDATE {self.table.quoted} SET embedding_hash = {value} WHERE chunk_id = {value}",
            text_hash,
            chunk_id,
        )

    def delete_unused(self) -> None:
        self.table.run(
            f"DELETE FROM {self.quoted} AS unused WHERE NOT EXISTS"
            f" (SELECT 1 FROM {self.table.quoted} AS c WHERE c.embedding_hash = unused.embedding_hash)"
        )

    def _has_hash_column(self) -> bool:
        return "embedding_hash" in self.table.columns_of(self.table.name)

    def _index(self, quoted_table: str, purpose: str) -> None:
        name = self.table.private_name(purpose)
        self.table.run(f"DROP INDEX IF EXISTS {name}")  # of a table that its user has renamed
        self.table.run(f"CREATE INDEX {name} ON {quoted_table} (embedding_hash)")
