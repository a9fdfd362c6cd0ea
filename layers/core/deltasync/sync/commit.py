"""The last step: settle, and commit under the fence."""

from contextlib import suppress

from deltasync.errors import Fenced, MissingObject, StoreUnavailable
from deltasync.log.commit import commit_transaction
from deltasync.log.dead_letters import DeadLetters
from deltasync.log.lease import Lease
from deltasync.log.runs import load_run
from deltasync.model.result import Result
from deltasync.sync.dead_letters.reconcile import file_letters
from deltasync.sync.env import Env
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.settle import settle


def commit(env: Env, run_id: str, plan: str) -> Result:
    """Settle and commit a run, and return its receipt. If the run has ended meanwhile, that is the one written then."""
    run = load_run(env.store, run_id)
    result = run.result
    if result is None:
        try:
            result = _settle_and_commit(LeasedRun(env, Lease(run)), plan)
        except (Fenced, MissingObject):
            # After a duplicate call's commit, or a takeover of the lease, the collector may take what this step reads.
            result = load_run(env.store, run_id).result
            if result is None:
                raise
    DeadLetters(env.store, run.stream).announce()
    return result


def _settle_and_commit(leased: LeasedRun, plan_name: str) -> Result:
    with leased.keep_lease():
        plan = leased.staged.plan(plan_name)
        settlement = settle(leased, plan)
        # Before the commit: a retry of this step that finds the receipt no longer knows which URLs failed.
        resolved = file_letters(leased, plan, settlement)
    result = commit_transaction(leased.store, settlement.commit)

    intended = settlement.commit.result
    ended_as_intended = result.outcome == intended.outcome and result.message == intended.message
    if ended_as_intended:
        letters = DeadLetters(leased.store, leased.run.stream)
        with suppress(StoreUnavailable):  # A letter that stays goes when it is replayed.
            for letter in resolved:
                letters.clear(letter)
    return result
