"""Closing the runs that processes on this machine left open: killed, or unable to write their own ending."""

from contextlib import suppress

from deltasync.errors import ConditionFailed, DeltaSyncError, NotFound
from deltasync.identity.runs import started_ms, stream_of
from deltasync.log.head import read_head
from deltasync.log.runs import load_run
from deltasync.model.request import ZOMBIE_AFTER_S
from deltasync.sync.abort import evict
from deltasync.sync.env import Env


def close_orphaned_runs(env: Env, stream: str, own: str | None = None) -> None:
    """Close a stream's runs whose process is gone, or only the caller's `own`, once it has left.

    Whatever fails here is left for the next run.
    """
    for run_id in env.presence.known():
        if own is not None and run_id != own:
            continue
        with suppress(DeltaSyncError, ConditionFailed):
            if stream_of(run_id) == stream and _close_if_gone(env, run_id, has_left=run_id == own):
                env.presence.forget(run_id)


def _close_if_gone(env: Env, run_id: str, has_left: bool) -> bool:
    """Close a run if its process is gone. Returns whether the run is over.

    The record is read first: a run is present before it is recorded, but looks gone while it is still arriving.
    """
    try:
        run = load_run(env.store, run_id)
    except NotFound:
        is_old = env.store.clock.now_ms() - started_ms(run_id) > ZOMBIE_AFTER_S * 1000
        return has_left or (is_old and env.presence.is_gone(run_id))
    if run.receipt:
        return True
    if not env.presence.is_gone(run_id):
        return False
    evict(env, run, read_head(env.store, run.stream))
    return True
