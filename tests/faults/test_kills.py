"""SIGKILL at seeded moments, while three processes compete for one store and a reader follows it."""

import os
import random
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import pytest

from deltasync import Client
from deltasync.identity.runs import started_ms
from deltasync.ops.collect import collect
from deltasync.storage.local.store import open_local
from tests.faults.processes import command, kill_after
from tests.faults.world import rows_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
KILLS, COMPETITORS = 200, 3
LONGEST_DELAY_S = {
    "submit": 0.01,
    "begin": 0.005,
    "plan": 0.01,
    "stage": 0.03,
    "commit": 0.03,
    "commit_transaction": 0.015,
}


class Contest:
    def __init__(self, world, store):
        self._world, self._store, self._changing = world, store, threading.Lock()
        self.landings, self.groups, self.seen = Counter(), set(), []
        self.dead_by_ms = {}  # for each run that a kill left open

    def run(self):
        chance = random.Random(1)
        steps = chance.choices(list(LONGEST_DELAY_S), weights=(2, 2, 1, 1, 3, 4), k=KILLS)
        with ThreadPoolExecutor(COMPETITORS) as pool:
            kills = [
                pool.submit(self._kill, step, chance.uniform(0, LONGEST_DELAY_S[step]))
                for step in steps
            ]
            while wait(kills, timeout=0.2).not_done:
                self.seen += rows_of(self._store, after=self.seen[-1].cursor if self.seen else 0)
                with open_local(self._store) as store:
                    collect(store, "default")
        for kill in kills:
            kill.result()

    def _kill(self, step, delay_s):
        with self._changing:
            self._world.change()
        done = command(
            [*self._world.sync_words, "--store", self._store], kill_after, step, delay_s, times=2000
        )
        died_ms = time.time() * 1000
        assert (
            done.status == -signal.SIGKILL
            and "deltasync:" not in done.err
            and "Traceback" not in done.err
        ), done
        assert '"failed"' not in done.out, "a live run was taken for dead"
        landing, run_id, workers = done.err.rpartition("\n")[2].split(";")
        with self._changing:
            self.landings[landing] += 1
            self.dead_by_ms[run_id] = died_ms
            if int(workers):
                self.groups.add(done.pid)


def survivors(groups):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, group = stat.read_text().rpartition(")")[2].split()[:3]
            found += [stat.parent.name] * (int(group) in groups and state != "Z")
    return found


def test_no_row_is_lost_or_doubled_and_nothing_is_left_behind(world, tmp_path, monkeypatch):
    (contest := Contest(world, store := tmp_path / "store")).run()
    now = time.time
    monkeypatch.setattr(
        time, "time", lambda: now() + 7200
    )  # what may belong to a live process is kept for a while
    world.change()
    world.assert_recovers(store, contest.seen)
    with Client(store) as client:
        runs, commits = list(client.runs()), client.health().last_cursor

    leases = sum(run.outcome == "failed" and run.epoch is not None for run in runs)
    busy = [run for run in runs if run.outcome == "busy"]
    print(f"\n{KILLS} kills, {leases} on a held lease; {commits} commits, {len(busy)} busy runs")
    print(f"{len(contest.groups)} killed processes had workers")
    print(*(f"{count:4} in {place}" for place, count in sorted(contest.landings.items())), sep="\n")
    assert leases >= KILLS // 5 and commits > 1 and busy and contest.seen
    assert [
        run
        for run in busy
        if started_ms(run.run_id) > contest.dead_by_ms.get(run.message.split()[0], 1e18)
    ] == []
    assert [run.run_id for run in runs if run.outcome == "running"] == []
    assert [*store.glob("running/*"), *store.rglob(".draft-*")] == []
    assert contest.groups or len(os.sched_getaffinity(0)) == 1
    for _ in range(100):
        if survivors(contest.groups):
            time.sleep(0.1)
    assert survivors(contest.groups) == [], "a process that reads pages outlived its parent"
