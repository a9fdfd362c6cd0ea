"""Fields that a whole list renames, adds or drops."""

import pytest

from tests.support.records import keyed, numbered
from tests.sync.test_turns import room_for


def table(header="id,name,status", row="{n},Firm {n},{status}", revoked=None):
    rows = (row.format(n=n, status="revoked" if n == revoked else "active") for n in range(12))
    return "\n".join([header, *rows, ""])


def real(run):
    return [row for row in run.rows if not row.cause and not row.deleted]


def notices(run):
    return [notice.message for notice in run.result.notices if notice.kind == "schema_changed"]


@pytest.mark.parametrize(
    ("header", "row", "said"),
    [
        ("id,firm,status", "{n},Firm {n},{status}", "'name' was renamed to 'firm'"),
        ("id,status", "{n},{status}", "'name' was dropped"),
        ("id,name,status,note", "{n},Firm {n},{status},", "'note' was added"),
        ("id,a,firm,status", "{n},,Firm  {n},{status}", "to 'firm', 'a' was added"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"duplicates": "group"}])
def test_one_notice_and_the_real_change_stands_out(site, engine, header, row, said, options):
    source = keyed(site.put("/d", table()), status=["status"], **options)
    engine.sync(source)
    site.put("/d", table(header, row, revoked=7))
    run = engine.sync(source)
    (changed,) = real(run)
    fields = changed.changes[0].items[0].changes if options else changed.changes
    assert (changed.event, [field.path for field in fields]) == ("STATUS_CHANGE", ["status"])
    assert [row.cause for row in run.rows].count("schema") == 22
    (notice,) = notices(run)
    assert said in notice.replace("rows.", "")
    again = engine.sync(source, force=True)
    assert (again.rows, notices(again)) == ([], [])


def test_a_new_value_in_a_renamed_or_added_column_is_real(site, engine):
    engine.sync(keyed(site.put("/d", "id,name\n1,A\n2,B\n3,C\n4,D\n")))
    run = engine.sync(keyed(site.put("/d", "id,firm,note\n1,A,\n2,B,\n3,X,\n4,D,fined\n")))
    assert [row.to_json()["changes"] for row in real(run)] == [
        [{"path": "firm", "before": "C", "after": "X"}],
        [{"path": "note", "before": None, "after": "fined"}],
    ]


def test_a_field_is_renamed_within_arrays(site, engine):
    def listing(name):
        return [{"id": n, "sites": [{name: f"{n}a"}, {name: f"{n}b"}]} for n in range(3)]

    engine.sync(keyed(site.put("/d", listing("zip"))))
    run = engine.sync(keyed(site.put("/d", [*listing("postcode"), {"id": 9}])))
    assert [row.event for row in real(run)] == ["NEW"]
    assert notices(run) == [
        "the list's fields changed: 'sites.zip' was renamed to 'sites.postcode'"
    ]


@pytest.mark.parametrize(
    ("before", "after", "count"),
    [
        (numbered(2, barred=True) + numbered(8, 2), numbered(10), 2),
        (numbered(2, open=True) + numbered(8, 2), numbered(2, shut=True) + numbered(8, 2), 2),
        (numbered(10, a=1), numbered(9) + numbered(1, 9, a=1), 9),
        (numbered(10, a=1), numbered(10) + numbered(1, 10, a=1), 11),
        (numbered(10, a={"b": 1}), numbered(10, a=None), 10),
    ],
    ids=["rare flag", "another flag", "one keeps it", "a new one has it", "emptied"],
)
def test_what_the_whole_list_did_not_do_is_real(site, engine, before, after, count):
    engine.sync(keyed(site.put("/d", before)))
    run = engine.sync(keyed(site.put("/d", after)))
    assert (len(real(run)), notices(run)) == (count, [])


def test_records_outside_a_window_do_not_hide_a_rename(site, engine):
    engine.sync(keyed(site.put("/d", numbered(6, a="x")), mode="window"))
    run = engine.sync(keyed(site.put("/d", numbered(3, b="x")), mode="window"))
    assert {row.cause for row in run.rows} == {"schema"}


def test_schema_rows_wait_behind_real_changes_and_keep_their_cause(site, engine):
    source = keyed(site.put("/d", table()))
    engine.sync(source)
    site.put("/d", table("id,firm,status", revoked=11))
    runs = [engine.sync(source, **room_for(5, "abort")) for _ in range(4)]
    assert [len(real(run)) for run in runs] == [1, 0, 0, 0]
    assert [len(notices(run)) for run in runs] == [1, 0, 0, 0]
    assert [[row.cause for row in run.rows].count("schema") for run in runs] == [8, 10, 4, 0]


def test_an_xml_element_is_renamed_though_it_is_empty_in_most_records(site, engine):
    def listing(name):
        texts = ["a", "b", "", "", ""]
        entries = (f"<e><id>{n}</id><{name}>{text}</{name}></e>" for n, text in enumerate(texts))
        return f"<l>{''.join(entries)}</l>"

    engine.sync(keyed(site.put("/d", listing("remark"))))
    run = engine.sync(keyed(site.put("/d", listing("note"))))
    assert (run.events, real(run), len(notices(run))) == ({"UPDATED": 2}, [], 1)
    assert notices(engine.sync(keyed(site.url("/d")), force=True)) == []


def test_an_xml_element_that_other_records_keep_empty_is_not_dropped(site, engine):
    def listing(*bans):
        return "<l>" + "".join(f"<e><id>{n}</id>{ban}</e>" for n, ban in enumerate(bans)) + "</l>"

    engine.sync(keyed(site.put("/d", listing(*["<ban>yes</ban>"] * 3, "<ban/>"))))
    run = engine.sync(keyed(site.put("/d", listing("", "", "", "<ban/>"))))
    assert (len(real(run)), notices(run)) == (3, [])


@pytest.mark.parametrize("path", ["/d", "/moved"])
def test_a_field_that_other_records_had_is_no_new_name(site, engine, path):
    approved = [{"id": n, "approved": f"day {n}"} for n in range(6)]
    pending = [{"id": n, "pending": f"day {n}"} for n in range(2)]
    engine.sync(keyed(site.put("/d", pending + approved[2:])) | {"name": "firms"})
    run = engine.sync(keyed(site.put(path, approved)) | {"name": "firms"})
    changed = [row.record["id"] for row in real(run) if row.event == "UPDATED"]
    assert (changed, notices(run)) == ([0, 1], [])


@pytest.mark.parametrize(
    ("before", "after", "changed"),
    [("ab    ", "a     ", "01"), ("a     ", "      ", "0"), ("abcdef", "ABCDE ", "012345")],
    ids=["one of two is lifted", "the only one is lifted", "the others are recoded"],
)
def test_a_value_lost_in_a_rename_that_cannot_be_proved_is_real(
    site, engine, before, after, changed
):
    def listing(column, cells):
        return f"id,{column}\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells))

    engine.sync(keyed(site.put("/d", listing("ban", before))))
    run = engine.sync(keyed(site.put("/d", listing("restriction", after))))
    assert "".join(row.record["id"] for row in real(run)) == changed
    assert all(row.changes[0].path == "ban" for row in real(run))


def test_a_full_column_is_dropped_though_an_empty_one_is_added(site, engine):
    engine.sync(keyed(site.put("/d", table())))
    run = engine.sync(keyed(site.put("/d", table("id,note,status", "{n},,{status}"))))
    assert (run.events, real(run)) == ({"UPDATED": 12}, [])


@pytest.mark.parametrize("options", [{}, {"duplicates": "group"}])
def test_a_watch_follows_a_renamed_column_once_it_is_corrected(site, engine, options):
    engine.sync(keyed(site.put("/d", table()), watch=["status"], status=["status"], **options))
    url = site.put("/d", table("id,name,state", revoked=7))
    run = engine.sync(keyed(url, watch=["state"], status=["state"], **options))
    (changed,) = real(run)
    (field,) = changed.changes[0].items[0].changes if options else changed.changes
    assert (changed.event, field.before, field.after) == ("STATUS_CHANGE", "active", "revoked")
    assert "'status' was renamed to 'state'" in notices(run)[0].replace("rows.", "")
