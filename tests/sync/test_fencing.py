"""The lease, the receipt and the commit point, on every back end."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from deltasync.embedded.locks import FileLocks
from deltasync.errors import ConditionFailed, Fenced, KeyConflict, StoreUnavailable
from deltasync.log.commit import commit_transaction
from deltasync.log.lease import Lease
from deltasync.log.runs import load_run, status
from deltasync.model.dead_letters import Crash
from deltasync.storage.ports import Write
from deltasync.sync import steps
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.settle import settle
from tests.support.site import page

CRASH = Crash(error="Boom", message="it broke")


@pytest.fixture
def url(site):
    return site.put("/p", page(A="One."))


def built_commit(env, run_id, plan):
    leased = LeasedRun(env, Lease(load_run(env.store, run_id)))
    return settle(leased, leased.staged.plan(plan)).commit


def test_invariants_1_2_4_a_zombie_that_wakes_at_the_commit_point_is_rejected(
    any_engine, site, url
):
    engine = any_engine
    stalled = built_commit(*engine.prepare(url))
    engine.clock.skipped_s = 60
    assert engine.sync(url).result.outcome == "busy"
    engine.clock.skipped_s = 91
    site.put("/p", page(A="Two."))
    thief = engine.sync(url)
    assert (thief.result.epoch, thief.result.cursor, thief.texts) == (2, 1, ["Two."])
    woken = engine.follow(commit_transaction(engine.store, stalled))
    assert (woken.result.outcome, woken.rows) == ("failed", [])
    assert engine.sync(url).result.epoch == 2


def test_health_is_recovering_while_the_holder_is_silent(engine, url):
    engine.sync(url)
    engine.prepare(url)
    assert engine.reader.health().status == "ok"
    engine.clock.skipped_s = 91
    assert engine.reader.health().status == "recovering"


@pytest.mark.parametrize("error", [StoreUnavailable("no reply"), ConditionFailed()])
def test_invariant_6_after_a_lost_reply_the_receipt_tells(any_engine, url, monkeypatch, error):
    commit = built_commit(*any_engine.prepare(url))
    transact = any_engine.store.log.transact

    def applied_and_failed(*arguments):
        transact(*arguments)
        raise error

    monkeypatch.setattr(any_engine.store.log, "transact", applied_and_failed)
    done = any_engine.follow(commit_transaction(any_engine.store, commit))
    assert (done.result.outcome, done.events) == ("committed", {"NEW": 1})


def test_invariant_6_twin_commits_give_one_manifest_and_one_answer(any_engine, url):
    prepared = any_engine.prepare(url)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: steps.commit(*prepared), range(4)))
    assert all(result == results[0] for result in results)
    assert any_engine.follow(results[0]).events == {"NEW": 1}
    assert steps.abort(any_engine.env, prepared[1], CRASH) == results[0]
    assert any_engine.letters() == []


def test_invariant_6_nothing_follows_an_abort(any_engine, url):
    env, run_id, plan = any_engine.prepare(url)
    aborted = steps.abort(env, run_id, CRASH)
    assert not steps.begin(env, run_id)
    assert steps.commit(env, run_id, plan) == aborted
    with pytest.raises(Fenced):
        steps.plan(env, run_id)
    assert [letter.last_error for letter in any_engine.letters()] == ["Boom: it broke"]
    again = any_engine.sync(url)
    assert (again.result.epoch, again.result.cursor, any_engine.letters()) == (1, 1, [])


def test_invariant_5_the_commit_takes_the_attempt_that_it_is_given(engine, site, url):
    run_id = engine.submit(url)
    steps.begin(engine.env, run_id)
    wave = steps.plan(engine.env, run_id)
    first = steps.stage(engine.env, run_id, wave.batches[0])
    site.put("/p", page(A="Two.", B="More."))
    steps.stage(engine.env, run_id, wave.batches[0])
    last = steps.plan(engine.env, run_id, wave.plan, [first])
    assert engine.follow(steps.commit(engine.env, run_id, last.plan)).texts == ["One."]
    assert engine.sync(url).events == {"UPDATED": 1, "NEW": 1}


def test_invariant_2_the_heart_beats_through_a_slow_fetch(engine, site, url):
    def slow(request):
        engine.clock.skipped_s = 100
        for _ in range(500):
            if not engine.reader.head().holder_is_silent(engine.clock.now_ms()):
                return site.pages["/p"]
            engine.clock.sleep(0.01)
        return 403, {}, b""

    site.pages["/slow"] = slow
    assert engine.sync(site.url("/slow"), heartbeatIntervalSecs=0.1).events == {"NEW": 1}


def test_a_run_whose_process_is_gone_is_not_waited_for(engine, url, tmp_path):
    engine.env = replace(engine.env, presence=FileLocks(tmp_path / "running"))
    _, run_id, _ = engine.prepare(url)
    with engine.env.presence.attend(run_id):
        assert engine.sync(url).result.outcome == "busy"
    (tmp_path / "running" / run_id).touch()  # as a kill leaves it: there, and not locked
    assert engine.sync(url).result.epoch == 2
    assert status(engine.store, run_id).outcome == "failed"


def test_one_key_gives_one_run(any_engine, site, url):
    first = any_engine.sync(url, idempotencyKey="k").result
    site.put("/p", page(A="Two."))
    assert any_engine.sync(url, idempotencyKey="k").result == first
    with pytest.raises(KeyConflict):
        any_engine.sync(url, idempotencyKey="k", force=True)


def test_a_key_tries_again_after_busy_failed_or_death(engine, site, url):
    holder = engine.prepare(url, idempotencyKey="dies")[1]
    assert engine.submit(url, idempotencyKey="dies") == holder
    assert engine.sync(url, idempotencyKey="k").result.outcome == "busy"
    engine.clock.skipped_s = 91
    site.put("/p", status=403)
    assert engine.sync(url, idempotencyKey="dies").result.run_id != holder
    assert engine.sync(url, idempotencyKey="k").result.outcome == "failed"
    site.put("/p", page(A="One."))
    assert engine.sync(url, idempotencyKey="k").result.outcome == "committed"


def test_a_zombie_with_a_damaged_request_does_not_block_the_stream(engine, url, monkeypatch):
    zombie = engine.submit(
        {"url": url, "headers": {"Authorization": "kept only in the staged request"}}
    )
    assert steps.begin(engine.env, zombie)
    get = engine.store.objects.get
    monkeypatch.setattr(
        engine.store.objects, "get", lambda key: b"damaged" if zombie in key else get(key)
    )
    engine.clock.skipped_s += 91
    assert engine.sync(url).events == {"NEW": 1}
    assert status(engine.store, zombie).outcome == "failed"


def test_a_run_whose_lease_was_broken_by_hand_is_fenced_and_can_be_ended(engine, url):
    env, run_id, plan = engine.prepare(url, idempotencyKey="k")
    engine.store.log.transact("default", [Write("head", {"holder": None, "epoch": 2})])
    with pytest.raises(Fenced):
        steps.commit(env, run_id, plan)
    again = engine.sync(url, idempotencyKey="k").result
    assert (again.outcome, again.epoch, status(engine.store, run_id).outcome) == (
        "committed",
        2,
        "failed",
    )
