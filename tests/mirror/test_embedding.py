"""`mirror --embed` and the search that follows, on each database, against an endpoint of the tests' own."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from deltasync import Client, SearchIndex
from deltasync.mirror.embed import update
from deltasync.mirror.query import matrix, ranking
from tests.mirror.places import Postgres, snapshot
from tests.support.site import page

FAQ = "<h1>FAQ</h1><h2>{}. May I bring a dog?</h2><p>Yes.</p><h2>{}. May I bring a car?</h2><p>Yes.</p>"
DOG, CAR = (f"FAQ > May I bring a {what}?\n\nYes." for what in ("dog", "car"))


@pytest.fixture
def mirror(vector_place, endpoint, cli):
    return lambda *words, **options: cli("mirror", vector_place.target, *words, **options)


@pytest.fixture
def faq(site, sync, mirror, endpoint):
    """A mirror of the FAQ, with vectors."""
    sync(site.put("/faq", FAQ.format(1, 2)))
    assert mirror("--embed", "openai:m").out.endswith("Texts: 2 embedded, 0 reused.\n")
    assert {DOG, CAR} <= set(endpoint.take_texts())


@pytest.fixture
def best(vector_place, cli):
    return lambda *words: cli("search", vector_place.target, *words).rows[0]["headings"][-1]


def numbered(count, start=0):
    return page(**{f"H{n}": f"Text w{n}." for n in range(start, start + count)})


def test_a_heading_is_found_by_its_meaning(faq, best, vector_place, cli, endpoint):
    assert (best("automobile"), best("hound")) == ("2. May I bring a car?", "1. May I bring a dog?")
    endpoint.take_texts()
    assert cli("search", vector_place.target, "automobile", "--words-only").rows == []
    assert endpoint.take_texts() == []


def test_only_unseen_text_is_embedded(faq, site, sync, mirror, endpoint, best):
    sync(site.put("/faq", FAQ.format(5, 6)))
    assert mirror().out.endswith("Texts: 0 embedded, 2 reused.\n")
    site.put("/help", FAQ.format(5, 6))
    sync(site.put("/faq", status=301, headers={"Location": "/help"}))
    assert mirror().out.endswith("Texts: 0 embedded, 2 reused.\n")
    assert mirror("--rebuild").out.endswith("Texts: 0 embedded, 2 reused.\n")
    endpoint.take_texts()
    for pet, texts in (("cat", [DOG.replace("dog", "cat")]), ("dog", [])):
        site.put("/help", FAQ.format(5, 6).replace("dog", pet))
        sync(site.url("/faq"))
        assert (mirror().status, endpoint.take_texts()) == (0, texts)
    assert best("hound") == "5. May I bring a dog?"


def test_a_mirror_without_vectors_gains_them_in_place(
    site, sync, client, mirror, vector_place, best
):
    sync(site.put("/faq", FAQ.format(1, 2)))
    mirror()
    done = mirror("--embed", "openai:m", terminal=True)
    assert done.out == "At cursor 1: 0 added, 0 removed. Texts: 2 embedded, 0 reused.\n"
    assert "Embedding" in done.err
    assert (vector_place.rows(), best("automobile")) == (snapshot(client), "2. May I bring a car?")


def test_another_model_needs_a_rebuild(faq, mirror, endpoint, best, vector_place):
    index = SearchIndex(vector_place.target)
    index.search("hound")
    endpoint.take_texts()
    for words in (["openai:other"], ["openai:m", "--embed-window", "64"]):
        refused = mirror("--embed", *words)
        assert (refused.status, "--rebuild" in refused.err, endpoint.take_texts()) == (2, True, [])
    assert mirror("--embed", "openai:typo", "--rebuild").status == 2
    assert mirror("--embed", "openai:m").out.endswith("0 embedded, 0 reused.\n")
    endpoint.dimensions = 100
    assert mirror("--embed", "openai:other", "--rebuild").out.endswith("2 embedded, 0 reused.\n")
    assert index.search("hound")[0].headings[-1] == "1. May I bring a dog?"
    assert {request["model"] for request in endpoint.requests} == {"other"}


def test_a_name_that_now_stands_for_another_model_is_refused(
    faq, mirror, endpoint, vector_place, cli
):
    endpoint.dimensions = 100
    refused = cli("search", vector_place.target, "hound")
    assert (refused.status, "--rebuild" in refused.err) == (2, True)
    assert mirror("--rebuild").out.endswith("2 embedded, 0 reused.\n")


def test_text_past_the_window_is_embedded_in_parts(site, sync, mirror, endpoint, best):
    filler = " ".join(f"Sentence n{n} says little." for n in range(40))
    sync(site.put("/p", page(Long=f"{filler} Bring a car.", Short="A bus.")))
    assert mirror("--embed", "openai:m", "--embed-window", "64").status == 0
    parts = [text for text in endpoint.take_texts() if text.startswith("Long\n\n")]
    assert max(map(len, parts)) <= 64 * 3
    assert "".join(part.removeprefix("Long\n\n") for part in parts) == f"{filler} Bring a car."
    assert best("automobile") == "Long"


def test_a_kill_loses_nothing(site, sync, client, mirror, endpoint, vector_place, cli, caplog):
    sync(site.put("/p", numbered(100)))
    command = [sys.executable, "-m", "deltasync", "mirror", vector_place.target]
    # The sample and the two requests of the first batch are answered.
    endpoint.failures = [None] * 3 + [lambda _: os.kill(process.pid, signal.SIGKILL)]
    process = subprocess.Popen([*command, "--embed", "openai:m"])
    assert process.wait() == -signal.SIGKILL
    assert vector_place.rows() == snapshot(client)
    before = endpoint.take_texts()
    assert cli("search", vector_place.target, "w99").rows[0]["headings"] == ["H99"]
    assert "without a vector" in caplog.text
    endpoint.take_texts()
    assert mirror().out.endswith("Texts: 36 embedded, 0 reused.\n")
    assert set(before).isdisjoint(endpoint.take_texts())


def test_two_mirrors_at_once_embed_each_text_once(
    site, sync, client, vector_place, endpoint, monkeypatch
):
    monkeypatch.setattr(update, "CHUNKS_PER_BATCH", 4)
    sync(site.put("/p", numbered(20)))
    with ThreadPoolExecutor() as pool:
        indexes = [SearchIndex(vector_place.target) for _ in range(2)]
        updates = pool.map(lambda index: index.update(client, embed="openai:m"), indexes)
        assert sum(done.embedded for done in updates) == 20


def test_a_small_source_is_found_behind_a_large_one(site, sync, mirror, vector_place, cli):
    cars = page(**{f"Car {n}": "A car." for n in range(450)})
    sync({"name": "large", "url": site.put("/a", cars)})
    sync({"name": "small", "url": site.put("/b", page(Far="Far from any car.", Off="A bus."))})
    mirror("--embed", "openai:m")
    found = cli("search", vector_place.target, "automobile", "--source", "small").rows
    assert [hit["headings"] for hit in found] == [["Far"], ["Off"]]


def test_an_open_index_notices_a_file_that_was_built_afresh(site, endpoint, tmp_path):
    index = SearchIndex(tmp_path / "docs.db")
    for pet, synonym in (("dog", "hound"), ("car", "automobile")):
        # Only the first text differs, so the two files end with the same vector.
        url = site.put("/p", page(Pets=f"A {pet}.", Last="A bus."))
        with Client(tmp_path / pet, allow_named_hosts=True) as client:
            client.sync(url, requests_per_second=10_000)
            SearchIndex(tmp_path / "new.db").update(client, embed="openai:m")
        (tmp_path / "new.db").replace(tmp_path / "docs.db")
        assert index.search(synonym)[0].text == f"A {pet}."


def test_threads_share_an_index_that_follows_its_mirror(
    site, sync, client, vector_place, endpoint, monkeypatch
):
    monkeypatch.setattr(matrix, "_ROWS_PER_BLOCK", 4)
    index = SearchIndex(vector_place.target)
    for cursor, pet in enumerate(["dog", "car"], 1):
        sync(site.put("/p", numbered(5, start=cursor) + page(Pet=f"A {pet}.", Bus="A bus.")))
        index.update(client, embed="openai:m")
        query = {"dog": "hound", "car": "automobile"}[pet]
        with ThreadPoolExecutor() as pool:
            for hits in pool.map(index.search, [query] * 4):
                assert (hits[0].text, hits[0].cursor, len(hits)) == (f"A {pet}.", cursor, 7)


@pytest.mark.parametrize(("dropped", "embedded"), [("chunks", 0), ("chunks_vectors", 2)])
def test_a_dropped_table_is_made_again(faq, mirror, vector_place, best, dropped, embedded):
    vector_place.run(f"DROP TABLE {dropped}")
    assert f"Texts: {embedded} embedded" in mirror().out
    assert best("automobile") == "2. May I bring a car?"


def test_someone_elses_table_of_vectors_is_left_alone(site, sync, mirror, vector_place):
    sync(site.put("/p", page(A="One.")))
    vector_place.run("CREATE TABLE chunks_vectors AS SELECT 7 AS mine")
    assert mirror("--embed", "openai:m", "--rebuild").status == 2
    assert vector_place.run("SELECT * FROM chunks_vectors") == [(7,)]


def test_any_table_name_and_any_query_will_do(site, sync, mirror, vector_place, cli):
    table = ["--table", "a\"; DROP TABLE x; --'%s?é\\"]
    sync(site.put("/faq", FAQ.format(1, 2)))
    assert mirror("--embed", "openai:m", *table).status == 0
    for query in ("x\0\udcff", "設定", "it's the", "a " * 50_000):
        assert len(cli("search", vector_place.target, query, *table).rows) == 2


@pytest.mark.parametrize("place", ["postgres"], indirect=True)
def test_pgvector_may_be_off_the_search_path_and_may_have_an_index(
    vector_place, site, sync, mirror, best
):
    vector_place.run("CREATE SCHEMA other; CREATE EXTENSION vector SCHEMA other")
    sync(site.put("/faq", FAQ.format(1, 2)))
    assert mirror("--embed", "openai:m").status == 0
    vector_place.run("CREATE INDEX ON chunks_vectors USING hnsw (embedding other.vector_ip_ops)")
    assert best("automobile") == "2. May I bring a car?"


def test_a_database_that_cannot_have_pgvector_says_so(postgres, site, sync, endpoint, cli):
    postgres.run("CREATE ROLE plain; GRANT ALL ON SCHEMA public TO plain")
    plain = Postgres(f"{postgres.target}&options=-crole%3Dplain")
    sync(site.put("/p", page(A="One.")))
    refused = cli("mirror", plain.target, "--embed", "openai:m")
    assert (refused.status, "CREATE EXTENSION vector" in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("query", "expected"),
    [("fee late", ["Both", "Rare"]), ("fee due", ["Due"]), ("fee typo", ["Both", "Common", "Due"])],
)
def test_a_common_word_alone_does_not_bring_a_chunk_in(
    site, sync, mirror, vector_place, monkeypatch, query, expected
):
    monkeypatch.setattr(ranking, "COMMON_TERM_CHUNKS", 3)
    monkeypatch.setattr(ranking.Ranker, "_by_vectors", lambda *_: [])
    texts = {
        "Both": "late fee",
        "Rare": "late due",
        "Common": "a fee",
        "Due": "fee due",
        "X": "due",
    }
    sync(site.put("/p", page(**texts)))
    mirror("--embed", "openai:m")
    hits = SearchIndex(vector_place.target).search(query)
    assert sorted(hit.headings[0] for hit in hits) == expected
