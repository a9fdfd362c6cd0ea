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
