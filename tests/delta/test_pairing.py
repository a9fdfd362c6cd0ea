from hypothesis import given, settings
from hypothesis import strategies as st

from deltasync.delta.fields import field_changes, status_changed
from deltasync.delta.pairing import Diff, linked, pair


def diff(url, before, after):
    return Diff(
        url, *([chunk.split("=") for chunk in side.split(",") if chunk] for side in (before, after))
    )


def events(*diffs):
    pair(diffs)
    return [
        (p.event, p.digest, p.partner and p.partner.digest) for one in diffs for p in one.arriving
    ]


def test_sections_that_swap_their_text_are_updates():
    swapped = diff("u", "Pump 1=on,Pump 2=off", "Pump 1=off,Pump 2=on")
    assert events(swapped) == [("UPDATED", "off", "on"), ("UPDATED", "on", "off")]


def test_an_inserted_step_moves_the_later_ones():
    shifted = diff("u", "Step 1=a,Step 2=b", "Step 1=x,Step 2=a,Step 3=b")
    assert events(shifted) == [("NEW", "x", None), ("MOVED", "a", "a"), ("MOVED", "b", "b")]


def test_an_update_pairs_with_its_neighbour_in_a_long_section():
    split = diff("u", "S=a,S=keep,S=b", "S=a1,S=a2,S=keep,S=b1")
    assert events(split) == [("UPDATED", "a1", "a"), ("NEW", "a2", None), ("UPDATED", "b1", "b")]


def test_a_move_ties_two_pages_together():
    a, b, c = diff("a", "S=x", ""), diff("b", "", "T=y"), diff("c", "", "U=x")
    assert events(a, b, c) == [("NEW", "y", None), ("MOVED", "x", "x")]
    assert linked([a, b, c]) == [[a, c], [b]]


CHUNKS = st.lists(
    st.tuples(st.sampled_from(["A", "A #2", "B 1", "B 2"]), st.sampled_from("wxyz")), unique=True
)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(CHUNKS, CHUNKS), max_size=4))
def test_pairing_is_one_to_one_and_leaves_no_free_move_unused(versions):
    diffs = [Diff(str(n), before, after) for n, (before, after) in enumerate(versions)]
    pair(diffs)
    leaving, arriving = (
        [p for d in diffs for p in d.leaving],
        [p for d in diffs for p in d.arriving],
    )
    assert all(chunk.partner.partner is chunk for chunk in leaving + arriving if chunk.partner)
    assert all(
        (p.url, p.section) == (p.partner.url, p.partner.section)
        for p in arriving
        if p.event == "UPDATED"
    )
    assert not {p.digest for p in leaving if not p.partner} & {
        p.digest for p in arriving if not p.partner
    }
    for one in diffs:
        gone, came = (
            {(p.path, p.digest) for p in chunks} for chunks in (one.leaving, one.arriving)
        )
        assert set(one.before) - gone | came == set(one.after)


def test_field_changes_tell_true_from_one_and_null_from_missing():
    changes = field_changes({"a": {"b": 1, "c": 2}, "d": None}, {"a": {"b": True, "c": 2}})
    assert list(changes) == [
        {"path": "a.b", "before": 1, "after": True},
        {"path": "d", "before": None, "after": None, "missing": "after"},
    ]


def test_a_status_path_reaches_through_arrays():
    before = {"arms": [{"state": "open", "n": 1}]}
    assert status_changed(before, {"arms": [{"state": "shut", "n": 1}]}, ["arms.state"])
    assert not status_changed(before, {"arms": [{"state": "open", "n": 2}]}, ["arms.state"])
