"""A mirror in any LangChain vector store.

Such a store has no transactions. So the stream is mirrored into a SQLite ledger, and the transaction that saves the
cursor also lists the chunks that the store is owed. A chunk leaves that list only once the store has it right.
"""

import json
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, NoReturn, TypeVar
from uuid import UUID

from deltasync.client.client import Client
from deltasync.clock import Clock
from deltasync.errors import DeltaSyncError, InvalidRequest, StoreUnavailable
from deltasync.mirror import loop, sqlite
from deltasync.mirror.embedding_text import embedding_text
from deltasync.mirror.search import link

try:
    from langchain_core.embeddings import Embeddings
    from langchain_core.vectorstores import VectorStore
except ImportError as missing:
    missing.add_note("A vector mirror needs the `langchain` extra: pip install langchain-core")
    raise

from deltasync.mirror.embeddings import CachedEmbeddings

__all__ = ["VectorMirror", "VectorUpdate"]

S = TypeVar("S", bound=VectorStore)
BATCH_CHUNKS = 64
_METADATA = ("chunk_id", "source", "source_url", "section_path", "content_hash", "title", "anchor")
_WITH_HEADINGS = "with headings=True"
_NOT_DELETED = "the vector store did not delete the chunks that it was told to"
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


@dataclass
class VectorUpdate:
    """What one update did to the store, in chunks. After an error, it has the batches that were completed."""

    cursor: int | None = None  # None unless the update ended
    added: int = 0
    removed: int = 0
    embedded: int = 0  # of those added
    reused: int = 0  # the others, whose vector was in the cache


class VectorMirror(Generic[S]):
    """Keeps a vector store equal to a stream, and embeds only text that it has not seen.

    `folder` holds the cursor and the vectors, and belongs to one store. `open_store` is given the embedder that the
    store must use. `model` names the embedder, so that the vectors of two models are never mixed. With
    `headings`, each document starts with its page's title and its trail of headings, which are so embedded too.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        embedder: Embeddings,
        open_store: Callable[[Embeddings], S],
        *,
        model: str,
        headings: bool = False,
    ) -> None:
        if not model:
            raise InvalidRequest(
                "model: name the embedder's model, with any setting that changes its vectors"
            )
        home = Path(folder).expanduser().absolute()
        home.mkdir(parents=True, exist_ok=True)
        self._path = home / "chunks.db"
        self._model = model
        self._headings = headings
        self.last_update = VectorUpdate()
        self._embeddings = CachedEmbeddings(embedder, model, home / "vectors.db")
        self.store = open_store(self._embeddings)
        if self.store.embeddings is embedder:
            raise InvalidRequest(
                "open_store: give the store the embedder that this function is called with"
            )

    def update(self, client: Client, *, rebuild: bool = False) -> int:
        """Bring the store to the stream's head, and return that cursor. `rebuild` writes every chunk again.

        Afterwards, `last_update` says what it did.
        """
        report = self.last_update = VectorUpdate()
        progress = loop.catch_up(
            client, lambda: self._ledger(switch_model=rebuild), rebuild=rebuild
        )
        while self._deliver_batch(report):
            pass
        report.cursor = progress.cursor
        return progress.cursor

    def follow(
        self,
        client: Client,
        *,
        poll_s: float = 5.0,
        on_update: Callable[[VectorUpdate], object] | None = None,
    ) -> NoReturn:
        """Update for ever. Failures of the stream's store, the vector store and the embedder are logged and retried.

        `on_update` gets the report of each update that changed the store.
        """

        def update(_rebuild: bool) -> None:
            self.update(client)
            report = self.last_update
            if on_update and (report.added or report.removed):
                on_update(report)

        warn = logging.getLogger("deltasync.mirror").warning
        loop.follow(update, rebuild=False, poll_s=poll_s, warn=warn, clock=Clock())

    @contextmanager
    def _ledger(self, *, switch_model: bool = False) -> Iterator[sqlite.SqliteTable]:
        # A vector of bare text is no more to be mixed with one that has headings than with another model's.
        wanted = f"{self._model} {_WITH_HEADINGS}" if self._headings else self._model
        with sqlite.writing(self._path, "chunks", _LedgerTable) as ledger:
            known = (
                ledger.run("SELECT model FROM embedder")[0][0] if ledger.saved_cursor() else None
            )
            if known not in (None, wanted) and not switch_model:
                raise InvalidRequest(
                    f"the store holds vectors of the model {known!r}, not {wanted!r}: update it with rebuild=True"
                )
            yield ledger
            if known != wanted:
                ledger.run("UPDATE embedder SET model = ?", wanted)

    def _deliver_batch(self, report: VectorUpdate) -> bool:
        """Write one batch of pending chunks to the vector store. Returns False if there were none."""
        with self._ledger() as ledger:
            pending = _read_pending(ledger, self._headings)
            # Embedders refuse empty text, so a chunk without any is treated as gone.
            live = [chunk for chunk in pending if chunk.text]
            gone = [chunk for chunk in pending if not chunk.text]
            embedded_before = self._embeddings.embedded
            try:
                if live:
                    self._replace(live)
                if gone:
                    self._delete(gone)
            except (DeltaSyncError, NotImplementedError):
                raise
            except Exception as error:  # each store and embedder has errors of its own
                raise StoreUnavailable(
                    f"the vector store or the embedder failed: {error!r}"
                ) from error
            for chunk in pending:
                ledger.run("DELETE FROM owed WHERE chunk_id = ?", chunk.chunk_id)
        report.added += len(live)
        report.removed += len(gone)
        report.embedded += self._embeddings.embedded - embedded_before
        report.reused = report.added - report.embedded
        return bool(pending)

    def _replace(self, chunks: list[_PendingChunk]) -> None:
        # Embed first, so that a failing embedder takes nothing from the store.
        self._embeddings.embed_documents([chunk.text for chunk in chunks])
        try:
            # After a kill they may be there, and not every store overwrites an id.
            self._delete(chunks)
        except NotImplementedError:
            raise
        except Exception:
            # Some stores make their index at the first write, and until then fail a delete, each in its own way.
            self._add(chunks[:1])
            self._delete(chunks)
        self._add(chunks)

    def _add(self, chunks: list[_PendingChunk]) -> None:
        self.store.add_texts(
            [chunk.text for chunk in chunks],
            [chunk.metadata for chunk in chunks],
            ids=[_uuid(chunk.chunk_id) for chunk in chunks],
        )

    def _delete(self, chunks: list[_PendingChunk]) -> None:
        """Make sure that the store lacks these chunks. Its `delete` returns None or True for a success."""
        ids = [_uuid(chunk.chunk_id) for chunk in chunks]
        with suppress(ValueError):
            if self.store.delete(ids) is not False:
                return
        # Some stores raise ValueError, or return False, only because they lack some of the ids.
        try:
            documents = self.store.get_by_ids(ids)
        except NotImplementedError:
            raise StoreUnavailable(_NOT_DELETED) from None
        present = [_uuid(document.metadata["chunk_id"]) for document in documents]
        if present and self.store.delete(present) is False:
            raise StoreUnavailable(_NOT_DELETED)


class _LedgerTable(sqlite.SqliteTable):
    def create(self) -> None:
        super().create()
        for statement in _OUTBOX:
            self.run(statement)


def _uuid(chunk_id: str) -> str:
    """Turn a chunk id into a UUID, since some stores take no other kind of id."""
    return str(UUID(chunk_id[:32], version=5))


def _read_pending(ledger: sqlite.SqliteTable, with_headings: bool) -> list[_PendingChunk]:
    # Arrivals go before removals, so that a search never finds a changed section missing.
    rows = ledger.run(
        f"SELECT chunk_id, text, headings, {', '.join(_METADATA)} FROM owed"
        " LEFT JOIN chunks USING (chunk_id) ORDER BY gone LIMIT ?",
        BATCH_CHUNKS,
    )
    pending = []
    for chunk_id, text, headings, *values in rows:
        metadata = _metadata(values)
        has_context = text and with_headings
        document = (
            embedding_text(metadata["title"], json.loads(headings), text) if has_context else text
        )
        pending.append(_PendingChunk(chunk_id, document or "", metadata))
    return pending


def _metadata(values: list[str | None]) -> dict[str, str]:
    """Build a chunk's metadata. It is flat and all strings, which every store can hold."""
    fields = {
        name: (value or "").replace("\0", "\ufffd")
        for name, value in zip(_METADATA, values, strict=True)
    }
    return fields | {"url": link(fields["source_url"], fields["anchor"])}
