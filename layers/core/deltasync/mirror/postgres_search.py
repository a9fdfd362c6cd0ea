"""Vectors and search in a PostgreSQL mirror, with pgvector."""

import json
import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from deltasync.errors import InvalidRequest
from deltasync.mirror import postgres
from deltasync.mirror.databases import Database
from deltasync.mirror.embed.models import Vector
from deltasync.mirror.embed.vector_table import VectorTable
from deltasync.mirror.query.ranking import COMMON_TERM_CHUNKS, RankedChunk, Ranker
from deltasync.mirror.table import MAX_NAME_BYTES, MIRRORS_TABLE, MirrorTable

_MAX_HNSW_CANDIDATES = 1000  # pgvector's limit
_PHRASE = "phraseto_tsquery('english', %s)"  # it has no syntax, and is empty for a stop word
_SNIPPET = 'StartSel="", StopSel="", MinWords=16, MaxWords=32'
_SNIPPET_CHARS = 4000  # how much of a chunk is looked through


class PostgresDatabase(Database):
    def __init__(self, url: str, table_name: str) -> None:
        self._url = url
        self._table_name = table_name

    def writing(self) -> AbstractContextManager[MirrorTable]:
        return postgres.writing(self._url, self._table_name)

    def reading(self) -> AbstractContextManager[MirrorTable]:
        return postgres.reading(self._url, self._table_name)

    def vectors(self, table: MirrorTable) -> VectorTable:
        return PostgresVectors(table)

    def ranker(self, table: MirrorTable, sources: list[str]) -> Ranker:
        return PostgresRanker(table, sources)


class PostgresVectors(VectorTable):
    id_column = "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY"

    def vector_type(self, dimensions: int) -> str:
        if len(self.name.encode()) > MAX_NAME_BYTES:
            raise InvalidRequest(f"{self.name!r} is too long a name: choose a shorter --table")
        assert isinstance(self.table, postgres.PostgresTable)
        # IF NOT EXISTS fails where the mirrors of two tables come to it at once.
        self.table.lock(MIRRORS_TABLE)
        if not _pgvector_schema(self.table):
            self.table.create_extension("vector", "pgvector")
        return f"{_pgvector_schema(self.table)}.vector({dimensions})"

    def insert(self, text_hash: str, vectors: Sequence[Vector]) -> None:
        for vector in vectors:
            self.table.run(
                f"INSERT INTO {self.quoted} (embedding_hash, embedding) VALUES (%s, %s)",
                text_hash,
                json.dumps(vector),
            )


class PostgresRanker(Ranker):
    position_function = "strpos"

    def __init__(self, table: MirrorTable, sources: list[str]) -> None:
        super().__init__(table, PostgresVectors(table), sources)
        self._counts: dict[str, int] = {}

    def count_with(self, term: str) -> int:
        if term not in self._counts:
            [(self._counts[term],)] = self._run_by_index(
                f"SELECT count(*) FROM (SELECT FROM {self.table.quoted} c"
                f" WHERE search @@ {_PHRASE} AND {self.of_sources} LIMIT {COMMON_TERM_CHUNKS}) found",
                term,
                *self.source_values,
            )
        return self._counts[term]

    def with_words(
        self,
        terms: list[str],
        limit: int,
        *,
        need_all: bool = False,
        need_one_of: Sequence[str] = (),
    ) -> list[RankedChunk]:
        needed = need_one_of or terms
        has_needed = (" && " if need_all else " || ").join([_PHRASE] * len(needed))
        any_term = " || ".join([_PHRASE] * len(terms))
        # ts_rank does not know how rare a word is, so each word's rank is weighted as BM25 would.
        rank = " + ".join([f"%s * ts_rank(search, {_PHRASE}, 1)"] * len(terms))
        weighted = [value for term in terms for value in (self._rarity(term), term)]
        rows = self._run_by_index(
            f"SELECT chunk_id, score, ts_headline('english', left(text, {_SNIPPET_CHARS}), {any_term}, %s)"
            f" FROM (SELECT chunk_id, text, {rank} AS score FROM {self.table.quoted} c"
            f" WHERE search @@ ({has_needed}) AND {self.of_sources} ORDER BY score DESC, chunk_id LIMIT {limit}) best"
            " ORDER BY score DESC, chunk_id",
            *terms,
            _SNIPPET,
            *weighted,
            *needed,
            *self.source_values,
        )
        return [RankedChunk(*row) for row in rows]

    def nearest_hashes(self, query: Vector, limit: int) -> list[str]:
        # An HNSW index, if the user has made one, gives no more rows than this.
        self.table.run(f"SET LOCAL hnsw.ef_search = {min(limit, _MAX_HNSW_CANDIDATES)}")
        rows = self.table.run(
            f"SELECT embedding_hash FROM {self.vectors.quoted} ORDER BY {self._distance()} LIMIT {limit}",
            json.dumps(query),
        )
        return [text_hash for (text_hash,) in rows]

    def nearest_wanted_hashes(self, query: Vector, limit: int) -> list[str]:
        rows = self.table.run(
            f"SELECT embedding_hash FROM {self.vectors.quoted} WHERE embedding_hash IN"
            f" (SELECT c.embedding_hash FROM {self.table.quoted} c WHERE {self.of_sources})"
            f" GROUP BY embedding_hash ORDER BY min({self._distance()}) LIMIT {limit}",
            *self.source_values,
            json.dumps(query),
        )
        return [text_hash for (text_hash,) in rows]

    def _distance(self) -> str:
        return f"embedding OPERATOR({_pgvector_schema(self.table)}.<#>) %s"

    def _rarity(self, term: str) -> float:
        return math.log(1 + COMMON_TERM_CHUNKS / max(self.count_with(term), 1))

    def _run_by_index(self, statement: str, *values: object) -> list[Any]:
        """Run a query of words. The planner would often scan, as it overlooks the cost of reading a tsvector."""
        self.table.run("SET LOCAL enable_seqscan = off")
        rows = self.table.run(statement, *values)
        self.table.run("SET LOCAL enable_seqscan TO DEFAULT")
        return rows


def _pgvector_schema(table: MirrorTable) -> str | None:
    """Return the quoted name of the schema that pgvector is in. It need not be on the search path."""
    found = table.run(
        "SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = 'vector'"
    )
    return table.quote(found[0][0]) if found else None
