"""Each kind of target, as its users would read it."""

import json
import sqlite3
from contextlib import closing

import psycopg
from langchain_core.embeddings import DeterministicFakeEmbedding

from deltasync.mirror.table import COLUMNS, quote


def snapshot(client, at=None):
    return {
        row.chunk_id: {name: getattr(row, name) for name in COLUMNS} for row in client.snapshot(at)
    }


class Place:
    def __init__(self, target):
        self.target = target

    def rows(self, table="chunks"):
        found = self.run(f"SELECT {', '.join(COLUMNS)} FROM {quote(table)}")
        rows = {row[0]: dict(zip(COLUMNS, row, strict=True)) for row in found}
        assert len(rows) == len(found)
        return rows

    def cursor(self):
        return self.run("SELECT cursor FROM deltasync_mirrors")[0][0]


class Sqlite(Place):
    def run(self, statement):
        with closing(sqlite3.connect(self.target)) as db, db:
            return db.execute(statement).fetchall()

    def rows(self, table="chunks"):
        fts = quote(f"{table}_fts")
        self.run(f"INSERT INTO {fts} ({fts}, rank) VALUES ('integrity-check', 1)")
        return {
            key: row | {name: json.loads(row[name] or "null") for name in ("headings", "record")}
            for key, row in super().rows(table).items()
        }


class Postgres(Place):
    def run(self, statement):
        with psycopg.connect(self.target) as db:
            cursor = db.execute(statement)
            return cursor.fetchall() if cursor.description else []


class CountingEmbedder(DeterministicFakeEmbedding):
    """Writes down each text in a file, which outlasts a kill."""

    size: int = 8

    def embed_documents(self, texts):
        with open("embedded.jsonl", "a") as file:  # noqa: PTH123
            file.writelines(json.dumps(text) + "\n" for text in texts)
        return super().embed_documents(texts)

    @staticmethod
    def seen():
        with open("embedded.jsonl") as file:  # noqa: PTH123
            return [json.loads(line) for line in file]


def open_qdrant(embeddings):
    """In this process, over a folder. It takes only UUIDs as ids."""
    from langchain_qdrant import QdrantVectorStore
    from qdrant_client import QdrantClient, models

    qdrant = QdrantClient(path="qdrant")
    if not qdrant.collection_exists("docs"):
        qdrant.create_collection(
            "docs", models.VectorParams(size=8, distance=models.Distance.COSINE)
        )
    return QdrantVectorStore(qdrant, "docs", embeddings, validate_collection_config=False)


def held_by(store):
    points, _ = store.client.scroll("docs", limit=100_000)
    return sorted(
        (point.payload["metadata"]["chunk_id"], point.payload["page_content"]) for point in points
    )


def texts_of(client):
    return sorted((row.chunk_id, row.text) for row in client.snapshot() if row.text)
