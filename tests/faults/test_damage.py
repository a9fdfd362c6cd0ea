"""Each object and each page of the database is damaged in turn. No command may give a wrong answer as a right one."""

import re

import pytest

from tests.faults.world import assert_clear_error
from tests.support.command import cli

PAGE_BYTES = 4096


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.fixture
def answers(site, copies):
    """Runs the reading commands, each of which must answer as on the valid store, or fail. Gives the failures."""
    reads = [
        ("changes",),
        ("snapshot",),
        ("snapshot", "--at", 1),
        ("history", site.url("/docs/1")),
        ("status",),
    ]
    reads += [("runs",), ("verify",)]
    valid, _ = copies()
    right = {words: cli(*words, "--store", valid) for words in reads}

    def failures(store):
        failed = {
            words: done
            for words in reads
            if (done := cli(*words, "--store", store)) != right[words]
        }
        for words, done in failed.items():
            assert_clear_error(done)
            assert words == ("verify",) or right[words].out.startswith(done.out)
        return failed

    return failures


def try_to_write(world, store):
    for words in (("gc",), world.sync_words):
        if (done := cli(*words, "--store", store)).status:
            assert_clear_error(done)


@pytest.mark.parametrize("harm", [flip, lambda path: path.unlink()], ids=["flipped", "missing"])
def test_an_object_is_named_and_putting_it_back_mends_the_store(world, copies, answers, harm):
    store, _ = copies()
    names = sorted(path.relative_to(store) for path in store.glob("streams/*/*/*/*"))
    for name in names:
        store, rows = copies()
        backup = (store / name).read_bytes()
        harm(store / name)
        if failed := answers(store):
            assert name.name in failed[("verify",)].out
        assert failed or name.parts[2] == "state", "only old state is not needed"
        try_to_write(world, store)
        (store / name).parent.mkdir(parents=True, exist_ok=True)
        (store / name).write_bytes(backup)
        world.assert_recovers(store, rows)
    print(f"\n{len(names)} objects")
    assert len(names) > 8


def damaged_databases(valid):
    yield from (None, b"", b"no database" * 500, valid[: len(valid) // 2])
    for start in range(0, len(valid), PAGE_BYTES):
        yield valid[:start] + bytes(PAGE_BYTES) + valid[start + PAGE_BYTES :]
    for name in (
        b"state",
        b"cursor",
        b"manifest",
        b"outcome",
        b"run_id",
    ):  # still JSON, with one bit wrong
        yield re.sub(name + rb'(?=\\?":)', name.capitalize(), valid)


def test_a_damaged_database_is_named_and_putting_it_back_mends_the_store(world, copies, answers):
    valid = (copies()[0] / "log.sqlite").read_bytes()
    for number, damaged in enumerate(damaged_databases(valid)):
        store, rows = copies()
        database = store / "log.sqlite"
        database.unlink() if damaged is None else database.write_bytes(damaged)
        failed = answers(store)
        assert failed or number >= 4, "a lost log must not pass for an empty store"
        if failed:
            try_to_write(world, store)
            database.write_bytes(valid)
        world.assert_recovers(store, rows)
