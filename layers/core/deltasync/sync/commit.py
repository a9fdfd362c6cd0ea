"""The last step: settle, and commit under the fence."""

from contextlib import suppress

from deltasync.errors import Fenced, MissingObject, StoreUnavailable
from deltasync.log.commit import commit_transaction
from deltasync.log.dead_letters import DeadLetters
from deltasync.log.lease import Lease
from deltasync.log.runs import load_run
from deltasync.model.result import Result
from deltasync.sync import undone
from deltasync.sync.env import Env
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.settle.settlement import settle


def commit(env: Env, run_id: str, plan: str) -> Result:
    """Returns the run's receipt. If the run has ended, now or while this step worked, it is the one written then."""
    run = load_run(env.store, run_id)
    result = run.result
    if result is None:
        try:
            result = _settle_and_apply(LeasedRun(env, Lease(run)), plan)
        except (Fenced, MissingObject):
            # Once a twin has committed, or the lease was stolen, the collector is free to take what this step reads.
            result = load_run(env.store, run_id).result
            if result is None:
                raise
    DeadLetters(env.store, run.stream).announce()
    return result


def _settle_and_apply(job: LeasedRun, plan: str) -> Result:
    with job.keep_lease():
        settlement = settle(job, job.scratch.plan(plan))
        # Before the commit: a retry of this step that finds the receipt no longer knows which URLs failed.
        resolved = undone.file_letters(settlement)
    result = commit_transaction(job.store, settlement.commit)
    if (
        result.outcome == settlement.commit.result.outcome
        and result.message == settlement.commit.result.message
    ):
        with suppress(StoreUnavailable):  # a letter that stays goes when it is replayed
            for letter in resolved:
                DeadLetters(job.store, job.run.stream).clear(letter)
    return result
