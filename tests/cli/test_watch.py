import shutil
import signal
import subprocess
import sys

import pytest

from deltasync.cli import watch
from deltasync.client.client import Client
from deltasync.clock import Clock
from deltasync.errors import StoreUnavailable


def test_it_keeps_its_period_through_failures_and_collects(cli, site, monkeypatch):
    now_s, starts_s, collected, real_sync = [0], [], [], Client.sync

    def sync(client, *sources, **options):
        starts_s.append(now_s[0])
        now_s[0] += 1000 if len(starts_s) == 3 else 7
        if len(starts_s) == 2:
            raise StoreUnavailable("the disk is away")
        if len(starts_s) == 5:
            raise KeyboardInterrupt
        return real_sync(client, *sources, **options)

    class Fake(Clock):
        def monotonic(self):
            return now_s[0]

        def sleep(self, seconds):
            now_s[0] += seconds

    real_turns = watch._turns
    monkeypatch.setattr(watch, "_turns", lambda _, period_s: real_turns(Fake(), period_s))
    monkeypatch.setattr(Client, "collect_garbage", lambda _, stream: collected.append(stream))
    monkeypatch.setattr(Client, "sync", sync)
    done = cli("sync", site.put("/a", "<p>Hi.</p>"), "--every", "15m", "--json")
    assert [row["outcome"] for row in done.rows] == [
        "committed",
        "failed",
        "unchanged",
        "unchanged",
    ]
    assert (done.status, starts_s, collected) == (130, [0, 900, 1800, 3600, 4500], ["default"])


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        (["5s"], "interval"),
        (["1h", "--idempotency-key", "k"], "idempotency"),
        (["1h", "--no-wait"], "--no-wait"),
    ],
)
def test_what_cannot_work_is_refused(cli, site, flags, word):
    done = cli("sync", site.url(), "--every", *flags)
    assert (done.status, site.hits) == (2, []) and word in done.err


def test_a_line_reaches_a_pipe_at_once_and_sigterm_stops_it(site):
    command = [
        sys.executable,
        "-m",
        "deltasync",
        "sync",
        site.put("/a", "<p>Hi.</p>"),
        "--every",
        "1h",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        line = process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert (process.communicate(timeout=60)[1], process.returncode) == (
            "deltasync: stopped\n",
            143,
        )
    assert "Z  Committed cursor 1: 1 new" in line


def test_it_goes_on_in_a_store_that_was_recreated_and_says_so(cli, site, monkeypatch):
    def turns(*_):
        yield 0
        shutil.rmtree(".deltasync")
        yield 0  # collects again
        raise KeyboardInterrupt

    monkeypatch.setattr(watch, "_turns", turns)
    done = cli("sync", site.put("/a", "<p>Hi.</p>"), "--every", "15m", "--json")
    assert (done.status, [row["outcome"] for row in done.rows]) == (130, ["committed"] * 2)
    assert "restored or recreated" in done.err
