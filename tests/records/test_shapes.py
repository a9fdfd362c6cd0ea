"""JSON that is not a list of objects, several paths, and files behind a landing page."""

import pytest

from deltasync.errors import SourceError
from deltasync.model.records import Records
from tests.support.records import keyed

COLUMNS = {"columns": ["id", "name"]}


@pytest.mark.parametrize(
    ("body", "options"),
    [
        ([[1, "A"], [2, None]], COLUMNS),
        ({"data": [[1, "A"], [2, None]]}, COLUMNS | {"path": "data"}),
        ([["ID", "name"], [1, "A"], [], [2, None]], {}),
        ([["ID", "Name"], [1, "A"], [2]], COLUMNS | {"shortRows": "pad"}),
        ([["ID", "Firm name"], [1, "A"], ["", None], [2, None]], COLUMNS),
        ('[1, "A"]\n[2, null]\n', COLUMNS),
        ('["id", "name"]\n[1, "A"]\n[2, null]\n', {}),
    ],
)
def test_rows_that_are_arrays(read, body, options):
    assert read(body, **options) == [{"id": 1, "name": "A"}, {"id": 2, "name": None}]


def test_a_row_on_a_line_of_its_own_may_hold_an_array(read):
    assert read('[1, ["A"]]\n', format="jsonl", **COLUMNS) == [{"id": 1, "name": ["A"]}]


@pytest.mark.parametrize("key", ["[1]", "{3F25}", "[[a]]"])
def test_delimited_text_with_columns_may_start_with_a_bracket(read, key):
    assert read(f"{key},A\n", **COLUMNS) == [{"id": key, "name": "A"}]


@pytest.mark.parametrize(
    ("body", "options", "words"),
    [
        ([[1, "A"]], {}, "name its values in `columns`"),
        ([[1, "A", "x"]], COLUMNS, "has 3 values, not 2"),
        ([[1]], COLUMNS, "shortRows"),
        ([{"id": 1}, "x"], {}, "'x', not a record"),
        (["Try later"], {"watch": "name"}, "'Try later', not a record"),
        ({"a": [{"id": 1}]}, {"path": ["a", "b"]}, "nothing at the `path` 'b'"),
    ],
)
def test_failures_name_their_cause(read, body, options, words):
    with pytest.raises(SourceError, match=words):
        read(body, **options)


def test_a_plain_list_syncs(site, engine):
    source = keyed(site.put("/hosts", ["a.example", "b.example"]), key="host")
    assert engine.sync(source).rows[0].record == {"host": "a.example"}
    site.put("/hosts", ["c.example", "b.example"])
    assert engine.sync(source).events == {"NEW": 1, "REMOVED": 1}


def test_a_message_in_place_of_objects_is_no_plain_list(site, engine):
    source = keyed(site.put("/d", [{"id": 1}]))
    engine.sync(source)
    site.put("/d", ["Try later"])
    run = engine.sync(source)
    assert (run.rows, run.reasons) == ([], ["not_records"])


def test_several_paths_are_one_list_whose_shape_is_learned_from_all(site, engine):
    def publish(people):
        firms = "<firm><id>2</id><aka>x</aka></firm><firm><id>3</id><aka>y</aka><aka>z</aka></firm>"
        return site.put("/l.xml", f"<l><people>{people}</people><firms>{firms}</firms></l>")

    source = keyed(publish("<p><id>1</id></p>"), path=["l.people.p", "l.firms.firm"])
    assert [row.record.get("aka") for row in engine.sync(source).rows] == [None, ["x"], ["y", "z"]]
    publish("")
    assert engine.sync(source).events == {"REMOVED": 1}


def test_one_name_means_a_list_of_one():
    short = Records.parse({"key": "id", "watch": "a", "path": "items"})
    assert short == Records.parse({"key": ["id"], "watch": ["a"], "path": ["items"]})


def landing(site, *months):
    links = "".join(f"<a href='files/Firms {month}.csv?v=1'>Get</a>" * 2 for month in months)
    page = site.put("/register", f"<a href='/help.csv'>Help</a>{links}")
    return keyed(page, download="firms *.csv")


def test_a_download_keeps_its_ids_when_its_link_changes(site, any_engine):
    site.put("/files/Firms%2002.csv?v=1", "id,a\n1,x\n2,x\n")
    site.put("/files/Firms%2003.csv?v=1", "id,a\n1,x\n2,y\n")
    any_engine.sync(landing(site, "02"))
    assert any_engine.sync(landing(site, "02")).rows == []
    assert site.hits[-1][1] == 304
    run = any_engine.sync(landing(site, "03"))
    assert (run.events, run.rows[0].source_url) == ({"UPDATED": 1}, site.url("/register"))


@pytest.mark.parametrize(
    ("months", "reason", "words"),
    [
        ((), "bad_download", "help.csv"),
        (("02", "03"), "bad_download", "2 links"),
        (("02",), "http_404", "links to"),
    ],
)
def test_a_download_needs_one_link_that_works(site, engine, months, reason, words):
    (failure,) = engine.sync(landing(site, *months)).result.failures
    assert failure.reason == reason
    assert words in failure.message
