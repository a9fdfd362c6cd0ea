"""Checking sources again as the stream remembers them."""

import shutil
from dataclasses import replace

import pytest
import zstandard

from deltasync import Client
from deltasync.embedded.runner import run_to_end
from deltasync.errors import InvalidRequest
from deltasync.fetch.secrets import EnvSecrets
from deltasync.log.read.source_status import source_statuses
from deltasync.model.request import Request
from deltasync.ops.repair.run import repair
from deltasync.sync import steps
from tests.support.site import page

SECRETS = EnvSecrets({"DELTASYNC_SECRET_K": "s3cr3t", "DELTASYNC_SECRET_K_HOSTS": "127.0.0.1"})


def bare_request(**options):
    return Request.parse({"maxCostUsd": "1000", "requestsPerSecond": 10_000} | options)


def bare(engine, **options):
    return engine.follow(run_to_end(engine.env, bare_request(**options)))


def options_of(engine):
    return {source.name: source.options for source in source_statuses(engine.reader)}


def lose_state(engine):
    engine.store.objects.delete([key for key in engine.objects() if "/state/" in key])


@pytest.fixture
def docs(site):
    return {"name": "docs", "url": site.put("/a", page(A="Old apples.")), "mask": ["Old |New "]}


def test_a_bare_sync_and_a_name_check_sources_as_they_were_set_up(any_engine, site, docs):
    engine = any_engine
    records = {"url": site.put("/r.csv", "id,n\n1,a\n"), "records": {"key": ["id"]}}
    engine.sync(docs)
    engine.sync(records)
    site.put("/a", page(A="New pears."))
    site.put("/r.csv", "id,n\n1,b\n")
    assert engine.sync({"name": "docs"}).texts == ["pears."]
    assert bare(engine).events == {"UPDATED": 1}
    assert options_of(engine) == {"docs": docs, records["url"]: records}


def test_a_quiet_run_writes_no_object_however_its_sources_are_given(engine, site, docs):
    other = site.put("/b", page(B="Beans."))
    engine.sync(docs, other)
    state = engine.reader.head().state
    bare(engine)
    engine.sync(other, {"name": "docs"})
    engine.sync(other, docs)
    assert engine.reader.head().state == state


def test_each_source_keeps_its_chunk_size(engine, site):
    text = page(A=" ".join(f"Sentence {n} is here." for n in range(40)))
    engine.sync(site.put("/small", text), chunkSizeChars=200)
    engine.sync(site.put("/usual", text))
    state = engine.reader.head().state
    assert bare(engine).rows == []
    assert bare(engine, chunkSizeChars=500).rows == []
    assert engine.reader.head().state == state


def test_a_shared_page_stays_with_the_source_that_came_first(engine, docs):
    engine.sync(docs | {"name": "z"}, {"name": "a", "url": docs["url"]})
    assert bare(engine).rows == []


def test_options_move_only_with_a_commit(engine, site, docs):
    engine.sync(docs)
    site.put("/a", page(A="New pears."))
    changed = docs | {"mask": ["pears"]}
    engine.sync(changed, dryRun=True)
    assert engine.sync(changed, maxCostUsd="0.01").result.outcome == "budget_exceeded"
    assert options_of(engine) == {"docs": docs}
    engine.sync(changed)
    assert options_of(engine) == {"docs": changed}


@pytest.mark.parametrize("op", ["forget", "sync"])
def test_a_run_does_not_undo_what_another_did_after_it_was_accepted(engine, docs, op):
    engine.sync(docs)
    run_id = steps.submit(engine.env, bare_request()).run_id
    engine.sync(docs | {"mask": ["apples"]}, op=op)
    before = options_of(engine)
    assert steps.begin(engine.env, run_id)
    result = steps.commit(engine.env, run_id, steps.plan(engine.env, run_id).plan)
    assert [hold.reason for hold in result.held] == ["outdated"]
    assert options_of(engine) == before


def test_an_idempotency_key_stands_for_what_was_asked(engine, site, docs):
    engine.sync(docs)
    first = bare(engine, idempotencyKey="k").result
    engine.sync(site.put("/b", page(B="Beans.")))
    assert bare(engine, idempotencyKey="k").result.run_id == first.run_id


def test_only_secret_references_are_remembered(engine, site, docs):
    engine.env = replace(engine.env, secrets=SECRETS)
    referring = docs | {"headers": {"Authorization": "Bearer ${secret:K}"}}
    literal = {"name": "literal", "url": site.put("/b", page(B="Beans."))}
    engine.sync(referring, literal)
    engine.sync(literal | {"headers": {"X-Api-Key": "s3cr3t"}})
    assert options_of(engine) == {"docs": referring, "literal": None}
    for key in engine.objects():
        stored = zstandard.ZstdDecompressor().decompressobj()
        assert b"s3cr3t" not in stored.decompress(engine.store.objects.get(key))

    site.put("/a", page(A="New pears."))
    synced = bare(engine)
    assert synced.texts == ["pears."] and synced.holds == ["not_remembered"]
    with pytest.raises(InvalidRequest, match=r"literal: .* \$\{secret:NAME\}"):
        engine.sync({"name": "literal"})


def test_what_cannot_be_recalled_is_refused(engine, docs):
    with pytest.raises(InvalidRequest, match="remembers no `sources`"):
        bare(engine)
    engine.sync(docs)
    with pytest.raises(InvalidRequest, match="`sources` is required"):
        engine.sync()
    with pytest.raises(InvalidRequest, match="`url` is required beside other options"):
        engine.sync({"name": "docs", "mask": ["x"]})
    engine.forget("docs")
    with pytest.raises(InvalidRequest, match="no source named 'docs'"):
        engine.sync({"name": "docs"})


def test_a_dead_letter_has_its_source_in_full(engine, site, docs):
    engine.sync(docs, site.put("/b", page(B="Beans.")))
    site.put("/a", status=503)
    bare(engine)
    (letter,) = engine.letters()
    assert letter.request["sources"] == [docs] and "remembered" not in letter.request


def test_options_survive_a_repair(engine, site, docs):
    other = site.put("/b", page(B="Beans."))
    engine.sync(docs | {"mask": ["x"]})
    engine.sync(docs)
    engine.sync(other)
    bare(engine)
    lose_state(engine)
    repair(engine.env, "default")
    assert options_of(engine) == {"docs": docs, other: {"url": other}}
    assert bare(engine).rows == []


def test_a_repair_does_not_bring_back_options_that_may_be_outdated(engine, docs):
    engine.sync(docs)
    engine.sync(docs | {"mask": ["x" * 100] * 100})  # too long for the run's record
    lose_state(engine)
    repair(engine.env, "default")
    with pytest.raises(InvalidRequest, match="docs: its options are not remembered"):
        bare(engine)


def test_a_bare_sync_of_many_sources_leaves_their_options_to_a_repair(engine, site, docs):
    long = [docs | {"name": name, "mask": ["x" * 100] * 50} for name in "ab"]
    engine.sync(long[0])
    engine.sync(long[1])
    site.put("/a", page(A="New pears."))
    bare(engine)
    lose_state(engine)
    repair(engine.env, "default")
    assert list(options_of(engine).values()) == long


@pytest.mark.parametrize("was_trusted", [True, False])
def test_a_repair_keeps_who_may_reach_a_private_host(tmp_path, site, docs, was_trusted):
    with Client(tmp_path, allow_named_hosts=was_trusted) as first:
        first.sync(docs)
    site.put("/a", page(A="New pears."))
    with Client(tmp_path, allow_named_hosts=True) as user:
        user.sync()
        shutil.rmtree(tmp_path / "streams/default/state")
        assert user.repair().rebuilt
        reasons = [failure.reason for failure in user.sync({"name": "docs"}).failures]
    assert reasons == ([] if was_trusted else ["address_refused"])


def test_options_survive_a_backup(tmp_path, site, docs):
    with Client(tmp_path / "store", allow_named_hosts=True) as client:
        client.sync(docs)
        client.backup(tmp_path / "copy")
    site.put("/a", page(A="New pears."))
    with Client(tmp_path / "copy", allow_named_hosts=True) as client:
        client.sync()
        assert [row.text for row in client.snapshot()] == ["pears."]


def test_a_bare_sync_reaches_no_private_host_that_an_untrusted_caller_named(tmp_path, site, docs):
    with Client(tmp_path) as untrusted, Client(tmp_path, allow_named_hosts=True) as user:
        untrusted.sync(docs)
        assert [failure.reason for failure in user.sync().failures] == ["address_refused"]
        assert site.hits == []
        user.sync(docs)
        assert user.sync().failures == []
        untrusted.sync(docs | {"mask": ["x"]})
        assert [failure.reason for failure in user.sync().failures] == ["address_refused"]
