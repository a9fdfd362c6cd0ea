import pytest

from deltasync.delta.comparison import Comparison
from deltasync.delta.fields import field_changes, status_changed
from deltasync.errors import InvalidRequest
from deltasync.model.records import Paginate, Records

UNORDERED_SITES = Comparison(unordered=frozenset({"sites"}))


def test_watch_and_ignore_reach_through_arrays(read):
    record = {
        "id": 1,
        "x": 0,
        "a.b": 1,
        "items": [{"p": 1, "seen": 2}, {"seen": 3}],
        "meta": {"at": 4, "state": "on"},
    }
    assert read([record], watch=["items.p", "a.b"]) == [{"id": 1, "a.b": 1, "items": [{"p": 1}]}]
    kept = {"id": 1, "a.b": 1, "items": [{"p": 1}, {}], "meta": {"state": "on"}}
    assert read([record], ignore=["x", "items.seen", "meta"], status=["meta.state"]) == [kept]


def test_an_ignored_field_decides_neither_order_nor_presence(read):
    options = {"ignore": ["items.at", "meta.at"], "unordered": ["items", "items.tags"]}
    before = {"id": 1, "items": [{"at": 1, "tags": [2, 1]}, {"at": 2, "tags": [0]}]}
    after = {
        "id": 1,
        "items": [{"at": 1, "tags": [0]}, {"at": 2, "tags": [1, 2]}],
        "meta": {"at": 5},
    }
    assert (
        read([before], **options)
        == read([after], **options)
        == [{"id": 1, "items": [{"tags": [0]}, {"tags": [1, 2]}]}]
    )


def test_nulls_and_packed_lists(read):
    records = read("id,p,q\n1,b; a,NA\n2,NA,x\n", nulls=["NA"], split={"p": ";"}, unordered=["p"])
    assert records == [{"id": "1", "p": ["a", "b"], "q": None}, {"id": "2", "p": [], "q": "x"}]


def test_a_group_has_one_shape_and_no_order(read):
    rows = [{"id": 1, "a": "y"}, {"id": 2, "a": "z"}, {"id": 1, "a": "x"}]
    assert read(rows, duplicates="group") == [
        {"id": 1, "rows": [rows[2], rows[0]]},
        {"id": 2, "rows": [rows[1]]},
    ]


def test_changes_tell_true_from_1_and_null_from_missing():
    assert list(
        field_changes({"a": 1, "b": None, "c": {"d": 1}}, {"a": True, "c": {"d": 1.0}})
    ) == [
        {"path": "a", "before": 1, "after": True},
        {"path": "b", "before": None, "after": None, "missing": "after"},
    ]


def test_an_item_that_moves_in_an_unordered_array_keeps_its_status():
    before, after = ({"sites": [{"state": state} for state in states]} for states in ("ab", "ba"))
    assert status_changed(before, after, ["sites.state"])
    assert not status_changed(before, after, ["sites.state"], UNORDERED_SITES)


def test_items_of_an_unordered_array_that_trade_their_status_have_a_new_one():
    def record(*sites):
        return {"sites": [{"city": city, "state": state} for city, state in sites]}

    before = record(("Bern", "open"), ("Oslo", "shut"))
    traded = record(("Bern", "shut"), ("Oslo", "open"))
    renamed = record(("Oslo", "shut"), ("Zug", "open"))
    assert status_changed(before, traded, ["sites.state"], UNORDERED_SITES)
    assert not status_changed(before, renamed, ["sites.state"], UNORDERED_SITES)


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (Records, {"ignore": ["id"]}, "both `key` and `ignore`"),
        (Records, {"columns": ["a"]}, "not in `columns`"),
        (Records, {"delimiter": "\\t"}, "one character"),
        (Records, {"encoding": "zip"}, "not a text encoding"),
        (Records, {"format": "xml", "delimiter": ";"}, "change `format`"),
        (Records, {"join": [{"member": "a", "into": "b"}]}, "needs `member`"),
        (Paginate, {"type": "token", "next": "a"}, "needs `param`"),
        (Paginate, {"type": "link", "size": 5}, "no use for `size`"),
    ],
)
def test_options_that_clash_name_the_mend(model, options, words):
    with pytest.raises(InvalidRequest, match=words):
        model.parse(options | ({"key": ["id"]} if model is Records else {}))
