"""The first step: take the lease, from an abandoned run if need be."""

from contextlib import suppress

from deltasync.errors import ConditionFailed, StoreUnavailable
from deltasync.log.head import read_head
from deltasync.log.lease import acquire, end_run
from deltasync.log.runs import load_run
from deltasync.sync.abort import MAX_RACES, evict
from deltasync.sync.env import Env
from deltasync.sync.submit import is_abandoned


def begin(env: Env, run_id: str) -> bool:
    """Take the lease, and return whether the run holds it. If not, it has a receipt: `busy`, or an earlier one."""
    for _ in range(MAX_RACES):
        run = load_run(env.store, run_id)
        if run.receipt or run.epoch is not None:
            return not run.receipt
        head = read_head(env.store, run.stream)
        with suppress(ConditionFailed):
            if head.holder is None:
                acquire(env.store, head, run)
                return True
            holder = load_run(env.store, head.holder)
            if holder.receipt or holder.run_id == run_id:
                continue
            if is_abandoned(env, holder, head):
                evict(env, holder, head)
            else:
                message = f"{holder.run_id} is running on this stream: try again when it has ended"
                busy = run.describe(outcome="busy", cursor=head.cursor, message=message)
                end_run(env.store, run, head, busy)
                return False
    raise StoreUnavailable(f"the lease kept changing hands while {run_id} asked for it: try again")
