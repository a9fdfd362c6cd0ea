"""Skipping rows that are not records, and quotes that could swallow rows."""

import pytest

from deltasync.errors import SourceError
from tests.support.records import keyed, serve_api, zipped


def skipping(url, **options):
    return keyed(url, badRows="skip", **options)


def messages(run):
    return [notice.message for notice in run.result.notices if notice.kind == "skipped_row"]


def test_each_skipped_row_gets_a_notice(site, any_engine):
    body = "id,name\n1,A\n,Nobody\n# one, two\nN/A,x\n2,B\nAll rights reserved,\nMade on Monday"
    run = any_engine.sync(skipping(site.put("/d", body), nulls=["N/A"]))
    assert run.events == {"NEW": 2}
    for line, message in zip((3, 4, 5, 7, 8), messages(run), strict=True):
        assert f"line {line} " in message


def test_notices_are_bounded(site, engine):
    run = engine.sync(skipping(site.put("/d", "id,name\n1,A\n" + ",x\n" * 500)))
    assert messages(run)[-1] == "skipped 450 more row(s)"


@pytest.mark.parametrize("row", ["Ash, Ltd,2,Ely", "Ash,2,Ely, Cambs", "Ash,2", "2,Ely"])
def test_a_skipped_row_never_removes_its_record(site, engine, row):
    source = skipping(site.put("/d", "name,id,town\nA,1,x\nAsh,2,Ely\nC,3,x\n"))
    engine.sync(source)
    site.put("/d", f"name,id,town\nA,1,x\n{row}\n")
    assert [row.record["id"] for row in engine.sync(source).rows] == ["3"]
    again = engine.sync(source)
    assert (again.rows, len(messages(again))) == ([], 1)
    site.put("/d", "name,id,town\nA,1,x\n")
    assert engine.sync(source).events == {"REMOVED": 1}


def test_a_group_that_may_lack_a_row_stays_as_it_was(site, engine):
    source = skipping(site.put("/d", "id,a\n1,x\n1,y\n"), duplicates="group")
    engine.sync(source)
    site.put("/d", "id,a\n1,x\n1,y,z\n")
    assert engine.sync(source).rows == []


def test_a_record_that_may_lack_a_joined_row_stays_as_it_was(site, engine):
    def publish(fines):
        return site.put("/d", zipped({"firms": "id\n1\n2\n", "fines": f"id,sum\n2,1\n{fines}\n"}))

    source = skipping(publish("1,5"), member="firms", join=[{"member": "fines", "into": "fines"}])
    engine.sync(source)
    publish("1,5,000")
    run = engine.sync(source)
    assert run.rows == []
    assert "fines, line 3" in messages(run)[0]


def test_a_skipped_row_counts_towards_offsets_and_keeps_its_record(site, engine):
    rows = [[number, "x"] for number in range(6)]
    url = serve_api(site, lambda query: {"rows": rows[int(query["offset"]) :][:3], "count": 6})
    options = {"path": "rows", "columns": ["id", "a"], "total": "count"}
    source = skipping(url, paginate={"type": "offset"}, **options)
    engine.sync(source)
    rows[4].append("more")
    run = engine.sync(source)
    assert (run.rows, run.reasons) == ([], [])
    assert ["page 2, record 2" in message for message in messages(run)] == [True]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('[{"message": "Try later"}]', "no row is a record"),
        ("id,a,b\n1,x,y\n2,x", "truncated"),
        ('id,a,b\n1,x,y\n2,"x\n3\n4,z"\n', "quotes join line 3"),
    ],
)
def test_what_may_hide_records_is_never_skipped(read, body, words):
    with pytest.raises(SourceError, match=words):
        read(body, badRows="skip")


@pytest.mark.parametrize("delimiter", "\t|,;")
@pytest.mark.parametrize("ending", ['12"', '"Heroes"', "none"])
def test_a_lone_quote_swallows_no_rows(read, delimiter, ending):
    body = f'id,title\n1,"Autumn\n2,Plain song\n3,{ending}\n'.replace(",", delimiter)
    with pytest.raises(SourceError, match='quotes: "none"'):
        read(body)
    titles = [record["title"] for record in read(body, quotes="none")]
    assert titles == ['"Autumn', "Plain song", ending]


@pytest.mark.parametrize(
    "body",
    [
        'id\ta\tb\n1\tx\t"Autumn\n2\t12"\n',
        'id\t"a\tb\n1\t12"\tx\n2\ty\tz\n',
        'id,a\nAAPL,"\nIBM,"\n',
        'id\n"Autumn\n12"\n',
    ],
    ids=["short row", "header", "keys of letters", "one column"],
)
def test_a_lone_quote_is_found_in_any_row(read, body):
    with pytest.raises(SourceError, match='quotes: "none"'):
        read(body)


@pytest.mark.parametrize(
    ("delimiter", "cell", "options"),
    [
        ("\t", "one\ntwo", {}),
        ("\t", "one\ttwo\nthree", {}),
        (",", "12 Main St\nEly, Cambs", {}),
        ("\t", "one\n2\ttwo", {"quotes": "standard"}),
    ],
)
def test_a_quoted_cell_may_have_several_lines(read, delimiter, cell, options):
    body = f'id{delimiter}a\n1{delimiter}"{cell}"\n'
    assert read(body, **options) == [{"id": "1", "a": cell}]
