"""The command in a process of its own, forked from one that has done the imports, with a fault planted in it."""

import errno
import functools
import importlib
import itertools
import multiprocessing.connection
import os
import signal
import sqlite3
import sys
import tempfile
import threading
import traceback
from pathlib import Path

from deltasync.cli.main import main
from deltasync.clock import Clock
from deltasync.storage.local.sqlite import SqliteLog
from deltasync.sync import steps
from tests.support.command import Done

STEPS = ("submit", "begin", "plan", "stage", "commit")
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    ["pytest", "deltasync.embedded.process_pool", __name__, "tests.faults.warm_up"]
)
_REAPING = (
    threading.Lock()
)  # `start` polls every child, and an exit status that two threads read comes out as 255


def command(words, fault, *arguments, times=1):
    """Plant `fault(*arguments)`, and run the command up to `times` times. It leads a process group."""
    with tempfile.TemporaryDirectory() as folder:
        process = _CONTEXT.Process(
            target=_child, args=(Path(folder), list(map(str, words)), fault, arguments, times)
        )
        with _REAPING:
            process.start()
        if not multiprocessing.connection.wait([process.sentinel], 120):
            process.kill()
            raise AssertionError(f"{words} hangs after {fault.__name__}{arguments}")
        with _REAPING:
            process.join()
        return Done(
            process.exitcode,
            *((Path(folder) / name).read_text() for name in ("out", "err")),
            process.pid,
        )


def _child(folder, words, fault, arguments, times):
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for handle, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(folder / name, os.O_WRONLY | os.O_CREAT), handle)
    fault(*arguments)
    for _ in range(times - 1):
        if main(words):
            threading.Event().wait(0.05)  # the stream is busy
    sys.exit(main(words))


def kill_after(step, delay_s):
    """SIGKILL, that long after a step, or the commit's `apply`, first starts. It reports place, run and workers."""
    module = (
        importlib.import_module("deltasync.sync.commit") if step == "commit_transaction" else steps
    )
    timer, real = threading.Timer(delay_s, _die), getattr(module, step)
    sys.setswitchinterval(1e-4)

    @functools.wraps(real)
    def armed(*arguments):
        if timer.ident is None:
            timer.start()
        return real(*arguments)

    setattr(module, step, armed)


def _die():
    stacks = (traceback.walk_stack(top) for top in sys._current_frames().values())
    names = {frame.f_code.co_name: frame for stack in stacks for frame, _ in stack}
    run_id = names["run_to_end"].f_locals.get("run_id", "") if "run_to_end" in names else ""
    step = next((step for step in reversed(STEPS) if step in names), "between steps")
    writing = (
        "a transaction"
        if "transact" in names
        else "an object"
        if "_write_whole" in names
        else "nothing"
    )
    os.write(
        2, f"{step}, writing {writing};{run_id};{len(multiprocessing.active_children())}".encode()
    )
    os.kill(os.getpid(), signal.SIGKILL)


def interrupt_at(number):
    """Ctrl-C at one of the moments just before and just after each write."""
    moments = itertools.count()

    def strike(_):
        if next(moments) == number:
            print("struck")
            signal.raise_signal(signal.SIGINT)

    for owner, name in ((SqliteLog, "transact"), (Path, "replace")):
        _wrap(owner, name, strike, strike)


def fill_disk_at(number):
    """From that write on, the disk has no room."""
    writes = itertools.count()
    Clock.backoff_s = lambda *_, **__: 0

    def refuse(name):
        if next(writes) < number:
            return
        if name != "_apply":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        full = sqlite3.OperationalError("database or disk is full")
        full.sqlite_errorcode = sqlite3.SQLITE_FULL
        raise full

    for owner, name in ((SqliteLog, "_apply"), (Path, "replace")):
        _wrap(owner, name, refuse, lambda _: None)


def _wrap(owner, name, before, after):
    real = getattr(owner, name)

    def wrapped(*arguments):
        before(name)
        result = real(*arguments)
        after(name)
        return result

    setattr(owner, name, wrapped)
