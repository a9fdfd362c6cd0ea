"""Mirrors as version 1 made them, which every later release must go on with. Never edit these statements."""

from tests.mirror.places import Postgres, Sqlite, snapshot
from tests.support.site import page

COMMON = """chunk_id text NOT NULL UNIQUE, source text NOT NULL, source_url text NOT NULL, section_path text NOT NULL,
    content_hash text NOT NULL, title text, anchor text, text text NOT NULL, cursor bigint NOT NULL, seq bigint NOT NULL
"""
MARKS = [
    "CREATE TABLE deltasync_mirrors (table_name text PRIMARY KEY, schema_version int, cursor bigint, manifest_id text)",
    "INSERT INTO deltasync_mirrors VALUES ('chunks', 1, 0, NULL)",
]
VERSION_1 = {
    Sqlite: [
        f"CREATE TABLE chunks (id INTEGER PRIMARY KEY, headings text NOT NULL, record text, {COMMON})",
        "CREATE VIRTUAL TABLE chunks_fts USING fts5(title, section_path, text, content=chunks, content_rowid=id)",
    ],
    Postgres: [f"CREATE TABLE chunks (headings jsonb NOT NULL, record jsonb, {COMMON})"],
}


def test_a_mirror_of_version_1_goes_on(place, site, sync, client, cli):
    for statement in MARKS + VERSION_1[type(place)]:
        place.run(statement)
    sync(site.put("/p", page(A="One.")))
    assert (cli("mirror", place.target).status, place.cursor(), place.rows()) == (
        0,
        1,
        snapshot(client),
    )
