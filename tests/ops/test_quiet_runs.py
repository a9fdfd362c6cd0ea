"""What a run with no change leaves behind, and dropping that."""

import pytest

from deltasync import Client
from deltasync.errors import InvalidRequest, NotFound
from deltasync.log.commit import Commit, commit_transaction
from deltasync.log.lease import Lease
from deltasync.log.runs import load_run, recent_runs, whole_status
from deltasync.model.result import Failure, Hold, Notice
from deltasync.ops.collect import collect
from deltasync.ops.drop_runs import drop_quiet_runs
from deltasync.ops.verify import verify
from deltasync.storage.local.store import LOG_FILE, open_local
from deltasync.sync import steps
from tests.support.engine import Engine

ENTRIES = {
    "failures": lambda n: Failure(url=f"http://a/{n}", source="a", reason="x", message="down"),
    "held": lambda n: Hold(source=f"http://a/{n}", reason="removals", message="held"),
    "notices": lambda n: Notice(source="a", kind="skipped", message=f"row {n}"),
}


def quiet_run(engine, **lists):
    run_id = engine.submit(*(f"http://example.org/{n}" for n in range(50)))
    steps.begin(engine.env, run_id)
    run = load_run(engine.store, run_id)
    result = run.describe(outcome="unchanged", counts={"SNAPSHOT_NO_DIFF": 900}, **lists)
    commit_transaction(engine.store, Commit(Lease(run), result, run.base_state))
    return run_id


def drop_all(engine, **options):
    collect(engine.store, "default")
    return drop_quiet_runs(engine.store, "default", engine.clock.now_ms() + 1, **options)


def test_a_run_with_no_change_adds_about_a_kilobyte_and_still_lists_everything(tmp_path):
    lists = {name: [entry(n) for n in range(300)] for name, entry in ENTRIES.items()}
    with open_local(tmp_path) as store:
        engine = Engine(store)
        quiet_run(engine, **lists)
        size_bytes = (tmp_path / LOG_FILE).stat().st_size
        for _ in range(40):
            last = quiet_run(engine, **lists)
        assert ((tmp_path / LOG_FILE).stat().st_size - size_bytes) / 40 < 1200
        assert len([key for key in engine.objects() if "/stage/" not in key]) == 1

        assert drop_all(engine) == 40
        assert len(load_run(store, last).result.held) == 100
        whole = whole_status(store, last)
        assert {name: getattr(whole, name) for name in lists} == lists

        quiet_run(engine)
        assert drop_all(engine) == 1
        assert (engine.objects(), store.log.query("default", "lists#", limit=1)) == ({}, [])


def test_pages_that_keep_failing_add_no_file(site, engine, monkeypatch):
    monkeypatch.setattr("deltasync.sync.dead_letters.reconcile.LETTERS_PER_RUN", 2)
    monkeypatch.setattr("deltasync.log.runs.LISTED", 2)
    urls = [site.url(f"/{n}/{'long' * 450}") for n in range(5)]
    for url in urls:
        site.pages[url.removeprefix(site.url(""))] = lambda request: (503, {}, b"")
    engine.sync(*urls)
    files = engine.objects()
    result = engine.sync(*urls).result
    assert engine.objects() == files
    assert len(whole_status(engine.store, result.run_id).failures) == 5


def test_which_urls_were_tried_before_a_host_was_given_up_adds_nothing(engine):
    def run_failing(tried, status):
        reasons = [f"http_{status}" if n in tried else "host_down" for n in range(300)]
        failures = [
            Failure(url=f"http://a/{n}", source="a", reason=reason, message="down")
            for n, reason in enumerate(reasons)
        ]
        run_id = quiet_run(engine, failures=failures)
        return {failure.reason for failure in whole_status(engine.store, run_id).failures}

    for start in range(3):
        assert run_failing(range(start, start + 20), 503) == {"http_503", "host_down"}
    assert len(engine.store.log.query("default", "lists#", limit=9)) == 1
    assert len([key for key in engine.objects() if "/stage/" not in key]) == 1
    assert run_failing(range(20), 502) == {"http_502", "host_down"}


def test_a_new_etag_on_every_response_leaves_no_file_behind(site, tmp_path):
    def sync(nonce):
        url = site.put("/a", f"<p>One.</p><!-- {nonce} -->")
        return client.sync(url, maxCostUsd="1", requestsPerSecond=1000)

    with Client(store=tmp_path, allow_named_hosts=True) as client:
        sync(0)
        for nonce in range(1, 6):
            result = sync(nonce)
        assert result.outcome == "unchanged"
    with open_local(tmp_path) as store:
        assert collect(store, "default").objects == 0
        assert verify(store, "default").damage == []
        assert load_run(store, result.run_id).repeat is None


def test_dropping_keeps_commits_keys_and_the_fence(site, any_engine):
    engine = any_engine
    url = site.put("/a", "<p>One.</p>")
    committed = engine.sync(url).result
    keyed = engine.sync(url, idempotencyKey="k").result
    env, dropped, plan = engine.prepare(url)
    stale = Lease(load_run(engine.store, dropped))
    steps.commit(env, dropped, plan)
    newest = engine.sync(url).result

    assert drop_quiet_runs(engine.store, "default", before_ms=0) == 0
    assert (drop_all(engine, dry_run=True), drop_all(engine), drop_all(engine)) == (1, 1, 0)
    kept = {run.run_id for run in recent_runs(engine.store, "default")}
    assert kept == {committed.run_id, keyed.run_id, newest.run_id}
    assert engine.sync(url, idempotencyKey="k").result == keyed
    with pytest.raises(NotFound):
        commit_transaction(
            engine.store, Commit(stale, stale.run.describe(outcome="unchanged"), None)
        )
    assert verify(engine.store, "default").damage == []


@pytest.mark.parametrize("days", [-1, float("nan"), float("inf")])
def test_an_impossible_age_is_refused(tmp_path, days):
    with Client(tmp_path) as client, pytest.raises(InvalidRequest, match="days"):
        client.collect_garbage(drop_runs_days=days)


def test_repair_still_knows_the_options_after_a_quiet_run_that_replaced_the_state(site, tmp_path):
    with Client(store=tmp_path, allow_named_hosts=True) as client:
        for nonce in range(2):
            url = site.put("/a", f"<p>One.</p><aside>Two.</aside><!-- {nonce} -->")
            client.sync({"url": url, "select": ["p"]}, maxCostUsd="1")
        for path in list(tmp_path.glob("streams/*/state/*/*")):
            path.unlink()
        assert client.repair().rebuilt
        result = client.sync(maxCostUsd="1")
        assert (result.counts, result.held) == ({"SNAPSHOT_NO_DIFF": 1}, [])
