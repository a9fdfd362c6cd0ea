"""Invariant 9."""

from dataclasses import replace
from decimal import Decimal

import pytest

from tests.support.site import Site, page


def ceiling(chunks):
    return str(Decimal("0.01") + Decimal("0.0005") * chunks)


def pages(site, count, sections=1):
    return [
        site.put(f"/{n:03d}", page(**{f"S{k}": f"Text {n}.{k}." for k in range(sections)}))
        for n in range(count)
    ]


def test_an_abort_names_the_ceiling_that_is_enough(engine, site):
    with Site() as other:
        urls = [*pages(site, 3), other.put("/p", page(A="Elsewhere."))]
        over = engine.sync(*urls, maxCostUsd=ceiling(3)).result
        assert (over.outcome, over.cost_usd, engine.objects()) == ("budget_exceeded", 0, {})
        assert (
            engine.sync(*urls, maxCostUsd=over.needed_usd).result.cost_usd
            == over.needed_usd
            == Decimal("0.012")
        )


@pytest.mark.parametrize("mode", ["abort", "commit"])
def test_a_ceiling_under_the_base_cost_fetches_nothing(engine, site, mode):
    over = engine.sync(*pages(site, 1), maxCostUsd="0.001", onBudget=mode).result
    assert (over.outcome, str(over.needed_usd), site.hits) == ("budget_exceeded", "0.01", [])


def test_a_small_ceiling_does_not_pay_for_the_whole_crawl(engine, site):
    engine.resize(first_batch_pages=5)
    over = engine.sync(*pages(site, 60), maxCostUsd=ceiling(2)).result
    assert (over.needed_usd, len(site.hits)) == (Decimal(ceiling(5)), 5)


def test_moves_in_later_waves_do_not_stop_a_run(engine, site):
    engine.resize(first_batch_pages=2, batch_pages=2)
    old = pages(site, 12)
    engine.sync(*old)
    site.pages = {"/new" + path: answer for path, answer in site.pages.items()}
    moved = engine.sync(*map(site.url, site.pages), *old, maxCostUsd=ceiling(0))
    assert (moved.events, moved.holds) == ({"MOVED": 12}, [])


def test_repeated_runs_catch_up_with_whole_pages_past_one_that_never_fits(engine, site):
    engine.resize(first_batch_pages=1, batch_pages=1)
    urls = [
        site.put("/big", page(**{f"S{k}": f"Big {k}." for k in range(9)})),
        *pages(site, 5, sections=2),
    ]
    runs = [engine.sync(*urls, maxCostUsd=ceiling(5), onBudget="commit") for _ in range(4)]
    assert [len(run.rows) for run in runs] == [4, 4, 2, 0]
    assert [run.result.outcome for run in runs] == ["committed"] * 3 + ["budget_exceeded"]
    assert all("budget" in run.holds for run in runs)


def test_both_ends_of_a_move_are_admitted_together(engine, site):
    urls = site.put("/a", page(Keep="Stays.", Go="Travels.")), site.put("/b", page(B="Here."))
    engine.sync(*urls)
    site.put("/a", page(Keep="Stays."))
    site.put("/b", page(B="Here.", Go="Travels.", New="Fresh."))
    first = site.put("/0", page(Z="Takes the budget."))
    options = {"maxCostUsd": ceiling(1), "onBudget": "commit"}
    assert engine.sync(first, *urls, **options).texts == ["Takes the budget."]
    assert engine.sync(first, *urls, **options).events == {"MOVED": 1, "NEW": 1}


def test_the_operators_cap_is_not_dodged_by_prices(engine, site):
    engine.env = replace(engine.env, cost_cap_usd=Decimal(ceiling(2)))
    over = engine.sync(*pages(site, 3), baseCostUsd="0", costPerChunkUsd="0").result
    assert over.outcome == "budget_exceeded" and "the operator caps a run" in over.message


def test_a_renamed_page_stays_until_its_new_url_fits(engine, site):
    old = site.put("/old", page(A="One.", B="Two."))
    engine.sync(old)
    site.put("/new", page(A="One.", B="Two.", C="Three.", D="Four."))
    site.put("/old", status=301, headers={"Location": "/new"})
    over = engine.sync(old, maxCostUsd=ceiling(1), onBudget="commit")
    assert (over.result.outcome, over.rows, over.result.needed_usd) == (
        "budget_exceeded",
        [],
        Decimal(ceiling(2)),
    )
    assert engine.sync(old, maxCostUsd=ceiling(2), onBudget="commit").events == {
        "MOVED": 2,
        "NEW": 2,
    }


def test_a_group_that_is_taken_apart_catches_up_and_needs_only_its_new_text(engine, site):
    urls = site.put("/a", page(Keep="Stays.", Go="Travels.")), site.put("/b", page(B="Here."))
    engine.sync(*urls)
    site.put("/a", page(Keep="Stays.", X="One.", Y="Two."))
    site.put("/b", page(B="Here.", Go="Travels.", Z="Three."))
    first, second = (engine.sync(*urls, maxCostUsd=ceiling(2), onBudget="commit") for _ in range(2))
    assert (first.result.needed_usd, first.texts) == (Decimal(ceiling(3)), ["One.", "Two."])
    assert (second.texts, second.holds) == (["Travels.", "Three."], [])
