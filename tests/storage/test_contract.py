"""What the engine may assume of any back end."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from deltasync.errors import ConditionFailed
from deltasync.storage.ports import ObjectInfo, Write


def fill(store, *keys, partition="p"):
    store.log.transact(partition, [Write(key, {"name": key}) for key in keys])


def keys(store, prefix, limit=100, **options):
    return [key for key, _ in store.log.query("p", prefix, limit=limit, **options)]


def test_an_empty_store_has_nothing(store):
    assert store.log.get("p", "head") is None
    assert keys(store, "") == []
    assert store.objects.get("a/b") is None
    assert list(store.objects.list("a/")) == []


def test_values_keep_their_type_and_names_may_be_reserved_words(store):
    item = {
        "status": "é 😀\n\0",
        "size": 2**62,
        "zero": 0,
        "below": -1,
        "empty": "",
        "digits": "12",
        "a.b": 1,
    }
    store.log.transact("p", [Write("k", item)])
    for found in (store.log.get("p", "k"), store.log.query("p", "k", limit=1)[0][1]):
        assert found == item
        assert {name: type(value) for name, value in found.items()} == {
            n: type(v) for n, v in item.items()
        }


def test_an_update_sets_removes_and_leaves_the_rest(store):
    store.log.transact("p", [Write("k", {"a": 1, "b": 2, "c": 3})])
    store.log.transact("p", [Write("k", {"a": 9, "b": None, "never": None})])
    assert store.log.get("p", "k") == {"a": 9, "c": 3}


def test_an_item_without_attributes_still_exists(store):
    store.log.transact("p", [Write("k", {"a": None})])
    assert store.log.get("p", "k") == {}


def test_a_delete_removes_the_item_and_may_be_repeated(store):
    fill(store, "a", "b")
    for _ in range(2):
        store.log.transact("p", [Write("a", delete=True)])
    assert keys(store, "") == ["b"]


def test_a_check_writes_nothing(store):
    store.log.transact("p", [Write("absent", require={"a": None}), Write("k", {"a": 1})])
    store.log.transact("p", [Write("k", require={"a": 1})])
    assert store.log.query("p", "", limit=9) == [("k", {"a": 1})]


@pytest.mark.parametrize(
    "require", [{"n": 2}, {"n": "1"}, {"n": None}, {"other": 1}, {"n": 1, "other": ""}]
)
@pytest.mark.parametrize("action", [{"update": {"n": 5}}, {"delete": True}, {}])
def test_an_unmet_requirement_stops_the_whole_transaction(store, require, action):
    store.log.transact("p", [Write("k", {"n": 1})])
    with pytest.raises(ConditionFailed):
        store.log.transact(
            "p", [Write("a", {"n": 1}), Write("k", require=require, **action), Write("z", {"n": 1})]
        )
    assert store.log.query("p", "", limit=9) == [("k", {"n": 1})]


def test_an_item_can_be_written_once_only(store):
    store.log.transact("p", [Write("k", {"by": "first"}, require={"by": None})])
    with pytest.raises(ConditionFailed):
        store.log.transact("p", [Write("k", {"by": "second"}, require={"by": None})])
    assert store.log.get("p", "k") == {"by": "first"}


def test_a_transaction_takes_a_hundred_writes(store):
    names = [f"k#{n:03}" for n in range(100)]
    fill(store, *names)
    assert keys(store, "k#") == names


def test_partitions_are_apart(store):
    fill(store, "a")
    for other in ("P", "p2", "#streams"):
        fill(store, "b", partition=other)
    assert keys(store, "") == ["a"]
    assert store.log.get("p", "b") is None


def test_changing_what_was_read_does_not_change_the_store(store):
    fill(store, "k")
    store.log.get("p", "k").clear()
    store.log.query("p", "k", limit=1)[0][1].clear()
    assert store.log.get("p", "k") == {"name": "k"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["c#", "c#1", "c#10", "c#2", "c#~"]),
        ({"limit": 2}, ["c#", "c#1"]),
        ({"after": "c#1"}, ["c#10", "c#2", "c#~"]),
        ({"after": "c#15", "limit": 1}, ["c#2"]),
        ({"after": "c#~"}, []),
        ({"reverse": True, "limit": 2}, ["c#~", "c#2"]),
        ({"reverse": True, "after": "c#2"}, ["c#10", "c#1", "c#"]),
        ({"reverse": True, "after": "c#"}, []),
    ],
)
def test_a_query_pages_through_a_prefix_in_byte_order(store, options, expected):
    fill(store, "c#2", "d", "c#~", "c", "c#10", "C#1", "c#", "c$", "c#1")
    assert keys(store, "c#", **options) == expected


def test_a_prefix_is_not_a_pattern(store):
    fill(store, "a_%1", "abc1")
    assert keys(store, "a_%") == ["a_%1"]


def test_a_query_fills_its_limit_though_the_items_are_large(store):
    for n in range(5):
        store.log.transact("p", [Write(f"k{n}", {"text": "x" * 300_000})])
    assert keys(store, "k", limit=5) == ["k0", "k1", "k2", "k3", "k4"]


def test_competing_threads_lose_no_increment(store):
    def increment(_):
        while True:
            seen = store.log.get("p", "k")["n"]
            try:
                store.log.transact("p", [Write("k", {"n": seen + 1}, require={"n": seen})])
                return seen
            except ConditionFailed:
                continue

    store.log.transact("p", [Write("k", {"n": 0})])
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(increment, range(24))) == list(range(24))


@pytest.mark.parametrize("data", [b"", bytes(range(256)) * 5000], ids=["empty", "large"])
def test_an_object_comes_back_whole_and_a_second_put_is_harmless(store, data):
    for _ in range(2):
        store.objects.put("a/b/c", data)
    assert store.objects.get("a/b/c") == data
    assert list(store.objects.list("a/")) == [ObjectInfo("a/b/c", len(data))]


def test_a_listing_covers_all_depths_of_its_prefix_only(store):
    for key in ("s/a/1", "s/a/x/y/2", "s/ab/3", "t/a/4"):
        store.objects.put(key, b"12")
    assert sorted(store.objects.list("s/a/")) == [("s/a/1", 2), ("s/a/x/y/2", 2)]


def test_a_delete_takes_any_number_of_keys_missing_ones_too(store):
    for key in ("a/first", "a/kept", "a/last"):
        store.objects.put(key, b"x")
    store.objects.delete([])
    store.objects.delete(["a/first", *(f"b/{n}" for n in range(1001)), "a/last"])
    assert [info.key for info in store.objects.list("a/")] == ["a/kept"]
    assert store.objects.get("a/first") is None
