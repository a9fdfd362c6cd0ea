"""Ending a run without a commit."""

from collections.abc import Callable
from contextlib import suppress

from deltasync.errors import ConditionFailed, StoreUnavailable
from deltasync.log.dead_letters import DeadLetters, put_letter
from deltasync.log.head import Head, read_head
from deltasync.log.lease import end_run
from deltasync.log.runs import REPAIR_WORK, Run, load_run
from deltasync.model.dead_letters import Crash
from deltasync.model.result import Result
from deltasync.storage.ports import Write
from deltasync.sync.dead_letters.compose import run_letter
from deltasync.sync.dead_letters.crashes import crash_of, trimmed
from deltasync.sync.env import Env

MAX_RACES = 8


def abort(env: Env, run_id: str, crash: Crash) -> Result:
    """Close a run as failed, free its lease and leave a dead letter, all at once. A receipt that is there stands."""
    result = end(env, run_id, lambda run: _fail(env, run, crash))
    DeadLetters(env.store, result.stream).announce()
    return result


def evict(env: Env, run: Run, head: Head) -> None:
    """Take the lease from a run that has gone silent. Raises ConditionFailed if it shows life first."""
    crash = Crash(
        error="Abandoned", message="the run stopped sending heartbeats, or its process was killed"
    )
    _fail(env, run, crash, silent_head=head)
    with suppress(StoreUnavailable):  # The end of the run that takes over announces it again.
        DeadLetters(env.store, run.stream).announce()


def report_crash(env: Env, run_id: str, error: BaseException, step: str) -> None:
    """Record an uncaught error before it leaves the process. The step may yet be retried, so the run stays open."""
    with suppress(Exception):
        run = load_run(env.store, run_id)
        crash = trimmed(crash_of(error, step), run, env.store.clock.now_ms())
        writes = [run.write({"crash": crash.model_dump_json()}), *_letter(env, run, crash)]
        env.store.log.transact(run.stream, writes)
        DeadLetters(env.store, run.stream).announce()


def end(env: Env, run_id: str, close: Callable[[Run], None]) -> Result:
    """Call `close` until the run has a receipt, whoever writes it."""
    for _ in range(MAX_RACES):
        run = load_run(env.store, run_id)
        result = run.result
        if result:
            return result
        with suppress(ConditionFailed):
            close(run)
    raise StoreUnavailable(f"{run_id} kept changing while it was being closed: try again")


def _fail(env: Env, run: Run, crash: Crash, silent_head: Head | None = None) -> None:
    if run.crash and not crash.peak_memory_bytes:
        crash = Crash.model_validate_json(
            run.crash
        )  # The process knew more than the platform does.
    crash = trimmed(crash, run, env.store.clock.now_ms())
    head = silent_head or read_head(env.store, run.stream)
    result = run.describe(
        outcome="failed", cursor=head.cursor, message=f"{crash.error}: {crash.message}"
    )
    end_run(env.store, run, head, result, _letter(env, run, crash), steal=silent_head is not None)


def _letter(env: Env, run: Run, crash: Crash) -> list[Write]:
    if run.work == REPAIR_WORK:
        return []  # It has no request to replay.
    return [put_letter(run_letter(env, run, "crashed", f"{crash.error}: {crash.message}", crash))]
