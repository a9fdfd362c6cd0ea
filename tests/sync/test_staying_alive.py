"""One page cannot take the run."""

from concurrent.futures import BrokenExecutor

import pytest

from deltasync.sync import steps
from deltasync.sync.plan.lost_batches import MAX_SPLITS
from deltasync.sync.stage import extraction
from deltasync.sync.staged_objects import StagedObjects
from tests.support.site import page


@pytest.mark.parametrize("death", [BrokenExecutor, MemoryError])
def test_a_dead_reader_fails_its_page_by_name(engine, site, monkeypatch, death):
    bad, good = site.put("/bad", page(A="One.")), site.put("/good", page(B="Two."))
    usual = extraction.extract_page

    def extract(response, *rest):
        if response.url == bad:
            raise death
        return usual(response, *rest)

    monkeypatch.setattr(extraction, "extract_page", extract)
    run = engine.sync(bad, good)
    assert (run.texts, run.reasons) == (["Two."], ["reader_failed"])
    assert run.result.failures[0].url == bad


def sync_with_deaths(engine, urls, deadly):
    """Lose every batch that has a deadly URL. Returns the run, and how many batches were lost."""
    env, run_id = engine.env, engine.submit(*urls)
    staged = StagedObjects(env, engine.stream, run_id)
    steps.begin(env, run_id)
    wave = steps.plan(env, run_id)
    lost = 0
    while wave.batches:
        (batch,) = wave.batches  # one host is never in two batches at once
        dies = any(task.url in deadly for task in staged.batch(batch).tasks)
        lost += dies
        wave = steps.plan(
            env, run_id, wave.plan, [None if dies else steps.stage(env, run_id, batch)]
        )
    return engine.follow(steps.commit(env, run_id, wave.plan)), lost


def test_a_batch_that_keeps_dying_is_narrowed_to_its_pages(engine, site):
    urls = [site.put(f"/{n}", page(A=f"Page {n}.")) for n in range(40)]
    run, _ = sync_with_deaths(engine, urls, {urls[7], urls[30]})
    assert {failure.url for failure in run.result.failures} == {urls[7], urls[30]}
    assert run.events == {"NEW": 38}


@pytest.mark.parametrize("max_waves", [550, 12])
def test_narrowing_ends_when_every_batch_dies(engine, site, max_waves):
    engine.resize(max_waves=max_waves)
    urls = [site.url(f"/{n}") for n in range(200)]
    run, lost = sync_with_deaths(engine, urls, set(urls))
    assert lost <= min(max_waves, 4 * MAX_SPLITS + 1)
    assert (run.result.outcome, run.holds, set(run.reasons)) == ("failed", [], {"worker_failed"})
