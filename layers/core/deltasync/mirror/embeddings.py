"""An embedder that remembers. A LangChain store calls its embedder itself, so this is where calls can be saved."""

import json
import struct
from hashlib import sha256
from pathlib import Path

from langchain_core.embeddings import Embeddings

from deltasync.mirror.sqlite import connected, exclusively


class RememberedEmbeddings(Embeddings):
    def __init__(self, embedder: Embeddings, model: str, path: Path) -> None:
        self._embedder, self._model, self._path = embedder, model, path
        with connected(path) as db, exclusively(db):
            db.execute(
                "CREATE TABLE IF NOT EXISTS vectors_v1"
                " (model TEXT, content_hash TEXT, vector BLOB NOT NULL, PRIMARY KEY (model, content_hash))"
            )

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        hashes = [sha256(text.encode()).hexdigest() for text in texts]
        known = self._recall(hashes)
        if unseen := {
            digest: text for digest, text in zip(hashes, texts, strict=True) if digest not in known
        }:
            vectors = self._embedder.embed_documents(list(unseen.values()))
            fresh = {
                key: struct.pack(f"<{len(v)}d", *v) for key, v in zip(unseen, vectors, strict=True)
            }
            self._remember(fresh)
            known |= fresh
        return [
            list(struct.unpack(f"<{len(known[digest]) // 8}d", known[digest])) for digest in hashes
        ]

    def embed_query(self, text: str) -> list[float]:
        return self._embedder.embed_query(text)

    def _recall(self, hashes: list[str]) -> dict[str, bytes]:
        query = (
            "SELECT content_hash, vector FROM vectors_v1"
            " WHERE model = ? AND content_hash IN (SELECT value FROM json_each(?))"
        )
        with connected(self._path) as db:
            return dict(db.execute(query, (self._model, json.dumps(hashes))))

    def _remember(self, vectors: dict[str, bytes]) -> None:
        with connected(self._path) as db, exclusively(db):
            rows = [(self._model, *pair) for pair in vectors.items()]
            db.executemany("INSERT OR IGNORE INTO vectors_v1 VALUES (?, ?, ?)", rows)
