import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deltasync.errors import StoreDamaged
from deltasync.log.objects import Objects, Writer
from deltasync.log.table import Table
from deltasync.storage.memory import MemoryObjects

KEYS = st.text("abé", max_size=3)


def update(objects, table, changes, block_bytes=40):
    writer = Writer(objects, "run", "state")
    return Table(objects, table.updated(sorted(changes.items()), len(changes), writer, block_bytes))


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.dictionaries(KEYS, st.none() | st.integers(0, 9), max_size=20), max_size=10), KEYS
)
def test_a_table_behaves_as_a_sorted_dict(updates, probe):
    objects, model = Objects(MemoryObjects(), "s"), {}
    table = Table(objects)
    for changes in updates:
        table = update(objects, table, changes)
        model = {key: value for key, value in (model | changes).items() if value is not None}
    assert table.load() == model
    assert table.get(probe) == model.get(probe)
    assert list(table.items(probe)) == sorted(entry for entry in model.items() if entry[0] >= probe)


def test_invariant_10_small_changes_leave_the_base_alone_and_segments_few():
    objects = Objects(MemoryObjects(), "s")
    table = update(objects, Table(objects), {f"{n:05d}": n for n in range(20_000)}, 4000)
    base = table.segments[0]
    for n in range(500):
        table = update(objects, table, {f"{n * 37:05d}": -n}, 4000)
        assert table.segments[0] == base
        assert len(table.segments) <= math.log2(500) + 2


def test_invariant_5_a_changed_or_missing_object_is_named():
    objects = Objects(MemoryObjects(), "s")
    ref = Writer(objects, "run", "log").json([1])
    objects.store.put(objects.key(ref), b"other bytes")
    with pytest.raises(StoreDamaged, match=f"{ref} does not match its hash"):
        objects.json(ref)
    objects.store.delete([objects.key(ref)])
    with pytest.raises(StoreDamaged, match=f"{ref} is missing"):
        objects.json(ref)
