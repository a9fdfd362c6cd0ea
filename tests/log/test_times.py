"""Finding a cursor by a date or time."""

from dataclasses import replace
from datetime import date, datetime, timedelta, timezone

import pytest

from deltasync.clock import ms_of, timestamp
from deltasync.errors import CursorGap, InvalidRequest
from deltasync.log.commit import commit_key
from deltasync.log.head import HEAD
from deltasync.log.read.queries import LogQueries
from deltasync.log.read.reader import Reader
from deltasync.model.points import moment_ms
from deltasync.model.queries import ChangesQuery, SnapshotQuery
from deltasync.storage.memory import MemoryLog
from deltasync.storage.ports import Write
from tests.support.site import page


def commit_at(engine, site, moment):
    engine.clock.skipped_s += ms_of(moment) / 1000 - engine.clock.now()
    return engine.sync(site.put("/p", page(A=f"As of {moment}."))).rows[0]


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("2026-03-03", "2026-03-03T23:59:59.999Z"),
        ("2026-03-03T09:30", "2026-03-03T09:30:00.000Z"),
        ("2026-03-03 09:30:15", "2026-03-03T09:30:15.000Z"),
        ("2026-03-03t09:30:15.123999z", "2026-03-03T09:30:15.123Z"),
        ("2026-03-03T00:30+0100", "2026-03-02T23:30:00.000Z"),
        ("2026-3-3 9:30 UTC", "2026-03-03T09:30:00.000Z"),
        ("2026-03-03 09:30:15 -0500", "2026-03-03T14:30:15.000Z"),
        (" 2026/03/04 ", "2026-03-04T23:59:59.999Z"),
        ("3 march 2026", "2026-03-03T23:59:59.999Z"),
        ("04-MAR-2026", "2026-03-04T23:59:59.999Z"),
        ("Mar 4, 2026, 14:00", "2026-03-04T14:00:00.000Z"),
        (date(2026, 3, 3), "2026-03-03T23:59:59.999Z"),
        (datetime(2026, 3, 3), "2026-03-03T00:00:00.000Z"),
        (datetime(2026, 3, 3, tzinfo=timezone(timedelta(hours=-5))), "2026-03-03T05:00:00.000Z"),
    ],
)
def test_what_a_date_or_time_means(given, meant):
    assert timestamp(moment_ms(SnapshotQuery.parse({"at": given}).at)) == meant


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("03/04/2026", "write a date as"),
        ("", "write a date as"),
        ("26-03-04", "write a date as"),
        ("3 March", "write a date as"),
        ("2026-03-03 9:30 pm", "write a date as"),
        ("2026-03-03 09:30 CET", "write a date as"),
        ("2026-03-03 25:00", "'25:00' is not a valid time"),
        ("9" * 5000, "too long"),
        ("2026-03-03T09:30 01:00", "%2B"),
        ("2026-02-30", "not a valid cursor, date or time"),
        ("-1", "from 0 up"),
        (1.5, "whole number"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_anything_else_is_refused(given, cause):
    with pytest.raises(InvalidRequest, match=f"^at: .*{cause}"):
        SnapshotQuery.parse({"at": given})


def test_a_date_without_hyphens_is_a_cursor_and_the_error_says_so(engine):
    with pytest.raises(CursorGap, match="a date needs its hyphens"):
        engine.reader.snapshot(SnapshotQuery.parse({"at": "20260303"}).at)


def test_a_time_stands_for_the_last_commit_by_then(engine, site):
    assert engine.reader.cursor_of("2031-03-03") == 0
    times = ("2031-03-02T12:00Z", "2031-03-03T12:00Z", "2031-03-05T12:00Z")
    rows = [commit_at(engine, site, moment) for moment in times]
    asked = ("0001-01-01", "2031-03-03T11:59", "2031-03-03", "2031-03-04", "9999-12-31")
    assert [engine.reader.cursor_of(moment) for moment in asked] == [0, 1, 2, 2, 3]
    assert [engine.reader.cursor_of(row.committed_at) for row in rows] == [1, 2, 3]

    log = LogQueries(engine.store, engine.stream)
    first = log.changes(ChangesQuery(after="2031-03-02", until="2031-03-04", max_bytes=1))
    last = log.changes(ChangesQuery(next=first.next))
    assert [(row.cursor, row.seq) for row in first.rows + last.rows] == [(2, 0), (2, 1)]
    assert (first.cursor, last.cursor, last.next) == (1, 2, None)


def test_a_clock_that_is_set_back_leaves_commits_in_order(engine, site):
    hours = ("10", "12", "11", "09", "13")
    rows = [commit_at(engine, site, f"2031-03-03T{hour}:00Z") for hour in hours]
    assert [row.committed_at[11:13] for row in rows] == ["10", "12", "12", "12", "13"]
    assert [engine.reader.cursor_of(row.committed_at) for row in rows] == [1, 2, 3, 4, 5]
    assert engine.reader.cursor_of("2031-03-03T11:30") == 1


class CountingLog(MemoryLog):
    reads = 0

    def get(self, *args, **options):
        self.reads += 1
        return super().get(*args, **options)

    def query(self, *args, **options):
        raise AssertionError("a search scans nothing")


def reader_of(engine, times_ms):
    """A reader of a log that has only commit records, with these times."""
    log = CountingLog()
    record = {"manifest": "m", "run_id": "r", "epoch": 1, "rows": 1, "counts": "{}"}
    for cursor, ms in enumerate(times_ms, 1):
        item = record | {"cursor": cursor, "committed_ms": ms}
        log.transact("default", [Write(commit_key(cursor), item), Write(HEAD, {"cursor": cursor})])
    return Reader(replace(engine.store, log=log), "default")


@pytest.mark.parametrize("doublings", [4, 12])
def test_reads_grow_with_the_logarithm_of_the_history(engine, doublings):
    commits = 2**doublings - 1
    reader = reader_of(engine, range(1000, 1000 * commits + 1, 1000))
    for cursor in (0, 1, commits // 3, commits):
        reader.store.log.reads = 0
        assert reader.cursor_of(timestamp(1000 * cursor + 500)) == cursor
        assert reader.store.log.reads == 1 + doublings


def test_times_that_were_stored_out_of_order_still_give_a_boundary(engine):
    times_ms = [10, 50, 20, 30, 70, 5, 60, 80]
    reader = reader_of(engine, times_ms)
    found = [reader.cursor_of(timestamp(ms)) for ms in range(90)]
    assert found == sorted(found)
    bounds = [0, *times_ms, 90]
    assert all(bounds[cursor] <= ms < bounds[cursor + 1] for ms, cursor in enumerate(found))
