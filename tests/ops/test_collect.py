import pytest

from deltasync.embedded.runner import run_to_end
from deltasync.log.read.reader import Reader
from deltasync.model.dead_letters import Crash
from deltasync.model.request import Request
from deltasync.ops.collect import collect
from deltasync.storage.ports import Write
from deltasync.sync import steps
from tests.support.site import page


def gc(engine, **options):
    return collect(engine.store, engine.stream, **options)


def owners(engine, kind):
    return {key.split("/")[3] for key in engine.objects() if key.split("/")[2] == kind}


def edit(site, n):
    return site.put("/p", page(A=f"Edition {n}.", B="Steady."))


def test_history_stays_whole_and_the_rest_goes(any_engine, site):
    engine, history = any_engine, []
    for n in range(4):
        engine.follow(steps.commit(*engine.prepare(edit(site, n))))
        history.append(list(engine.live.values()))
    before, dry = engine.objects(), gc(engine, dry_run=True)
    assert engine.objects() == before
    assert (
        gc(engine) == dry
        and dry.size_bytes == sum(before.values()) - sum(engine.objects().values()) > 0
    )
    assert (owners(engine, "stage"), gc(engine).objects) == (set(), 0)
    assert [list(engine.reader.snapshot(at)) for at in range(1, 5)] == history
    assert engine.sync(edit(site, 9)).events == {"UPDATED": 1}


def test_invariant_6_a_silent_run_keeps_its_objects_until_it_has_a_receipt(
    engine, site, monkeypatch
):
    engine.sync(edit(site, 0))
    prepared = engine.prepare(edit(site, 1))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "deltasync.sync.commit.commit_transaction",
            lambda *_: (_ for _ in ()).throw(KeyboardInterrupt),
        )
        steps.commit(*prepared)
    engine.clock.skipped_s = 10**6
    assert gc(engine).objects == 0 and prepared[1] in owners(engine, "log")
    engine.sync(edit(site, 2))
    gc(engine)
    assert not any(prepared[1] in key for key in engine.objects())
    assert engine.follow(steps.commit(*prepared)).result.outcome == "failed"


def test_a_run_that_commits_during_a_collection_keeps_its_state(engine, site, monkeypatch):
    engine.sync(edit(site, 0))
    prepared, from_state = engine.prepare(edit(site, 1)), Reader.from_state

    def commit_just_after(reader, read):
        found = from_state(reader, read)
        steps.commit(*prepared)
        return found

    with monkeypatch.context() as patch:
        patch.setattr(Reader, "from_state", commit_just_after)
        gc(engine)
    engine.follow(None)
    assert engine.sync(edit(site, 2)).events == {"UPDATED": 1}


def test_a_reader_whose_state_is_collected_reads_the_next(engine, site):
    engine.sync(edit(site, 0))
    states = []

    def overtaken(state):
        states.append(state.ref)
        if len(states) == 1:
            engine.sync(edit(site, 1))
            gc(engine)
        return state.document(site.url("/p"))

    assert Reader(engine.store, "default").from_state(overtaken).chunks and len(set(states)) == 2


def test_work_that_a_letter_can_resume_is_kept(engine, site):
    env, run_id, _ = engine.prepare(edit(site, 0))
    steps.abort(env, run_id, Crash(error="Boom", message=""))
    assert gc(engine).objects == 1  # the request, which may hold a credential
    site.hits.clear()
    assert engine.follow(run_to_end(env, Request.parse(engine.letters()[0].request))).events == {
        "NEW": 2
    }
    gc(engine)
    assert (site.hits, owners(engine, "stage")) == ([], set())


def test_what_the_log_has_no_record_of_is_left_alone(engine, site):
    run_id = steps.commit(*engine.prepare(edit(site, 0))).run_id
    engine.store.objects.put("streams/default/notes.txt", b"mine")
    engine.store.log.transact(
        "default", [Write(key, delete=True) for key in ("head", f"run#{run_id}")]
    )
    assert gc(engine).objects == 0
    engine.clock.skipped_s = 10**6
    gc(engine)
    assert {key.split("/")[2] for key in engine.objects()} == {"log", "state", "notes.txt"}


def test_old_notes_go_once_later_ones_cover_their_sources(engine, site):
    a, b, c = (site.put(f"/{name}", page(A=name)) for name in "abc")
    engine.sync(a), engine.sync(c)
    engine.clock.skipped_s = 10**6
    engine.sync(a, b)
    assert (gc(engine).items, gc(engine).items) == (1, 0)


def test_a_deadline_stops_it_early(engine, site):
    steps.commit(*engine.prepare(edit(site, 0)))
    assert gc(engine, deadline=0) == (0, 0, 0, False)
