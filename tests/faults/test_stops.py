"""Ctrl-C around each write of a sync, and a disk that fills up at each."""

import itertools
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from deltasync import Client
from deltasync.log.head import read_head
from deltasync.storage.local.store import open_local
from tests.faults.processes import command, fill_disk_at, interrupt_at
from tests.faults.world import assert_clear_error

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="forks")


def assert_tidy(store):
    with Client(store) as client:
        assert "running" not in {run.outcome for run in client.runs()}
    assert [*store.glob("running/*"), *store.rglob(".draft-*")] == []


def test_ctrl_c_frees_the_lease_and_commits_all_or_nothing(world, copies):
    cursors = []
    for moment in itertools.count():
        store, rows = copies()
        done = command([*world.sync_words, "--store", store], interrupt_at, moment)
        if "struck" not in done.out:
            break
        assert (done.status, done.err) == (130, "deltasync: stopped\n"), moment
        with open_local(store) as opened:
            head = read_head(opened, "default")
        assert head.holder is None, moment
        cursors.append(head.cursor)
        assert_tidy(store)
        world.assert_recovers(store, rows)
    print(f"\nCtrl-C at {len(cursors)} moments")
    assert set(cursors) == {2, 3}


def test_a_full_disk_is_named_and_the_next_run_does_not_wait(world, copies):
    for write in itertools.count():
        store, rows = copies()
        done = command([*world.sync_words, "--store", store], fill_disk_at, write)
        if done.status:
            assert_clear_error(done)
            assert "free some disk space" in done.err
        world.assert_recovers(store, rows)
        assert_tidy(store)
        if not done.status:
            break
    print(f"\na full disk at {write} writes")
    assert write > 8


def test_a_real_disk_that_is_full_at_each_size(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounted = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=2m tmpfs "$0" && exec "$@"',
        disk,
    ]
    if (
        not shutil.which("unshare")
        or subprocess.run([*mounted, "true"], capture_output=True).returncode
    ):
        pytest.skip("needs the right to mount a tmpfs in a user namespace")
    sweep = [*mounted, sys.executable, "-m", "tests.faults.small_disk", disk, tmp_path]
    done = subprocess.run(
        sweep, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=300
    )
    print(done.stdout)
    assert done.returncode == 0, done.stderr
