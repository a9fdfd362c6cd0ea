"""How long a search of 100,000 chunks takes, by words and vectors together, and in how much memory.

The chunks are those of html-postgres, repeated. Their vectors are random, one for each part that the default model
would embed. Queries go through the real model.
"""

import math
import os
import shutil
import statistics
from itertools import cycle, islice

import numpy
import psycopg

from deltasync import Client
from deltasync.identity.ids import content_hash
from deltasync.mirror.embed.loaded_model import LoadedModel
from deltasync.mirror.embed.models import DEFAULT_MODEL, ModelChoice
from deltasync.mirror.embed.unit_vectors import unit_vectors
from deltasync.mirror.embed.windows import split_to_fit
from deltasync.mirror.embedding_text import heading_trail
from deltasync.mirror.table import SavedCursor
from deltasync.mirror.targets import database_at
from tests.benchmarks.bench import Table, pages_of
from tests.benchmarks.server import Server
from tests.mirror import server as postgres

CHUNKS = int(os.environ.get("BENCH_CHUNKS", 100_000))
QUERIES = [
    "how do I roll back",
    "why is my query slow",
    "create an index without locking the table",
    "what happens when the disk is full",
    "restore a database to a point in time",
    "max_wal_size",
    '"foreign key" on delete',
    "change a user's password",
    "which data type should I use for money",
    "function returns table",
]


def run(bench):
    models = LoadedModel()
    saved = models.sample(ModelChoice(DEFAULT_MODEL, None))
    model = models.matching(saved)
    rows = _real_rows(bench)
    parts = [
        len(split_to_fit(heading_trail(row.title, row.headings), row.text, model)) for row in rows
    ]
    random = numpy.random.default_rng(1)
    table = Table(
        f"A search of {CHUNKS:,} chunks",
        ["mirror", "vectors", "first, ms", "median, ms", "slowest, ms", "peak MiB"],
    )
    for name, place in _places(bench):
        database = database_at(place, "chunks")
        with database.writing() as chunks:
            chunks.create()
            for copy in range(math.ceil(CHUNKS / len(rows))):
                chunks.insert(_copy_of(rows, copy))
            chunks.save(SavedCursor(1, None))
            vectors = database.vectors(chunks)
            vectors.replace_model(saved)
            chunks.run(f"UPDATE {chunks.quoted} SET embedding_hash = chunk_id")
            for number, count in enumerate(islice(cycle(parts), CHUNKS)):
                made_up = unit_vectors(random.normal(size=(count, len(saved.sample))))
                vectors.insert(content_hash(str(number)), made_up)
            [(vector_count,)] = chunks.run(f"SELECT count(*) FROM {vectors.quoted}")
        if name == "PostgreSQL":
            _vacuum(place)
        searched = bench.ours("search_each.py", place, str(bench.rounds), *QUERIES)
        first_s, times_s = searched.json
        figures = [first_s, statistics.median(times_s), max(times_s)]
        table.rows.append(
            [name, vector_count, *(round(s * 1000) for s in figures), round(searched.peak_mib)]
        )
    yield table


def _real_rows(bench):
    folder = bench.data_set("html-postgres") / "v1"
    store = bench.new_folder()
    with Server(folder) as server:
        bench.sync(store, server.urls(pages_of(folder)))
    with Client(store) as client:
        return list(client.snapshot())


def _copy_of(rows, copy):
    numbered = zip(range(copy * len(rows), CHUNKS), rows, strict=False)
    return [
        row.model_copy(
            update={"chunk_id": content_hash(str(number)), "source_url": f"{row.source_url}?{copy}"}
        )
        for number, row in numbered
    ]


def _places(bench):
    yield "SQLite", str(bench.new_folder() / "docs.db")
    if not shutil.which("initdb"):
        return
    with postgres.Server() as server:
        url = server.new_database()
        if postgres.has_pgvector(url):
            yield "PostgreSQL", url


def _vacuum(url):
    """Do now what autovacuum would soon."""
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("VACUUM ANALYZE")
