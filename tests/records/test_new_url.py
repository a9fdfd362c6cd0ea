"""A named source whose URL changes."""

import pytest

from deltasync.cli.rows import describe_changes
from deltasync.ops.verify import verify
from tests.support.records import keyed, numbered
from tests.sync.test_turns import room_for


def test_records_are_paired_by_key(site, any_engine):
    engine = any_engine
    engine.sync(keyed(site.put("/02", numbered(20, s="in force")), "list", status=["s"]))
    records = [
        {"id": 1, "s": "revoked"},
        {"id": 2, "s": "in  force"},
        *numbered(18, 3, s="in force"),
    ]
    source = keyed(site.put("/03", records), "list", status=["s"])
    run = engine.sync(source, **room_for(2, "abort"))
    assert run.events == {"STATUS_CHANGE": 1, "MOVED": 18, "NEW": 1, "REMOVED": 1}
    assert (run.holds, engine.urls(), len(engine.live)) == ([], {source["url"]}, 20)
    assert {row.cause for row in run.rows} == {None}
    assert engine.sync(source, force=True).result.counts == {"SNAPSHOT_NO_DIFF": 20}
    assert engine.forget(source).events == {"REMOVED": 20}


def test_the_text_form_folds_the_records_that_only_moved(site, engine):
    engine.sync(keyed(site.put("/02", numbered(20)), "list"))
    run = engine.sync(keyed(site.put("/03", numbered(19) + numbered(1, 19, a=1)), "list"))
    _, change, moved = describe_changes(run.rows, lookup=None)
    assert change.startswith("UPDATED [19]")
    assert moved == "MOVED: 19 records are as before, under a new URL"


def test_old_records_stay_until_their_new_versions_are_in(site, engine):
    engine.sync(keyed(site.put("/old", numbered(4)), "list"))
    moved = keyed(site.url("/new"), "list")
    assert (engine.sync(moved).reasons, len(engine.live)) == (["http_404"], 4)
    site.put("/new", numbered(1) + numbered(3, 1, a=1))
    for events in ({"MOVED": 1, "UPDATED": 2}, {"UPDATED": 1}):
        assert engine.sync(moved, **room_for(2, "commit")).events == events
        assert len(engine.live) == 4
        assert verify(engine.store, engine.stream).damage == []
    assert engine.urls() == {moved["url"]}


def test_a_mass_removal_is_still_held_over_several_urls(site, engine):
    engine.sync(keyed(site.put("/1", numbered(20)), "list"))
    short = engine.sync(keyed(site.put("/2", numbered(5)), "list"))
    assert (short.events, short.holds) == ({"MOVED": 5}, ["removals"])
    healed = engine.sync(keyed(site.put("/1", numbered(20)), "list"))
    assert (healed.events, healed.holds, engine.urls()) == ({"MOVED": 5}, [], {site.url("/1")})


def test_a_window_keeps_what_the_new_url_lacks(site, engine):
    engine.sync(keyed(site.put("/1", numbered(3)), "list", mode="window"))
    run = engine.sync(keyed(site.put("/2", numbered(2, 2)), "list", mode="window"))
    assert (run.events, len(engine.live)) == ({"MOVED": 1, "NEW": 1}, 4)
    assert engine.sync(keyed(site.url("/2"), "list")).events == {"REMOVED": 2}


def test_a_renamed_column_and_a_respelled_header_under_a_new_url(site, engine):
    engine.sync(keyed(site.put("/1", "id,Full Name,a\n1,Ann,x\n2,Bo,y\n"), "list"))
    run = engine.sync(keyed(site.put("/2", "ID;full_name;b\n1;Ann;x\n2;Bo;y\n"), "list"))
    assert (run.events, {row.cause for row in run.rows}) == ({"UPDATED": 2}, {"schema"})


@pytest.mark.parametrize("together", [True, False])
def test_a_record_stays_for_another_source_that_has_it(site, engine, together):
    old = site.put("/1", numbered(2))
    new = site.put("/2", numbered(2))
    engine.sync(keyed(old, "one"), keyed(old, "two"))
    if together:
        assert engine.sync(keyed(new, "one"), keyed(new, "two")).events == {"MOVED": 2}
    else:
        assert engine.sync(keyed(new, "one"), **room_for(1, "abort")).rows == []
        assert engine.sync(keyed(new, "one")).events == {"NEW": 2}
        assert engine.sync(keyed(new, "two")).events == {"REMOVED": 2}
    assert (engine.urls(), verify(engine.store, engine.stream).damage) == ({new}, [])


def test_a_skipped_row_keeps_its_record_and_hides_no_rename(site, engine):
    engine.sync(keyed(site.put("/1", "id,a\n1,x\n2,y\nA B,z\n"), "list", badRows="skip"))
    url = site.put("/2", "id,b\n1,x\n2,y\nA  B,z,z\n")
    run = engine.sync(keyed(url, "list", badRows="skip"))
    assert (run.events, {row.cause for row in run.rows}) == ({"UPDATED": 2}, {"schema"})
