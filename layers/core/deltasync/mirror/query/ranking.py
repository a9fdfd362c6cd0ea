"""How chunks are ranked in any database, and how two rankings become one."""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from deltasync.mirror.embed.models import Vector
from deltasync.mirror.embed.vector_table import VectorTable
from deltasync.mirror.query.terms import has_unspaced_script, without_stop_words
from deltasync.mirror.table import MirrorTable

COMMON_TERM_CHUNKS = 2000
_FUSED_DEPTH = 50  # how far down each ranking a chunk may be and still add to its score
_FUSION_CONSTANT = 60  # the usual one for reciprocal rank fusion
_VECTORS_PER_CHUNK = 8  # how many are looked at first: some are of old text or of other sources


class RankedChunk(NamedTuple):
    chunk_id: str
    score: float
    snippet: str | None = None


class Ranker(ABC):
    """Ranks the chunks of some sources, or of all, inside one transaction."""

    position_function: ClassVar[str]  # finds a string in another

    def __init__(self, table: MirrorTable, vectors: VectorTable, sources: list[str]) -> None:
        self.table = table
        self.vectors = vectors
        # A condition on the chunk `c`, and the values that it takes.
        self.of_sources = f"c.source IN ({table.json_items})" if sources else "1 = 1"
        self.source_values = [json.dumps(sources)] if sources else []

    @abstractmethod
    def count_with(self, term: str) -> int:
        """Count the sources' chunks that have a term, up to COMMON_TERM_CHUNKS."""

    @abstractmethod
    def with_words(
        self,
        terms: list[str],
        limit: int,
        *,
        need_all: bool = False,
        need_one_of: Sequence[str] = (),
    ) -> list[RankedChunk]:
        """Search the index of words. All the terms count towards a chunk's rank, whichever it needs."""

    @abstractmethod
    def nearest_hashes(self, query: Vector, limit: int) -> list[str]:
        """Return the hashes of the nearest vectors, whether or not a wanted chunk has them."""

    @abstractmethod
    def nearest_wanted_hashes(self, query: Vector, limit: int) -> list[str]:
        """Return the distinct nearest hashes among those of the sources' chunks. This is slower."""

    def by_words(self, terms: list[str], limit: int) -> list[RankedChunk]:
        """Find the best chunks with all the terms; if there are none, the best with any of them."""
        found = self._and_containing(self.with_words(terms, limit, need_all=True), terms, limit)
        return found or self.with_words(terms, limit)

    def by_words_and_vectors(
        self, terms: list[str], query: Vector, limit: int
    ) -> list[RankedChunk]:
        depth = max(limit, _FUSED_DEPTH)
        with_any = self._with_telling_words(without_stop_words(terms), depth)
        by_words = self._and_containing(with_any, terms, depth)
        return _fuse(by_words, self._by_vectors(query, depth))[:limit]

    def _with_telling_words(self, terms: list[str], limit: int) -> list[RankedChunk]:
        """Rank the chunks with any rare term, or else with all the common ones.

        To rank every chunk that has one common word would take most of a search's time.
        """
        counts = {term: self.count_with(term) for term in terms}
        rare = [term for term in terms if 0 < counts[term] < COMMON_TERM_CHUNKS]
        common = [term for term in terms if counts[term] >= COMMON_TERM_CHUNKS]
        if not common:
            return self.with_words(terms, limit)
        if rare:
            return self.with_words(terms, limit, need_one_of=rare)
        return self.with_words(common, limit, need_all=True) or self.with_words(common, limit)

    def _by_vectors(self, query: Vector, limit: int) -> list[RankedChunk]:
        found = self._chunks_of(self.nearest_hashes(query, limit * _VECTORS_PER_CHUNK))
        if len(found) < limit:
            found = self._chunks_of(self.nearest_wanted_hashes(query, limit))
        return found[:limit]

    def _chunks_of(self, text_hashes: list[str]) -> list[RankedChunk]:
        """Return the sources' chunks that have these hashes, each at the place of its nearest part."""
        places = {text_hash: place for place, text_hash in enumerate(dict.fromkeys(text_hashes))}
        rows = self.table.run(
            f"SELECT chunk_id, embedding_hash FROM {self.table.quoted} c"
            f" WHERE embedding_hash IN ({self.table.json_items}) AND {self.of_sources}",
            json.dumps(list(places)),
            *self.source_values,
        )
        ranked = sorted((places[text_hash], chunk_id) for chunk_id, text_hash in rows)
        return [RankedChunk(chunk_id, -place) for place, chunk_id in ranked]

    def _and_containing(
        self, found: list[RankedChunk], terms: list[str], limit: int
    ) -> list[RankedChunk]:
        """Add what a scan finds. An index misses words in scripts without spaces, as it takes a run for one word."""
        if len(found) >= limit or not has_unspaced_script(terms):
            return found
        position = self.position_function
        value = self.table.placeholder
        has_term = f"{position}(lower(coalesce(title, '') || ' ' || section_path || ' ' || text), lower({value})) > 0"
        rows = self.table.run(
            f"SELECT chunk_id, text FROM {self.table.quoted} c"
            f" WHERE {' AND '.join([has_term] * len(terms))} AND {self.of_sources} LIMIT {limit}",
            *terms,
            *self.source_values,
        )
        ranked = {match.chunk_id for match in found}
        more = [
            RankedChunk(chunk_id, 0, _around(terms[0], text))
            for chunk_id, text in rows
            if chunk_id not in ranked
        ]
        return (found + more)[:limit]


def _fuse(by_words: Sequence[RankedChunk], by_vectors: Sequence[RankedChunk]) -> list[RankedChunk]:
    """Merge two rankings by reciprocal rank. In a tie, the chunk that has the words comes first."""
    scores: defaultdict[str, float] = defaultdict(float)
    for ranking in (by_words, by_vectors):
        for rank, match in enumerate(ranking, 1):
            scores[match.chunk_id] += 1 / (_FUSION_CONSTANT + rank)
    snippets = {match.chunk_id: match.snippet for match in by_words}
    fused = [
        RankedChunk(chunk_id, score, snippets.get(chunk_id)) for chunk_id, score in scores.items()
    ]
    return sorted(fused, key=lambda match: -match.score)


def _around(term: str, text: str) -> str:
    start = max(0, text.find(term) - 30)
    return text[start : start + 100]
