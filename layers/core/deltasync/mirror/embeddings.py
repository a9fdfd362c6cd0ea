"""An embedder with a cache. A LangChain store calls its embedder itself, so this is where calls can be saved."""

import json
import struct
from hashlib import sha256
from pathlib import Path

from langchain_core.embeddings import Embeddings

from deltasync.mirror.sqlite import connected, exclusively


class CachedEmbeddings(Embeddings):
    def __init__(self, embedder: Embeddings, model: str, path: Path) -> None:
        self._embedder = embedder
        self._model = model
        self._path = path
        self.embedded = 0  # texts that the embedder has been given
        with connected(path) as db, exclusively(db):
            db.execute(
                "CREATE TABLE IF NOT EXISTS vectors_v1"
                " (model TEXT, content_hash TEXT, vector BLOB NOT NULL, PRIMARY KEY (model, content_hash))"
            )

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        hashes = [sha256(text.encode()).hexdigest() for text in texts]
        cached = self._load(hashes)
        text_by_hash = dict(zip(hashes, texts, strict=True))
        missing = [digest for digest in text_by_hash if digest not in cached]
        if missing:
            vectors = self._embedder.embed_documents([text_by_hash[digest] for digest in missing])
            fresh = dict(zip(missing, map(_pack, vectors), strict=True))
            self._save(fresh)
            self.embedded += len(fresh)
            cached |= fresh
        return [_unpack(cached[digest]) for digest in hashes]

    def embed_query(self, text: str) -> list[float]:
        return self._embedder.embed_query(text)

    def _load(self, hashes: list[str]) -> dict[str, bytes]:
        query = (
            "SELECT content_hash, vector FROM vectors_v1"
            " WHERE model = ? AND content_hash IN (SELECT value FROM json_each(?))"
        )
        with connected(self._path) as db:
            return dict(db.execute(query, (self._model, json.dumps(hashes))))

    def _save(self, vectors: dict[str, bytes]) -> None:
        with connected(self._path) as db, exclusively(db):
            rows = [(self._model, *pair) for pair in vectors.items()]
            db.executemany("INSERT OR IGNORE INTO vectors_v1 VALUES (?, ?, ?)", rows)


def _pack(vector: list[float]) -> bytes:
    return struct.pack(f"<{len(vector)}d", *vector)


def _unpack(data: bytes) -> list[float]:
    return list(struct.unpack(f"<{len(data) // 8}d", data))
