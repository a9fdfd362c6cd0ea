"""Dead letters, and the requests in them."""

import pytest

from deltasync.embedded.runner import run_to_end
from deltasync.model.dead_letters import Crash
from deltasync.model.request import Request
from deltasync.sync import commit, steps
from deltasync.sync.dead_letters import reconcile
from tests.support.site import page


def replay(engine, letter):
    return engine.follow(run_to_end(engine.env, Request.parse(letter.request)))


def test_an_exhausted_url_has_one_letter_until_it_is_fetched(any_engine, site):
    url = site.put("/p", page(A="One."))
    any_engine.sync(url)
    site.put("/p", status=503)
    assert any_engine.sync(url).rows == any_engine.sync(url).rows == []
    (letter,) = any_engine.letters()
    assert (letter.url, letter.attempts, letter.reason) == (url, 3, "http_503")
    site.put("/p", page(A="Two."))
    assert (replay(any_engine, letter).texts, any_engine.letters()) == (["Two."], [])
    assert replay(any_engine, letter).rows == []


def test_a_permanent_refusal_is_tried_once_and_has_no_letter(engine, site):
    assert engine.sync(site.put("/p", status=403)).reasons == ["http_403"]
    assert (len(site.hits), engine.letters()) == (1, [])


def test_past_a_bound_one_letter_stands_for_the_rest(engine, site, monkeypatch):
    monkeypatch.setattr(reconcile, "LETTERS_PER_RUN", 2)
    engine.sync(*(site.put(f"/{n}", status=500) for n in range(4)))
    assert sorted(letter.kind for letter in engine.letters()) == ["run", "url", "url"]


@pytest.mark.parametrize("since", ["forgotten", "reconfigured"])
def test_a_replay_does_not_bring_back_what_was_changed_since(engine, site, since):
    url = site.put("/p", status=503)
    engine.sync(url)
    (letter,) = engine.letters()
    engine.clock.skipped_s = 5
    site.put("/p", page(A="One.") + "<p class=x>Extra.</p>")
    engine.forget(url) if since == "forgotten" else engine.sync({"url": url, "drop": [".x"]})
    again = replay(engine, letter)
    assert (again.rows, again.holds, engine.letters()) == ([], ["outdated"], [])


def test_an_uncaught_error_leaves_its_stack_and_the_work_can_be_resumed(engine, site, monkeypatch):
    urls = [site.put(f"/{n}", page(A=f"Text {n}.")) for n in range(3)]
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(commit, "settle", lambda *_: 1 / 0)
        engine.sync(*urls)
    (letter,) = engine.letters()
    assert "ZeroDivisionError" in letter.crash.stack and letter.crash.step == "commit"
    assert letter.crash.peak_memory_bytes > 10**7 and letter.crash.duration_s is not None
    site.hits.clear()
    assert (replay(engine, letter).events, site.hits, engine.letters()) == ({"NEW": 3}, [], [])


def test_a_batch_that_fails_for_good_does_not_fail_the_run(engine, site):
    engine.resize(first_batch_pages=1)
    run_id = engine.submit(site.put("/a", page(A="One.")), site.put("/b", page(B="Two.")))
    steps.begin(engine.env, run_id)
    wave = steps.plan(engine.env, run_id, steps.plan(engine.env, run_id).plan, [None])
    wave = steps.plan(
        engine.env, run_id, wave.plan, [steps.stage(engine.env, run_id, wave.batches[0])]
    )
    run = engine.follow(steps.commit(engine.env, run_id, wave.plan))
    assert (run.texts, run.reasons, len(engine.letters())) == (["Two."], ["worker_failed"], 1)


def test_a_written_out_credential_is_kept_nowhere(engine, site):
    headers = {"Authorization": "Bearer hunter2"}
    engine.sync(
        *(
            {"url": site.put(f"/{s}", page(A="One."), status=s), "headers": headers}
            for s in (200, 503)
        )
    )
    objects = [engine.reader.objects.read(ref) for ref in engine.reader.objects.refs("")]
    assert "hunter2" not in str([objects, engine.store.log.query("default", "", limit=99)])
    assert [letter.replayable for letter in engine.letters()] == [False]


def test_a_crashed_dry_run_does_not_take_the_letter_of_a_real_one(engine, site):
    url = site.put("/p", page(A="One."))
    for dry in (False, True):
        steps.abort(engine.env, engine.prepare(url, dryRun=dry)[1], Crash(error="Boom", message=""))
    assert sorted("dryRun" in letter.request for letter in engine.letters()) == [False, True]
