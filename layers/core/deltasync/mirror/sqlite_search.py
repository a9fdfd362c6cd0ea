"""Vectors and search in a SQLite mirror. No extension is loaded."""

import json
import struct
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from deltasync.errors import NotFound
from deltasync.mirror import sqlite
from deltasync.mirror.databases import Database
from deltasync.mirror.embed.models import Vector
from deltasync.mirror.embed.vector_table import VectorTable
from deltasync.mirror.query.ranking import COMMON_TERM_CHUNKS, RankedChunk, Ranker
from deltasync.mirror.table import MirrorTable, quote

if TYPE_CHECKING:
    from deltasync.mirror.query.matrix import VectorMatrix


class SqliteDatabase(Database):
    def __init__(self, path: Path, table_name: str) -> None:
        self._path = path
        self._table_name = table_name

    def writing(self) -> AbstractContextManager[MirrorTable]:
        return sqlite.writing(self._path, self._table_name)

    @contextmanager
    def reading(self) -> Iterator[MirrorTable]:
        if not self._path.exists():
            raise NotFound(f"there is no {self._path}: make it with `deltasync mirror`")
        with sqlite.connected(self._path) as db:
            db.execute("BEGIN")
            yield sqlite.SqliteTable(db, self._table_name)

    def vectors(self, table: MirrorTable) -> VectorTable:
        return SqliteVectors(table)

    def ranker(self, table: MirrorTable, sources: list[str]) -> Ranker:
        return SqliteRanker(self, table, sources)

    @cached_property
    def matrix(self) -> "VectorMatrix":
        from deltasync.mirror.query.matrix import VectorMatrix  # loads numpy

        return VectorMatrix()


class SqliteVectors(VectorTable):
    # An id is never used twice, so a reader that holds the vectors up to one need only read those after it.
    id_column = "INTEGER PRIMARY KEY AUTOINCREMENT"

    def vector_type(self, dimensions: int) -> str:
        return "BLOB"

    def create_table(self, vector_type: str) -> None:
        super().create_table(vector_type)
        # Ids start at a random place, or a reader could take a new table for the one that it holds.
        self.table.run("INSERT INTO sqlite_sequence VALUES (?, abs(random() >> 16))", self.name)

    def insert(self, text_hash: str, vectors: Sequence[Vector]) -> None:
        for vector in vectors:
            self.table.run(
                f"INSERT INTO {self.quoted} (embedding_hash, embedding) VALUES (?, ?)",
                text_hash,
                struct.pack(f"<{len(vector)}f", *vector),
            )


class SqliteRanker(Ranker):
    position_function = "instr"

    def __init__(self, database: SqliteDatabase, table: MirrorTable, sources: list[str]) -> None:
        super().__init__(table, SqliteVectors(table), sources)
        self._database = database
        self._fts = quote(f"{table.name}_fts")
        self._joined = f"{self._fts} f CROSS JOIN {table.quoted} c ON c.id = f.rowid"

    def count_with(self, term: str) -> int:
        [(count,)] = self.table.run(
            f"SELECT count(*) FROM (SELECT 1 FROM {self._joined}"
            f" WHERE f.{self._fts} MATCH ? AND {self.of_sources} LIMIT {COMMON_TERM_CHUNKS})",
            _expression([term]),
            *self.source_values,
        )
        return int(count)

    def with_words(
        self,
        terms: list[str],
        limit: int,
        *,
        need_all: bool = False,
        need_one_of: Sequence[str] = (),
    ) -> list[RankedChunk]:
        fts = self._fts
        expression = _expression(terms, " AND " if need_all else " OR ")
        conditions = [f"f.{fts} MATCH ?"]
        values = [expression]
        if need_one_of:
            # The plus keeps FTS5 from starting the search again for each id.
            conditions.append(f"+f.rowid IN (SELECT rowid FROM {fts} g WHERE g.{fts} MATCH ?)")
            values.append(_expression(need_one_of))
        chunks = self._joined if self.source_values else f"{fts} f"
        scores = dict(
            self.table.run(
                f"SELECT f.rowid, -bm25(f.{fts}, 2, 4, 1) AS score FROM {chunks}"
                f" WHERE {' AND '.join(conditions)} AND {self.of_sources} ORDER BY score DESC, 1 LIMIT {limit}",
                *values,
                *self.source_values,
            )
        )
        rows = self.table.run(
            f"SELECT c.id, c.chunk_id, snippet(f.{fts}, 2, '', '', '…', 32) FROM {self._joined}"
            f" WHERE f.{fts} MATCH ? AND +f.rowid IN ({self.table.json_items})",
            expression,
            json.dumps(list(scores)),
        )
        found = [
            RankedChunk(chunk_id, scores[row_id], snippet) for row_id, chunk_id, snippet in rows
        ]
        return sorted(found, key=lambda chunk: -chunk.score)

    def nearest_hashes(self, query: Vector, limit: int) -> list[str]:
        return list(islice(self._database.matrix.nearest_first(self.vectors, query), limit))

    def nearest_wanted_hashes(self, query: Vector, limit: int) -> list[str]:
        rows = self.table.run(
            f"SELECT embedding_hash FROM {self.table.quoted} c WHERE {self.of_sources}",
            *self.source_values,
        )
        wanted = {text_hash for (text_hash,) in rows}
        found: list[str] = []
        for text_hash in self._database.matrix.nearest_first(self.vectors, query):
            if text_hash in wanted:
                wanted.remove(text_hash)
                found.append(text_hash)
            if len(found) == limit or not wanted:
                break
        return found


def _expression(terms: Sequence[str], operator: str = " OR ") -> str:
    """Quote each term, so that nothing that is typed is taken for FTS5's syntax."""
    return operator.join(map(quote, terms))
