"""Replaying dead letters, over the embedded engine."""

import json
from decimal import Decimal
from functools import partial

import pytest

from deltasync.cli.main import main
from deltasync.embedded.runner import run_to_end
from deltasync.errors import InvalidRequest, NotFound
from deltasync.model.dead_letters import Crash
from deltasync.ops.collect import collect
from deltasync.ops.dead_letters import manage
from deltasync.ops.dead_letters.manage import MAX_TRIES, WAITS_S
from deltasync.ops.dead_letters.replay import replay, replay_due
from deltasync.sync import source_config, steps
from tests.support.site import page

CRASH = Crash(error="Boom", message="it broke")


def now(engine, ceiling="10", ids=(), how=replay, start=None):
    extra = (ids,) if ids else ()
    done = how(
        engine.store, start or partial(run_to_end, engine.env), "default", Decimal(ceiling), *extra
    )
    engine.cursor, engine.live = (
        engine.reader.cursor(),
        {row.chunk_id: row for row in engine.reader.snapshot()},
    )
    return done


def filed(engine):
    return manage.find(engine.store, ["default"])


def failing(engine, site, *paths, **options):
    """A sync of each path fails, and then the page is back."""
    urls = [site.put(path, status=503) for path in paths]
    for url in urls:
        engine.sync(url, **options)
        engine.clock.skipped_s += 1
    for path in paths:
        site.put(path, page(A=f"Text of {path}."))
    return urls


def test_letters_of_several_runs_are_replayed_in_one_and_only_once(any_engine, site):
    urls = failing(any_engine, site, "/a", "/b", "/c")
    done = now(any_engine)
    assert (len(done.runs), done.resolved, done.waiting, any_engine.urls()) == (1, 3, 0, set(urls))
    assert now(any_engine).runs == []


def test_pages_of_a_site_are_joined_and_the_rest_of_it_is_not_fetched(engine, site):
    start = site.put(
        "/", "<p>Home.</p>" + "".join(f'<a href="/{name}">{name}</a>' for name in "abc")
    )
    site.put("/a", status=503), site.put("/b", status=503), site.put("/c", page(C="See."))
    engine.sync({"url": start, "discover": "crawl"})
    site.put("/a", page(A="Ay.")), site.put("/b", page(B="Bee.")), site.hits.clear()
    done = now(engine)
    assert (len(done.runs), done.resolved, len(engine.urls())) == (1, 2, 4)
    assert {path for path, _ in site.hits} - {"/robots.txt"} == {"/a", "/b"}


def test_joining_neither_revives_an_old_configuration_nor_skips_a_later_one(engine, site):
    moved = site.put("/b", page(B="Two."))
    engine.sync(site.put("/a", page(A="One.")), moved)
    failing(engine, site, "/a", "/c")
    engine.sync({"url": site.put("/a", status=403), "drop": ["h2"]})
    site.put("/a", page(A="Must not be fetched."))
    engine.clock.skipped_s += 1
    site.put("/b", status=503)
    engine.sync({"url": moved, "select": ["p"]})
    site.put("/b", page(B="Three."))
    done = now(engine)
    assert (len(done.runs), done.outdated, done.resolved) == (1, 1, 2)
    assert sorted(row.text for row in engine.live.values()) == ["One.", "Text of /c.", "Three."]


def test_a_crashed_run_does_not_bring_back_a_forgotten_source(engine, site):
    engine.sync(url := site.put("/p", page(A="One.")))
    steps.abort(engine.env, engine.submit(url), CRASH)
    engine.clock.skipped_s += 1
    engine.forget(url)
    done = now(engine)
    assert (done.runs, done.outdated, engine.live) == ([], 1, {})


def test_a_run_takes_a_bounded_number_of_letters(engine, site, monkeypatch):
    monkeypatch.setattr("deltasync.ops.dead_letters.replay.LETTERS_PER_BATCH", 2)
    failing(engine, site, "/a", "/b", "/c")
    assert [run.counts["NEW"] for run in now(engine).runs] == [2, 1]


def test_one_ceiling_holds_for_all_runs_and_an_untried_letter_loses_no_try(engine, site):
    failing(engine, site, "/a", chunkSizeChars=500), failing(engine, site, "/b", chunkSizeChars=600)
    done = now(engine, "0.015")
    assert (done.cost_usd, done.resolved, [letter.tries for letter in filed(engine)]) == (
        Decimal("0.0105"),
        1,
        [0],
    )
    assert "ceiling" in done.stopped


def test_a_replay_stays_under_the_ceiling_of_the_request_too(engine, site):
    failing(engine, site, "/a", maxCostUsd="0.01")
    assert [run.outcome for run in now(engine).runs] == ["budget_exceeded"]


def test_a_hopeless_letter_backs_off_is_parked_and_can_still_be_named(engine, site):
    engine.sync(site.put("/p", status=503))
    for wait_s in WAITS_S:
        assert len(now(engine, how=replay_due).runs) == 1
        engine.clock.skipped_s += wait_s - 30
        assert now(engine, how=replay_due).runs == []
        engine.clock.skipped_s += 30
    assert now(engine, how=replay_due).parked == 1
    engine.sync(site.url("/p"))
    (letter,) = filed(engine)
    assert (letter.tries, now(engine).runs) == (MAX_TRIES, [])
    site.put("/p", page(A="Back."))
    assert now(engine, ids={letter.id}).resolved == 1


def test_work_that_kills_its_replay_is_parked_too(engine, site):
    failing(engine, site, "/a")
    for _ in range(MAX_TRIES):
        with pytest.raises(ZeroDivisionError):
            now(engine, how=replay_due, start=lambda request: 1 / 0)
        engine.clock.skipped_s += WAITS_S[-1] + 1
    assert now(engine, how=replay_due).parked == 1


def test_a_busy_stream_costs_no_try(engine, site):
    failing(engine, site, "/a")
    held = engine.prepare(site.put("/other", page(B="Two.")))
    assert now(engine, how=replay_due).runs == []
    assert ([run.outcome for run in now(engine).runs], filed(engine)[0].tries) == (["busy"], 0)
    steps.commit(*held)
    assert now(engine, how=replay_due).resolved == 1


def test_two_replays_at_once_do_the_work_once(engine, site):
    failing(engine, site, "/a")

    def start(request):
        assert now(engine).resolved == 1
        return run_to_end(engine.env, request)

    assert [run.outcome for run in now(engine, start=start).runs] == ["unchanged"]
    assert (engine.cursor, filed(engine)) == (1, [])


def test_a_run_that_goes_on_elsewhere_is_not_started_again(engine, site):
    failing(engine, site, "/a")
    start = partial(steps.submit, engine.env)
    first, second = now(engine, "2", start=start), now(engine, start=start)
    assert (first.pledged_usd, second.runs) == (2, [])
    assert first.runs[0].run_id in second.stopped


def test_a_large_request_is_replayed_from_its_object(engine, site):
    urls = [site.put(f"/{n}-{'x' * 900}", page(A=f"Page {n}.")) for n in range(10)]
    steps.abort(engine.env, engine.submit(*urls), CRASH)
    assert filed(engine)[0].request_ref
    assert (now(engine).resolved, engine.urls()) == (1, set(urls))


@pytest.mark.parametrize("options", [{"dryRun": True}, {"op": "forget"}])
def test_the_letter_of_a_dry_run_or_a_forget_goes_when_it_is_repeated(engine, site, options):
    engine.sync(url := site.put("/p", page(A="One.")))
    steps.abort(engine.env, engine.submit(url, **options), CRASH)
    assert (now(engine).resolved, bool(engine.live)) == (1, "dryRun" in options)


def test_a_letter_that_lost_its_credential_is_parked_untried(engine, site):
    engine.sync({"url": site.put("/p", status=503), "headers": {"Authorization": "Bearer s3cr3t"}})
    assert now(engine, ids={filed(engine)[0].id}).runs == []
    assert "credential" in filed(engine)[0].parked


def test_letters_are_named_by_the_start_of_their_id(engine, site):
    failing(engine, site, "/a", "/b")
    first, second = filed(engine)
    assert manage.drop(engine.store, manage.find(engine.store, ["default"], [first.id[:8]])) == 1
    assert filed(engine) == [second]
    for given, error in (
        (first.id, NotFound),
        ("", InvalidRequest),
        (second.id[:2], InvalidRequest),
    ):
        with pytest.raises(error):
            manage.find(engine.store, ["default"], [given])


def test_the_commands_work_embedded_over_every_stream(site, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("deltasync.clock.Clock.backoff_s", lambda *_, **__: 0)

    def cli(*words):
        return main([*words, "--store", str(tmp_path / "store")]), capsys.readouterr().out

    assert cli("dlq", "list") == (0, "")
    assert not (tmp_path / "store").exists()
    for stream in ("one", "two"):
        cli("sync", site.put(f"/{stream}", status=503), "--stream", stream)
    assert [
        json.loads(line)["stream"] for line in cli("dlq", "list", "--json")[1].splitlines()
    ] == ["one", "two"]
    site.put("/one", page(A="Back."))
    status, out = cli("dlq", "replay")
    assert (status, "one: 1 resolved" in out, "1 waiting" in out) == (3, True, True)
    assert "http_503" in cli("dlq", "list")[1]
    assert cli("dlq", "drop")[0] == cli("dlq", "replay", "--max-cost-usd", "lots")[0] == 2
    assert cli("dlq", "drop", "--all", "--json") == (0, '{"dropped":1}\n')
    assert cli("schedule", "list")[0] == 2


def test_a_replay_outlives_the_collection_of_the_state_that_it_read(engine, site, monkeypatch):
    failing(engine, site, "/a")
    usual = source_config.outdated_sources

    def overtaken(store, state, request, sources):
        monkeypatch.setattr(source_config, "outdated_sources", usual)
        engine.sync(site.put("/b", page(B="Another source.")))
        collect(engine.store, "default")
        return usual(store, state, request, sources)

    monkeypatch.setattr(source_config, "outdated_sources", overtaken)
    assert now(engine).resolved == 1
