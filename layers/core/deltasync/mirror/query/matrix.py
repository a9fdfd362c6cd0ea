"""The vectors of a SQLite mirror in memory, since SQLite cannot compare them without an extension."""

import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deltasync.errors import StoreDamaged
from deltasync.mirror.embed.models import Vector
from deltasync.mirror.embed.vector_table import VectorTable

_ROWS_PER_BLOCK = 4096


class _VectorBlock(NamedTuple):
    hashes: list[str]
    matrix: NDArray[np.float32]


class VectorMatrix:
    """Reads each vector once: a mirror only appends them, until it is rebuilt. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blocks: list[_VectorBlock] = []
        self._last_row: tuple[int, str, bytes] | None = None

    def nearest_first(self, vectors: VectorTable, query: Vector) -> Iterator[str]:
        """Yield the hash of every vector, from the nearest to the farthest."""
        with self._lock:
            self._catch_up(vectors, len(query))
            blocks = list(self._blocks)
        if not blocks:
            return
        direction = np.array(query, dtype=np.float32)
        # `@` would be no faster, and leaves threads spinning that slow the rest of the search.
        cosines = np.concatenate([np.einsum("ij,j", block.matrix, direction) for block in blocks])
        for place in np.argsort(-cosines):
            block, row = divmod(int(place), _ROWS_PER_BLOCK)
            yield blocks[block].hashes[row]

    def _catch_up(self, vectors: VectorTable, dimensions: int) -> None:
        select = f"SELECT id, embedding_hash, embedding FROM {vectors.quoted}"
        last = self._last_row
        is_replaced = last and vectors.table.run(f"{select} WHERE id = ?", last[0]) != [last]
        if is_replaced:
            self._blocks = []
            self._last_row = None
        while True:
            last_id = self._last_row[0] if self._last_row else 0
            is_last_block_open = self._blocks and len(self._blocks[-1].hashes) < _ROWS_PER_BLOCK
            room = _ROWS_PER_BLOCK - (len(self._blocks[-1].hashes) if is_last_block_open else 0)
            rows = vectors.table.run(f"{select} WHERE id > ? ORDER BY id LIMIT ?", last_id, room)
            if not rows:
                return
            block = _block_of(rows, dimensions)
            if is_last_block_open:
                before = self._blocks.pop()
                block = _VectorBlock(
                    before.hashes + block.hashes, np.concatenate([before.matrix, block.matrix])
                )
            self._blocks.append(block)
            self._last_row = rows[-1]


def _block_of(rows: list[tuple[int, str, bytes]], dimensions: int) -> _VectorBlock:
    packed = b"".join(embedding for _, _, embedding in rows)
    if len(packed) != len(rows) * dimensions * 4:
        raise StoreDamaged("the mirror's vectors are damaged: drop their table, and mirror again")
    matrix = np.frombuffer(packed, dtype="<f4").reshape(len(rows), dimensions)
    return _VectorBlock([text_hash for _, text_hash, _ in rows], matrix)
