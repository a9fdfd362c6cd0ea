"""Record files through whole runs."""

import pytest

from tests.support.records import keyed, numbered

BY_THE_CHUNK = {"baseCostUsd": "0", "costPerChunkUsd": "1"}


def test_a_change_has_its_fields_and_the_whole_record(site, any_engine):
    source = keyed(
        site.put("/d", [{"id": 1, "s": "open", "at": 1}, {"id": 2}]), status=["s"], ignore=["at"]
    )
    any_engine.sync(source)
    site.put("/d", [{"id": 1, "s": "shut", "at": 2**70}, {"id": "2"}])
    changed, old, new, gone = any_engine.sync(source).rows
    assert [row.event for row in (changed, old, new, gone)] == [
        "STATUS_CHANGE",
        "SUPERSEDED",
        "NEW",
        "REMOVED",
    ]
    assert (changed.text, changed.record["at"], old.record["at"]) == (
        '{"id":1,"s":"shut"}',
        2**70,
        1,
    )
    assert changed.to_json()["changes"] == [{"path": "s", "before": "open", "after": "shut"}]
    assert (new.section_path, gone.section_path) == ('["2"]', "[2]")


@pytest.mark.parametrize("mode", ["snapshot", "window"])
def test_a_304_removes_holds_and_writes_nothing(site, engine, mode):
    source = keyed(site.put("/d", numbered(12)), mode=mode)
    engine.sync(source)
    lasting = {key for key in engine.objects() if "/stage/" not in key}
    run = engine.sync(source)
    assert (site.hits[-1][1], run.rows, run.holds, run.result.counts) == (
        304,
        [],
        [],
        {"SNAPSHOT_NO_DIFF": 12},
    )
    assert {key for key in engine.objects() if "/stage/" not in key} == lasting


def test_new_options_are_applied_despite_the_etag(site, engine):
    engine.sync(keyed(site.put("/d", numbered(2)), mode="window"))
    engine.sync(keyed(site.put("/d", numbered(1)), mode="window"))
    assert engine.sync(keyed(site.url("/d"))).events == {"REMOVED": 1}


def test_the_guard_holds_until_forced_and_lets_other_changes_through(site, engine):
    source = keyed(site.put("/d", numbered(20)))
    engine.sync(source)
    site.put("/d", numbered(5, a=1))
    first, second = engine.sync(source), engine.sync(source)
    assert (first.events, first.holds, second.holds) == ({"UPDATED": 5}, ["removals"], ["removals"])
    assert engine.sync(source, force=True).events == {"REMOVED": 15}


def test_a_404_is_a_failure_unless_it_means_no_matches(site, engine):
    engine.sync(keyed(site.put("/d", numbered(2))))
    url = site.put("/d", status=404)
    assert engine.sync(keyed(url), force=True).reasons == ["http_404"]
    assert engine.sync(keyed(url, notFound="empty")).holds == ["empty"]
    assert engine.sync(keyed(url, notFound="empty"), force=True).events == {"REMOVED": 2}


def test_a_bad_key_or_total_fails_only_its_own_source(site, engine):
    twice = keyed(site.put("/a", [*numbered(3), {"id": 1.0}]))
    short = keyed(site.put("/b", {"rows": numbered(2), "n": 3}), path="rows", total="n")
    run = engine.sync(twice, short, keyed(site.put("/c", numbered(1))))
    assert (run.events, run.reasons) == ({"NEW": 1}, ["duplicate_key", "incomplete"])


def test_a_ceiling_is_caught_up_with(site, engine):
    source = keyed(site.put("/d", numbered(5)))
    assert engine.sync(source, maxCostUsd="2", **BY_THE_CHUNK).result.outcome == "budget_exceeded"
    runs = [
        engine.sync(source, maxCostUsd="2", onBudget="commit", **BY_THE_CHUNK) for _ in range(4)
    ]
    assert [(len(run.rows), run.holds) for run in runs] == [
        (2, ["budget"]),
        (2, ["budget"]),
        (1, []),
        (0, []),
    ]


def test_a_header_keeps_its_first_spelling_even_after_a_hold(site, engine):
    source = keyed(site.put("/d", "ID,Full Name,State\n1,Ann,on\n"), status=["State"])
    assert engine.sync(source).rows[0].record == {"id": "1", "Full Name": "Ann", "State": "on"}
    site.put("/d", "id\tstate\n")
    assert engine.sync(source).holds == ["empty"]
    site.put("/d", "STATE; full_name ;Id\non;Ann;1\n")
    assert engine.sync(source).rows == []
    assert engine.sync(
        keyed(site.put("/d", "id,fullname,state\n1,Ann,off\n"), status=["STATE"])
    ).events == {"STATUS_CHANGE": 1}


def test_an_xml_element_that_starts_or_stops_repeating_changes_no_other_record(site, engine):
    def publish(second):
        site.put("/d", f"<l><e><id>1</id><a>x</a><b>x</b></e><e><id>2</id>{second}</e></l>")
        return [row.record for row in engine.sync(keyed(site.url("/d"))).rows if not row.deleted]

    publish("<a>x</a><a>y</a><b>x</b>")
    assert publish("<a>x</a><b>x</b><b>y</b>") == [{"id": "2", "a": ["x"], "b": ["x", "y"]}]


def test_a_status_in_a_group(site, engine):
    def publish(rows):
        return engine.sync(
            keyed(site.put("/d", f"id,a,s\n{rows}"), duplicates="group", status=["s"])
        ).events

    publish("1,a,on\n1,b,off\n")
    assert [
        publish(rows) for rows in ("1,b,off\n1,a,on\n", "1,b,off\n1,c,on\n", "1,b,on\n1,c,on\n")
    ] == [
        {},
        {"UPDATED": 1},
        {"STATUS_CHANGE": 1},
    ]


def test_two_sources_with_one_url_share_equal_chunks(site, engine):
    url = site.put("/d", numbered(2, a=1))
    one, two, keys = keyed(url, "one"), keyed(url, "two"), keyed(url, "keys", ignore=["a"])
    assert engine.sync(one, two, keys).events == {"NEW": 4}
    site.put("/d", numbered(1, a=2))
    assert engine.sync(one, two, keys).events == {"UPDATED": 1, "REMOVED": 2}
    assert [engine.forget(source).events for source in (one, two, keys)] == [
        {},
        {"REMOVED": 1},
        {"REMOVED": 1},
    ]


def test_a_renamed_source_costs_nothing(site, engine):
    url = site.put("/d", numbered(12))
    engine.sync(keyed(url, "old"))
    run = engine.sync(keyed(url, "new"), maxCostUsd="0", **BY_THE_CHUNK)
    assert (run.result.outcome, engine.forget(keyed(url, "old")).rows, len(engine.live)) == (
        "unchanged",
        [],
        12,
    )
    site.put("/d", numbered(11))
    assert [(row.event, row.source) for row in engine.sync(keyed(url, "new")).rows] == [
        ("REMOVED", "new")
    ]


@pytest.mark.parametrize("mode", ["snapshot", "window"])
def test_forget_removes_all_and_a_later_sync_starts_afresh(site, engine, mode):
    source = keyed(site.put("/d", numbered(12)), mode=mode)
    runs = [
        engine.sync(source),
        engine.forget(source),
        engine.sync(source),
        engine.forget(source["url"]),
    ]
    assert [run.events for run in runs] == [{"NEW": 12}, {"REMOVED": 12}] * 2


@pytest.mark.parametrize("paginate", [None, {"type": "link"}])
def test_no_depth_of_nesting_breaks_a_run(site, engine, paginate):
    def publish(depth, template):
        site.put("/d", template % ("[" * depth + str(depth) + "]" * depth))
        return engine.sync(keyed(site.url("/d"), paginate=paginate))

    assert [publish(depth, '[{"id":1,"a":%s}]').events for depth in (98, 99)] == [
        {"NEW": 1},
        {"UPDATED": 1},
    ]
    for depth in (100, 253, *range(900, 1000, 9)):
        assert publish(depth, '[{"id":1,"a":%s}]').reasons == ["bad_records"]
        assert publish(depth, "[%s]").result.outcome == "failed"
