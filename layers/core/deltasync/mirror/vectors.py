"""A mirror in any LangChain vector store.

Such a store has no transactions. So the stream is mirrored into a SQLite ledger, and the transaction that saves the
cursor also lists the chunks that the store is owed. A chunk leaves that list only once the store has it right.
"""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, NamedTuple, NoReturn, TypeVar
from uuid import UUID

from deltasync.client.client import Client
from deltasync.clock import Clock
from deltasync.errors import DeltaSyncError, InvalidRequest, StoreUnavailable
from deltasync.mirror import loop, sqlite
from deltasync.mirror.search import link

try:
    from langchain_core.embeddings import Embeddings
    from langchain_core.vectorstores import VectorStore
except ImportError as missing:
    missing.add_note("A vector mirror needs the `langchain` extra: pip install langchain-core")
    raise

from deltasync.mirror.embeddings import CachedEmbeddings

__all__ = ["VectorMirror"]

S = TypeVar("S", bound=VectorStore)
BATCH_CHUNKS = 64
_METADATA = ("chunk_id", "source", "source_url", "section_path", "content_hash", "title", "anchor")
_OUTBOX = (
    "CREATE TABLE owed (chunk_id TEXT PRIMARY KEY, gone INTEGER NOT NULL)",
    "CREATE INDEX owed_in_order ON owed (gone)",
    "CREATE TABLE embedder (model TEXT NOT NULL)",
    "INSERT INTO embedder VALUES ('')",
    "CREATE TRIGGER came AFTER INSERT ON chunks BEGIN REPLACE INTO owed VALUES (new.chunk_id, 0); END",
    "CREATE TRIGGER went AFTER DELETE ON chunks BEGIN REPLACE INTO owed VALUES (old.chunk_id, 1); END",
)


class _PendingChunk(NamedTuple):
    """A chunk that the vector store has yet to add or remove."""

    chunk_id: str
    text: str  # empty for a removal
    metadata: dict[str, str]


class VectorMirror(Generic[S]):
    """Keeps a vector store equal to a stream, and embeds only text that it has not seen.

    `folder` holds the cursor and the vectors, and belongs to one store. `open_store` is given the embedder that the
    store must use. `model` names the embedder, so that the vectors of two models are never mixed.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        embedder: Embeddings,
        open_store: Callable[[Embeddings], S],
        *,
        model: str,
    ) -> None:
        if not model:
            raise InvalidRequest(
                "model: name the embedder's model, with any setting that changes its vectors"
            )
        home = Path(folder).expanduser().absolute()
        home.mkdir(parents=True, exist_ok=True)
        self._path = home / "chunks.db"
        self._model = model
        self._embeddings = CachedEmbeddings(embedder, model, home / "vectors.db")
        self.store = open_store(self._embeddings)
        if self.store.embeddings is embedder:
            raise InvalidRequest(
                "open_store: give the store the embedder that this function is called with"
            )

    def update(self, client: Client, *, rebuild: bool = False) -> int:
        """Bring the store to the stream's head, and return that cursor. `rebuild` writes every chunk again."""
        progress = loop.catch_up(
            client, lambda: self._ledger(switch_model=rebuild), rebuild=rebuild
        )
        while self._deliver_batch():
            pass
        return progress.cursor

    def follow(self, client: Client, *, poll_s: float = 5.0) -> NoReturn:
        """Update for ever. Failures of the stream's store, the vector store and the embedder are logged and retried."""
        warn = logging.getLogger("deltasync.mirror").warning
        loop.follow(
            lambda _: self.update(client), rebuild=False, poll_s=poll_s, warn=warn, clock=Clock()
        )

    @contextmanager
    def _ledger(self, *, switch_model: bool = False) -> Iterator[sqlite.SqliteTable]:
        with sqlite.writing(self._path, "chunks", _LedgerTable) as ledger:
            known = (
                ledger.run("SELECT model FROM embedder")[0][0] if ledger.saved_cursor() else None
            )
            if known not in (None, self._model) and not switch_model:
                raise InvalidRequest(
                    f"the store holds vectors of the model {known!r}: update it with rebuild=True"
                )
            yield ledger
            if known != self._model:
                ledger.run("UPDATE embedder SET model = ?", self._model)

    def _deliver_batch(self) -> bool:
        """Write one batch of pending chunks to the vector store. Returns False if there were none."""
        with self._ledger() as ledger:
            pending = _read_pending(ledger)
            try:
                self._write(pending)
            except (DeltaSyncError, NotImplementedError):
                raise
            except Exception as error:  # each store and embedder has errors of its own
                raise StoreUnavailable(
                    f"the vector store or the embedder failed: {error!r}"
                ) from error
            for chunk in pending:
                ledger.run("DELETE FROM owed WHERE chunk_id = ?", chunk.chunk_id)
        return bool(pending)

    def _write(self, pending: list[_PendingChunk]) -> None:
        # Embedders refuse empty text, so a chunk without any is treated as gone.
        live = [chunk for chunk in pending if chunk.text]
        gone = [chunk for chunk in pending if not chunk.text]
        if live:
            texts = [chunk.text for chunk in live]
            ids = [_uuid(chunk.chunk_id) for chunk in live]
            # Embed first, so that a failing embedder takes nothing from the store.
            self._embeddings.embed_documents(texts)
            # After a kill they may be there, and not every store overwrites an id.
            self._delete(ids)
            self.store.add_texts(texts, [chunk.metadata for chunk in live], ids=ids)
        if gone:
            self._delete([_uuid(chunk.chunk_id) for chunk in gone])

    def _delete(self, ids: list[str]) -> None:
        try:
            self.store.delete(ids)
        except ValueError:  # some stores refuse ids that they do not have
            documents = self.store.get_by_ids(ids)
            present = [_uuid(document.metadata["chunk_id"]) for document in documents]
            if present:
                self.store.delete(present)


class _LedgerTable(sqlite.SqliteTable):
    def create(self) -> None:
        super().create()
        for statement in _OUTBOX:
            self.run(statement)


def _uuid(chunk_id: str) -> str:
    """Turn a chunk id into a UUID, since some stores take no other kind of id."""
    return str(UUID(chunk_id[:32], version=5))


def _read_pending(ledger: sqlite.SqliteTable) -> list[_PendingChunk]:
    # Arrivals go before removals, so that a search never finds a changed section missing.
    rows = ledger.run(
        f"SELECT chunk_id, text, {', '.join(_METADATA)} FROM owed"
        " LEFT JOIN chunks USING (chunk_id) ORDER BY gone LIMIT ?",
        BATCH_CHUNKS,
    )
    return [
        _PendingChunk(chunk_id, text or "", _metadata(values)) for chunk_id, text, *values in rows
    ]


def _metadata(values: list[str | None]) -> dict[str, str]:
    """Build a chunk's metadata. It is flat and all strings, which every store can hold."""
    fields = {
        name: (value or "").replace("\0", "\ufffd")
        for name, value in zip(_METADATA, values, strict=True)
    }
    return fields | {"url": link(fields["source_url"], fields["anchor"])}
