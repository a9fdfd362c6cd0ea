"""Inputs that could pass for other records than they hold."""

import pytest

from deltasync.errors import SourceError
from deltasync.model.records import Records
from deltasync.records.column_memory import ColumnMemory
from deltasync.records.file import RecordFile
from tests.support.records import keyed


def read(text, **options):
    return [
        record
        for _, record in RecordFile(
            text.encode(), None, Records(key=("id",), **options), ColumnMemory()
        )
    ]


def test_an_empty_list_beside_a_failure_flag_is_an_error():
    for flag in ('"success": false', '"ok": false', '"status": "ERROR"', '"errorMessage": "busy"'):
        with pytest.raises(SourceError, match="sent an error"):
            read(f'{{"items": [], {flag}}}', path="items")
    assert (
        read('{"items": [], "success": true, "status": "OK", "errorMessage": ""}', path="items")
        == []
    )


def test_a_separator_hint_is_not_a_record():
    assert read("sep=;\n1;a\n", columns=("id", "name")) == [{"id": "1", "name": "a"}]


def test_a_header_repeated_in_another_spelling_is_not_a_record():
    text = "id,full  name\n1,a\n\ufeffid,full  name\n2,b\nID,Full_Name\nID,Idaho\n"
    assert [record["id"] for record in read(text)] == ["1", "2", "ID"]


def test_a_row_that_spells_the_key_does_not_displace_a_header_with_an_unnamed_column():
    text = ",id,name\n0,HI,Hawaii\n1,ID,Idaho\n2,IL,Illinois\n"
    assert [record["id"] for record in read(text)] == ["HI", "ID", "IL"]


@pytest.mark.parametrize("status", [204, 404])
def test_a_promised_page_that_does_not_come_fails_the_listing(site, engine, status):
    first = b'{"rows": [{"id": 1}], "more": true}'
    site.pages["/api"] = lambda request: (
        (200, {}, first) if request.path.endswith("=1") else (status, {}, b"")
    )
    run = engine.sync(
        keyed(
            site.url("/api"),
            paginate={"type": "page", "more": "more"},
            path="rows",
            notFound="empty",
        )
    )
    assert (run.rows, run.reasons) == ([], ["incomplete"])


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("ID,Idaho\nIL,Illinois\n", ["ID", "IL"]),
        ("id,Indonesian\n", ["id"]),
        ("ID,83\nIL,60\n", ["ID", "IL"]),
        ("ID,State Name\nID,Idaho\n", ["ID"]),
        ("ID,Population\nIL,12\n", ["IL"]),
        ("id,Label\nA7,Tea\n", ["A7"]),
    ],
)
def test_a_first_row_needs_more_than_its_key_cell_to_be_a_header(text, keys):
    assert [record["id"] for record in read(text, columns=("id", "name"))] == keys


@pytest.mark.parametrize(
    "second_table",
    ["name,id\nb,2", "id,town\n2,Ely", "Revoked,\nid,name,date\n2,b,2021"],
    ids=["reordered", "renamed", "wider"],
)
@pytest.mark.parametrize("bad_rows", ["fail", "skip"])
def test_a_second_table_is_neither_read_as_the_first_nor_in_its_place(second_table, bad_rows):
    with pytest.raises(SourceError, match="is a header with other columns"):
        read(f"id,name\n1,a\n\n{second_table}\n", bad_rows=bad_rows)


def test_a_record_may_spell_the_key_as_the_header_does():
    assert [record["id"] for record in read("id,name\nhu,Magyar\nid,Bahasa\n")] == ["hu", "id"]


def test_a_first_row_with_only_its_key_is_no_title():
    records = read("Firms\n1\n2,b\n", columns=("id", "name"), short_rows="pad")
    assert [record["id"] for record in records] == ["1", "2"]


def test_attributes_that_differ_by_their_prefix_are_both_kept():
    (record,) = read('<r><f lang="a" xml:lang="b"><id>1</id></f></r>')
    assert record == {"@lang": "a", "@xml:lang": "b", "id": "1"}
