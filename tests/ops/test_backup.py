"""Backing up an embedded store, restoring it, and what its users then notice."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from deltasync import Client
from deltasync.errors import CursorGap, InvalidRequest, StoreDamaged
from deltasync.storage.local.sqlite import SqliteLog
from deltasync.storage.local.store import LOG_FILE
from tests.support.engine import Engine


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def client(folder):
    with Client(folder, allow_named_hosts=True) as opened:
        yield opened


@pytest.fixture
def edit(site, client):
    return lambda n: client.sync(site.put("/p", f"<p>Version {n}.</p>"), requests_per_second=1000)


def test_the_runbooks_restore_gives_the_store_back_and_followers_notice(
    client, edit, folder, tmp_path
):
    edit(1)
    assert client.backup(tmp_path / "backup").cursors == {"default": 1}
    edit(2)
    follower = client.follow(poll_s=0.01)
    assert next(follower).cursor == 2

    folder.rename(tmp_path / "damaged")
    shutil.copytree(tmp_path / "backup", folder)
    assert (client.verify().damage, client.health().last_cursor) == ([], 1)
    assert edit(3).cursor == 2
    with pytest.raises(CursorGap):
        next(follower)


def test_a_backup_outlasts_a_sync_and_a_collection(client, edit, tmp_path, monkeypatch):
    edit(1)
    copy_to = SqliteLog.copy_to

    def copy_and_fall_behind(log, path):
        copy_to(log, path)
        monkeypatch.undo()
        edit(2)
        assert client.collect_garbage().objects

    monkeypatch.setattr(SqliteLog, "copy_to", copy_and_fall_behind)
    assert client.backup(tmp_path / "backup").cursors == {"default": 2}
    with Client(tmp_path / "backup") as copy:
        assert copy.verify().damage == []


def test_a_run_under_way_does_not_hold_the_copy(site, client, edit, tmp_path):
    edit(1)
    with client.background() as background:
        Engine(background.store).prepare(site.put("/q", "<p>Other.</p>"))
    client.backup(tmp_path / "backup")
    with Client(tmp_path / "backup", allow_named_hosts=True) as copy:
        assert copy.sync(site.url("/q")).outcome == "committed"


def test_what_cannot_be_backed_up_leaves_no_copy(client, edit, folder, tmp_path):
    with pytest.raises(InvalidRequest, match="no store"):
        client.backup(tmp_path / "backup")
    edit(1)
    for place, cause in ((tmp_path, "empty folder"), (folder / "copy", "inside")):
        with pytest.raises(InvalidRequest, match=cause):
            client.backup(place)
    next(folder.glob("streams/*/state/*/*")).unlink()
    with pytest.raises(StoreDamaged, match="repair"):
        client.backup(tmp_path / "backup")
    assert not list((tmp_path / "backup").glob("[!.]*"))
    client.repair()
    assert client.backup(tmp_path / "backup").cursors == {"default": 1}


def test_a_backup_copied_over_a_store_in_use_is_read_as_it_is(client, edit, folder, tmp_path):
    edit(1)
    client.backup(tmp_path / "backup")
    for n in range(2, 6):
        edit(n)
    assert client.health().last_cursor == 5
    shutil.copytree(tmp_path / "backup", folder, dirs_exist_ok=True)
    assert (client.health().last_cursor, client.verify().damage) == (1, [])


def test_a_write_ahead_log_of_another_copy_is_refused(client, edit, folder, tmp_path):
    edit(1)
    backup = tmp_path / "backup"
    client.backup(backup)
    with closing(sqlite3.connect(folder / LOG_FILE, isolation_level=None)) as db:
        db.executemany("INSERT INTO items VALUES ('p', ?, ?)", [(n, "x" * 900) for n in range(30)])
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        db.execute("INSERT INTO items VALUES ('a', 'b', ?)", ["x" * 9000])
        shutil.copy(folder / f"{LOG_FILE}-wal", backup)
    before = (backup / LOG_FILE).read_bytes()
    with Client(backup) as copy, pytest.raises(StoreDamaged, match="left from another copy"):
        copy.health()
    assert (backup / LOG_FILE).read_bytes() == before


@pytest.mark.parametrize(("kind", "fix"), [("state", "repair"), ("log", "backup")])
def test_health_is_not_ok_once_the_head_leads_nowhere(client, edit, folder, kind, fix):
    edit(1)
    assert client.health().status == "ok"
    shutil.rmtree(folder / "streams/default" / kind)
    with pytest.raises(StoreDamaged, match=fix):
        client.health()
