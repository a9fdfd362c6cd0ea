"""Under a tight ceiling, no change waits for ever, and `abort` commits all or nothing."""

import pytest

from deltasync.sync.settle import waiting
from tests.support.records import keyed, numbered
from tests.support.site import page
from tests.support.sites import urlset


def room_for(chunks, mode="commit"):
    return {"baseCostUsd": "0", "costPerChunkUsd": "1", "maxCostUsd": str(chunks), "onBudget": mode}


def noisy_pages(site, turn, count=6):
    return [site.put(f"/a{n}", page(A=f"Noise {n}.{turn}.")) for n in range(count)]


def listed(site, urls):
    return {"url": site.put("/sitemap.xml", urlset(*urls)), "discover": "sitemap"}


def test_the_change_that_waited_goes_before_a_later_one(engine, site):
    urls = [site.put(f"/{name}", page(A=f"{name} 1")) for name in "abc"]
    engine.sync(*urls)
    site.put("/b", page(A="b 2"))
    site.put("/c", page(A="c 2"))
    assert engine.sync(*urls, **room_for(1)).texts == ["b 2"]
    site.put("/a", page(A="a 2"))
    assert [engine.sync(*urls, **room_for(1)).texts for _ in range(2)] == [["c 2"], ["a 2"]]


@pytest.mark.parametrize("known", [True, False], ids=["changed", "new"])
@pytest.mark.parametrize("one_source", [True, False], ids=["site", "single pages"])
def test_noisy_pages_in_early_waves_do_not_starve_the_last(engine, site, known, one_source):
    def sync(turn, *last, **options):
        urls = [*noisy_pages(site, turn), *last]
        return engine.sync(*([listed(site, urls)] if one_source else urls), **options)

    engine.resize(first_batch_pages=3, batch_pages=3)
    sync(0, *([site.put("/z", page(A="Costs 20."))] if known else []))
    last = site.put("/z", page(A="Costs 25."))
    runs = [sync(turn, last, **room_for(2)) for turn in range(1, 5)]
    assert "Costs 25." in [text for run in runs for text in run.texts]


@pytest.mark.parametrize("list_size", [1000, 1], ids=["all listed", "backlog past the list"])
@pytest.mark.parametrize("noise", ["updates", "new keys"])
def test_noisy_records_starve_neither_a_record_nor_a_later_source(
    engine, site, monkeypatch, noise, list_size
):
    def sync(turn, price, **options):
        start = 100 * turn if noise == "new keys" else 0
        records = [*numbered(6, start, turn=turn), {"id": "z", "price": price}]
        source = keyed(site.put("/r", records), mode="window")
        return engine.sync(source, site.put("/p", page(A=f"Costs {price}.")), **options)

    monkeypatch.setattr(waiting, "MAX_WAITING", list_size)
    sync(0, 20)
    texts = [text for turn in range(1, 5) for text in sync(turn, 25, **room_for(2)).texts]
    assert {"Costs 25.", '{"id":"z","price":25}'} <= set(texts)


def test_a_first_run_in_steps_still_stops_early(engine, site):
    engine.resize(first_batch_pages=3)
    run = engine.sync(*noisy_pages(site, 0), **room_for(2))
    assert (len(run.rows), len(site.hits)) == (2, 3)


def test_a_renamed_record_source_does_not_stop_the_site_beside_it(engine, site):
    url = site.put("/r", numbered(20))
    docs = listed(site, noisy_pages(site, 0, count=2))
    engine.sync(keyed(url, "old"), docs)
    noisy_pages(site, 1, count=2)
    run = engine.sync(keyed(url, "new"), docs, **room_for(2, "abort"))
    assert (run.events, run.holds) == ({"UPDATED": 2}, [])


def test_abort_commits_nothing_of_a_stopped_run_whose_part_would_fit(engine, site):
    urls = [site.put("/0", page(A="One.")), *noisy_pages(site, 0, count=12)]
    engine.sync(*urls)
    site.put("/0", page(A="Two."))
    for n in range(12):
        site.put(f"/a{n}", page(A="Back soon."))
    engine.resize(first_batch_pages=12)
    run = engine.sync(*urls, **room_for(1, "abort"))
    assert (run.result.outcome, run.rows) == ("budget_exceeded", [])


def test_a_page_keeps_its_place_when_another_source_takes_it_over(engine, site):
    def sync(turn, **options):
        urls = noisy_pages(site, turn, count=2) + [shared] * (turn % 2)
        return engine.sync(listed(site, urls), shared, **options)

    shared = site.put("/z", page(A="Costs 20."))
    sync(0)
    site.put("/z", page(A="Costs 25."))
    runs = [sync(turn, **room_for(1)) for turn in (1, 2, 3)]
    assert "Costs 25." in [text for run in runs for text in run.texts]


def test_a_source_that_is_down_keeps_no_place_for_a_page_that_had_its_turn(engine, site):
    def sync(turn, **options):
        site.put("/z", page(A=f"Noise {turn}."))
        return engine.sync(sitemap, noisy, quiet, **options)

    noisy = site.put("/z", page(A="Noise."))
    quiet = site.put("/quiet", page(A="Costs 20."))
    sitemap = listed(site, [*noisy_pages(site, 0, count=1), noisy])
    sync(0)
    noisy_pages(site, 1, count=1)
    assert sync(1, **room_for(1)).texts == ["Noise 0.1."]
    site.put("/sitemap.xml", status=503)
    site.put("/quiet", page(A="Costs 25."))
    runs = [sync(turn, **room_for(1)) for turn in (2, 3)]
    assert [run.texts for run in runs] == [["Noise 2."], ["Costs 25."]]
