import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from deltasync import Client, StoreUnavailable
from deltasync.clock import Clock
from deltasync.log.read.queries import LogQueries
from deltasync.mirror import loop
from deltasync.mirror.targets import database_at
from tests.mirror.places import snapshot
from tests.mirror.server import PASSWORD
from tests.support.site import page


@pytest.fixture
def say(site, sync):
    return lambda *texts: [sync(site.put("/p", page(A=text, B="Stays."))) for text in texts]


@pytest.mark.parametrize("table", ["chunks", "a\"; DROP TABLE x; --'%s?é", "c"])
def test_a_table_starts_from_a_snapshot_and_follows(place, say, client, cli, table, monkeypatch):
    monkeypatch.setattr(loop, "COMMITS_PER_TRANSACTION", 2)
    say("One.", "Two.")
    assert cli("mirror", place.target, "--table", table).out == "At cursor 2: 2 added, 0 removed.\n"
    say("Three.", "Two.", "Four.")
    assert cli("mirror", place.target, "--table", table).status == 0
    assert (place.cursor(), place.rows(table)) == (5, snapshot(client))
    assert cli("mirror", place.target, "--table", table).out == "At cursor 5: 0 added, 0 removed.\n"


def test_another_stream_is_refused_until_a_rebuild(place, say, site, client, cli):
    say("One.")
    cli("mirror", place.target)
    assert cli("mirror", place.target, "--store", "typo", "--rebuild").status == 2
    with Client("other", allow_named_hosts=True) as other:
        other.sync(site.put("/q", page(A="Other.")))
        for store in ("typo", "other"):
            refused = cli("mirror", place.target, "--store", store)
            assert (refused.status, "--rebuild" in refused.err, place.rows()) == (
                2,
                True,
                snapshot(client),
            )
        assert cli("mirror", place.target, "--store", "other", "--rebuild").status == 0
        assert place.rows() == snapshot(other)


def test_a_table_that_is_not_a_mirror_is_left_alone(place, say, cli):
    say("One.")
    place.run("CREATE TABLE chunks AS SELECT 7 AS mine")
    refused = cli("mirror", place.target, "--rebuild")
    assert (refused.status, "not a mirror" in refused.err, place.run("SELECT * FROM chunks")) == (
        2,
        True,
        [(7,)],
    )


def test_a_dropped_table_is_made_again_and_a_later_schema_is_refused(place, say, client, cli):
    say("One.")
    cli("mirror", place.target)
    place.run("DROP TABLE chunks")
    assert (cli("mirror", place.target).status, place.rows()) == (0, snapshot(client))
    place.run("UPDATE deltasync_mirrors SET schema_version = 2")
    assert "upgrade" in cli("mirror", place.target, "--rebuild").err


def test_mirrors_at_once_apply_each_row_once(place, say, client):
    def mirror(_):
        with Client() as own:
            return loop.catch_up(own, database_at(place.target, "chunks").writing).added

    for text, added in (("One.", 2), ("Two.", 1)):
        say(text)
        with ThreadPoolExecutor(4) as pool:
            assert sum(pool.map(mirror, range(4))) == added
        assert place.rows() == snapshot(client)


def test_readers_see_the_old_cursor_during_a_rebuild(place, say, cli):
    say("One.")
    cli("mirror", place.target)
    with database_at(place.target, "chunks").writing() as table:
        table.clear()
        assert place.run("SELECT count(*) FROM chunks") == [(2,)]


def test_awkward_records_are_kept(place, site, sync, cli):
    long = " ".join(f"w{n}-x{n}" for n in range(20_000))
    record = {"id": 1, "nul": "a\0b", "spelt": "\\u0000", "huge": 10**40 + 1, "long": long}
    assert (
        sync({"url": site.put("/r.json", [record]), "records": {"key": ["id"]}}).outcome
        == "committed"
    )
    assert cli("mirror", place.target).status == 0
    [row] = place.rows().values()
    assert json.loads(row["text"]) == record
    assert row["record"] == record | ({"nul": "a\ufffdb"} if "://" in place.target else {})


def test_follow_rides_out_outages_of_either_side(postgres, server, say, client, cli, monkeypatch):
    def unavailable(*_):
        raise StoreUnavailable("the log is away")

    def script():
        yield say("One.")
        yield server.stop()
        with monkeypatch.context() as patch:
            patch.setattr(LogQueries, "changes", unavailable)
            yield server.start()
        yield say("Two.")
        raise KeyboardInterrupt

    def sleep(_, seconds):
        if not steps.gi_running:
            next(steps)

    steps = script()
    monkeypatch.setattr(Clock, "sleep", sleep)
    done = cli("mirror", postgres.target, "--follow")
    assert (done.status, postgres.cursor(), postgres.rows()) == (130, 2, snapshot(client))
    assert "PostgreSQL cannot be used now" in done.err and "the log is away" in done.err
    assert postgres.run(
        "SELECT text FROM chunks WHERE search @@ websearch_to_tsquery('english', 'two')"
    ) == [("Two.",)]


@pytest.mark.parametrize("tail", ["x", "@x", "/x", "%zz", " x", "?x"])
def test_a_password_is_never_printed(postgres, client, cli, tail):
    done = cli("mirror", postgres.target.replace(PASSWORD, PASSWORD + tail + PASSWORD))
    assert done.status in (1, 2) and PASSWORD not in done.out + done.err


@pytest.mark.parametrize(
    "words", [["mysql://a:secret@b/c"], ["dbname=a password=secret"], ["a", "password=secret"]]
)
def test_other_connection_strings_are_not_taken_for_files(client, cli, words):
    done = cli("mirror", *words)
    assert (done.status, "secret" in done.err, list(Path().iterdir())) == (2, False, [])


def test_a_file_that_is_no_database_is_left_alone(client, cli):
    Path("notes.txt").write_text("Mine. " * 100)
    assert (cli("mirror", "notes.txt").status, Path("notes.txt").read_text()) == (2, "Mine. " * 100)


def test_the_stores_own_log_is_no_target(say, cli):
    say("One.")
    done = cli("mirror", ".deltasync/log.sqlite")
    assert (done.status, "own log" in done.err) == (2, True)


def test_a_follower_may_start_before_the_store_exists(say, cli, monkeypatch):
    def sleep(*_):
        if Path(".deltasync").exists():
            raise KeyboardInterrupt
        monkeypatch.setattr(Clock, "sleep", real_sleep)
        say("One.")
        monkeypatch.setattr(Clock, "sleep", sleep)

    real_sleep = Clock.sleep
    monkeypatch.setattr(Clock, "sleep", sleep)
    assert (
        cli("mirror", "docs.db", "--follow").out.splitlines()[-1]
        == "At cursor 1: 2 added, 0 removed."
    )
