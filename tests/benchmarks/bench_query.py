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


HNSW = "CREATE INDEX ON chunks_vectors USING hnsw (embedding vector_ip_ops)"


def run(bench):
    rows = _real_rows(bench)
    table = Table(
        f"A search of {CHUNKS:,} chunks",
        ["mirror", "vectors", "first, ms", "median, ms", "slowest, ms", "peak MiB"],
    )
    path = str(bench.new_folder() / "docs.db")
    table.rows.append(["SQLite", _fill(path, rows), *_measure(bench, path)])
    if shutil.which("initdb"):
        with postgres.Server() as server:
            table.rows += _in_postgres(bench, server.new_database(), rows)
    yield table


def _in_postgres(bench, url, rows):
    if not postgres.has_pgvector(url):
        return
    vector_count = _fill(url, rows)
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("VACUUM ANALYZE")  # as autovacuum soon would
        yield ["PostgreSQL", vector_count, *_measure(bench, url)]
        db.execute("SET maintenance_work_mem = '512MB'")
        db.execute(HNSW)
        yield ["PostgreSQL with HNSW", vector_count, *_measure(bench, url)]


def _measure(bench, place):
    searched = bench.ours("search_each.py", place, str(bench.rounds), *QUERIES)
    first_s, times_s = searched.json
    figures_s = [first_s, statistics.median(times_s), max(times_s)]
    return [*(round(seconds * 1000) for seconds in figures_s), round(searched.peak_mib)]


def _fill(place, rows):
    """Make the mirror, and return how many vectors it has."""
    models = LoadedModel()
    saved = models.sample(ModelChoice(DEFAULT_MODEL, None))
    model = models.matching(saved)
    parts = [split_to_fit(heading_trail(row.title, row.headings), row.text, model) for row in rows]
    counts = list(islice(cycle(map(len, parts)), CHUNKS))
    random = numpy.random.default_rng(1)
    database = database_at(place, "chunks")
    with database.writing() as table:
        table.create()
        for copy in range(math.ceil(CHUNKS / len(rows))):
            table.insert(_copy_of(rows, copy))
        table.save(SavedCursor(1, None))
        vectors = database.vectors(table)
        vectors.replace_model(saved)
        table.run("UPDATE chunks SET embedding_hash = chunk_id")
        for number, count in enumerate(counts):
            made_up = unit_vectors(random.normal(size=(count, len(saved.sample))))
            vectors.insert(content_hash(str(number)), made_up)
    return sum(counts)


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
