"""The items of a changed array, and labels."""

import pytest

from deltasync.cli.rows import describe_changes
from deltasync.delta.change_lines import change_lines
from deltasync.delta.fields import field_changes
from deltasync.model.row import FieldChange
from tests.support.records import keyed

OSLO = {"city": "Oslo", "zip": "1"}
BERN = {"city": "Bern", "zip": "2"}


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        (["x", "y"], ["y", "x"], [("a", None, None, "the same items in another order")]),
        ([1, 1], [True, 1], [("a[1]", "1", None, "removed"), ("a[0]", None, "true", "added")]),
        ([OSLO, BERN], [BERN], [("a[0]", '{"city": "Oslo", "zip": "1"}', None, "removed")]),
        (
            [OSLO, BERN],
            [{"city": "Rome"}, BERN | {"zip": "9"}, OSLO],
            [("a[0]", None, '{"city": "Rome"}', "added"), ("a[1].zip", '"2"', '"9"', "Bern")],
        ),
        (
            [{"b": [OSLO, BERN]}],
            [{"b": [OSLO, BERN | {"zip": "9"}]}],
            [("a[0].b.1.zip", '"2"', '"9"', None)],
        ),
    ],
)
def test_only_the_items_that_differ_are_shown(before, after, lines):
    changes = map(FieldChange.model_validate, field_changes({"a": before}, {"a": after}))
    assert list(change_lines(changes)) == lines


def test_every_item_of_a_long_array_finds_its_other_version():
    before, after = ({"a": [{"n": n, "at": at} for n in range(500)]} for at in (1, 2))
    (change,) = field_changes(before, after)
    assert [(item["before"]["n"], item["index"]) for item in change["items"]] == [
        (n, n) for n in range(500)
    ]


def test_an_xml_element_that_begins_to_repeat_shows_the_new_one(site, engine):
    def publish(*cities):
        sites = "".join(f"<site><city>{city}</city></site>" for city in cities)
        return engine.sync(keyed(site.put("/d", f"<l><e><id>1</id>{sites}</e></l>"))).rows

    publish("Oslo")
    row, _ = publish("Oslo", "Bern")
    assert list(change_lines(row.changes)) == [("site[1]", None, '{"city": "Bern"}', "added")]


def test_the_text_form_has_the_label_and_the_item(site, engine):
    def publish(code):
        sites = [{"city": f"Town {n}", "zip": code if n == 31 else n} for n in range(60)]
        records = [{"id": 1, "title": "Knee\n\x1b[2Jtrial", "sites": sites}]
        return engine.sync(keyed(site.put("/d", records), label=["title"])).rows

    publish("111")
    _, block = describe_changes(publish("222"), lookup=None)
    heading, line = block.split("\n")
    assert heading.startswith("UPDATED Knee ") and "\x1b" not in heading
    assert line == '    sites[31].zip: "111" -> "222" (Town 31)'


def test_every_row_of_a_record_has_its_label_even_if_that_is_not_watched(site, engine):
    def publish(rows):
        url = site.put("/d", f"id,First Name,Last,n\n{rows}")
        run = engine.sync(keyed(url, watch=["n"], label=["first_name", "Last"]))
        return [(row.event, row.label) for row in run.rows]

    assert publish("1,Ann,Lee,1\n2,,Ng,1\n3,,,1\n") == [
        ("NEW", "Ann, Lee"),
        ("NEW", "Ng"),
        ("NEW", None),
    ]
    assert publish("1,Ann,Day,2\n3,,,1\n") == [
        ("UPDATED", "Ann, Day"),
        ("SUPERSEDED", "Ann, Lee"),
        ("REMOVED", "Ng"),
    ]
