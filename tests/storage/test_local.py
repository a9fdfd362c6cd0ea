"""What only a store on disk can get wrong."""

import errno
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from deltasync.errors import InvalidRequest, NewerFormat, StoreDamaged, StoreUnavailable
from deltasync.storage.local.store import LOG_FILE, open_local
from deltasync.storage.ports import Write

COUNT_TO_TEN = """
import sys, pathlib
from deltasync.storage.local.store import open_local
from deltasync.errors import ConditionFailed
from deltasync.storage.ports import Write
print(flush=True), sys.stdin.read()
with open_local(pathlib.Path(sys.argv[1])) as store:
    done = 0
    while done < 10:
        seen = (store.log.get("p", "k") or {}).get("n")
        try:
            store.log.transact("p", [Write("k", {"n": (seen or 0) + 1}, require={"n": seen})])
            done += 1
        except ConditionFailed:
            pass
"""


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "deep" / "a store?#%"


@pytest.fixture
def local(folder):
    with open_local(folder) as store:
        yield store


def run_sql(folder, sql):
    with closing(sqlite3.connect(folder / LOG_FILE, isolation_level=None)) as db:
        return db.execute(sql).fetchall()


def test_reading_creates_nothing_and_sees_a_store_made_later(local, folder):
    assert (local.log.get("p", "k"), local.objects.get("a/b"), list(local.objects.list("a/"))) == (
        None,
        None,
        [],
    )
    local.objects.delete(["a/b"])
    assert not folder.parent.exists()
    with open_local(folder) as writer:
        writer.log.transact("p", [Write("k", {"n": 1})])
    assert local.log.get("p", "k") == {"n": 1}
    assert run_sql(folder, "PRAGMA journal_mode") == [("wal",)]


def test_only_a_folder_made_for_the_store_is_hidden_from_git(local, folder, tmp_path):
    local.objects.put("a/b", b"x")
    open_local(tmp_path).objects.put("a/b", b"x")
    assert (folder / ".gitignore").read_text() == "*\n"
    assert not (tmp_path / ".gitignore").exists()


@pytest.mark.parametrize("below", ["", "store"])
def test_a_file_is_not_a_store(tmp_path, below):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InvalidRequest, match="notes is a file"):
        open_local(tmp_path / "notes" / below)


def test_processes_that_create_a_store_at_once_lose_no_write(local, folder):
    command = [sys.executable, "-c", COUNT_TO_TEN, folder]
    workers = [
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(5)
    ]
    for worker in workers:
        with worker.stdout:
            worker.stdout.readline()
    for worker in workers:
        worker.stdin.close()
    assert [worker.wait(60) for worker in workers] == [0] * 5
    assert local.log.get("p", "k") == {"n": 50}


def test_a_put_heals_a_damaged_file(local, folder):
    local.objects.put("a/b", b"right")
    (folder / "a/b").write_bytes(b"wrong")
    local.objects.put("a/b", b"right")
    assert local.objects.get("a/b") == b"right"


def test_a_put_sweeps_abandoned_drafts_but_not_a_fresh_one_and_a_delete_prunes_folders(
    local, folder
):
    folder.mkdir(parents=True)
    for draft in (".draft-dead", ".draft-live"):
        (folder / draft).write_bytes(b"half")
    os.utime(folder / ".draft-dead", (0, 0))
    local.objects.put("s/run/1", b"x")
    local.objects.delete(["s/run/1"])
    assert [path.name for path in folder.rglob("*")] == [".draft-live"]


def test_pruning_does_not_break_a_put_into_the_same_folder(local):
    def churn(name):
        for _ in range(60):
            local.objects.put(f"a/b/c/{name}", b"x")
            assert local.objects.get(f"a/b/c/{name}") == b"x"
            local.objects.delete([f"a/b/c/{name}"])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(churn, range(3)))


@pytest.mark.parametrize("key", ["../x", "/x", "a/../../x", "a//b", "a\\b", "c:x", ""])
def test_a_key_stays_inside_the_folder(local, key):
    with pytest.raises(StoreDamaged, match="not the key"):
        local.objects.get(key)


def test_a_full_disk_leaves_no_part_of_an_object(local, folder, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    local.objects.put("a/old", b"x")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StoreUnavailable, match="free some disk space"):
        local.objects.put("a/new", b"x")
    assert [path.name for path in (folder / "a").iterdir()] == ["old"]


def test_a_full_database_applies_nothing_and_stays_usable(local):
    local.log.transact("p", [Write("k", {"n": 1})])
    local.log._db.execute("PRAGMA max_page_count = 3")
    with pytest.raises(StoreUnavailable, match="free some disk space"):
        local.log.transact("p", [Write("k", {"n": 2}), Write("big", {"text": "x" * 100_000})])
    local.log.transact("p", [Write("k", {"n": 3}, require={"n": 1})])
    assert local.log.get("p", "k") == {"n": 3}


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / LOG_FILE).write_bytes(b"not a database" * 500),
        lambda folder: os.truncate(folder / LOG_FILE, 4096),
        lambda folder: run_sql(folder, "UPDATE items SET item = '{'"),
        lambda folder: run_sql(folder, "DROP TABLE items"),
    ],
    ids=["overwritten", "cut short", "bad item", "no table"],
)
def test_a_damaged_database_is_named(local, folder, damage):
    local.log.transact("p", [Write("k", {"n": 1})])
    local.close()
    damage(folder)
    with pytest.raises(StoreDamaged, match=r"log\.sqlite is damaged"):
        local.log.get("p", "k")


def test_a_newer_format_is_refused_untouched(local, folder):
    local.log.transact("p", [Write("k", {"n": 1})])
    local.close()
    run_sql(folder, "PRAGMA user_version = 2")
    before = (folder / LOG_FILE).read_bytes()
    with pytest.raises(NewerFormat, match="upgrade"):
        local.log.transact("p", [Write("k", {"n": 2})])
    assert (folder / LOG_FILE).read_bytes() == before


@pytest.mark.parametrize("writes", [[Write("k"), Write("k")], [Write(str(n)) for n in range(101)]])
def test_a_transaction_that_dynamodb_would_refuse_is_refused(local, writes):
    with pytest.raises(ValueError, match="a transaction takes"):
        local.log.transact("p", writes)
