"""Taking, keeping and losing the lease.

Whatever takes the lease from a run writes that run's receipt in the same transaction. So a run that has an epoch
and no receipt holds the lease, and a run with a receipt can never hold it again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from deltasync.errors import ConditionFailed, Fenced
from deltasync.log.head import FORMAT, HEAD, STREAMS, Head
from deltasync.log.runs import Run, receipt_of
from deltasync.model.result import Result
from deltasync.storage.ports import Store, Write

RELEASE: dict[str, str | int | None] = {"holder": None, "heartbeat_ms": None}


@dataclass(frozen=True)
class Lease:
    """A run that held the lease when it was read. Only this can be passed to a commit, which checks it again."""

    run: Run

    def __post_init__(self) -> None:
        if result := self.run.result:
            raise Fenced(f"{self.run.run_id} has ended as {result.outcome}, and can do no more")
        if self.run.epoch is None:
            raise Fenced(f"{self.run.run_id} has not taken the lease")

    @property
    def fence(self) -> dict[str, str | int | None]:
        return {"holder": self.run.run_id, "epoch": self.run.epoch}


def acquire(store: Store, head: Head, run: Run) -> Lease:
    """Take a free lease, and pin the run to the head as it was read. Raises ConditionFailed."""
    take: dict[str, str | int | None] = {"holder": run.run_id, "heartbeat_ms": store.clock.now_ms()}
    free: dict[str, str | int | None] = {"holder": None, "format": head.format}
    if head.format is None:
        store.log.transact(STREAMS, [Write(f"stream#{run.stream}", {"name": run.stream})])
        take |= {"format": FORMAT, "cursor": 0, "epoch": 1}
    else:
        free |= {"epoch": head.epoch, "cursor": head.cursor, "state": head.state}
    pin = run.write(
        {"epoch": head.epoch, "base_cursor": head.cursor, "base_state": head.state}, epoch=None
    )
    store.log.transact(run.stream, [Write(HEAD, take, free), pin])
    return Lease(replace(run, epoch=head.epoch, base_cursor=head.cursor, base_state=head.state))


def heartbeat(store: Store, lease: Lease) -> None:
    """Renew the lease. Raises Fenced if the run has lost it.

    The condition leaves out the last heartbeat, so one that was applied and reported as failed costs nothing.
    """
    try:
        store.log.transact(
            lease.run.stream, [Write(HEAD, {"heartbeat_ms": store.clock.now_ms()}, lease.fence)]
        )
    except ConditionFailed:
        raise Fenced(f"{lease.run.run_id} no longer holds the lease") from None


def end_run(
    store: Store,
    run: Run,
    head: Head,
    result: Result,
    also: Sequence[Write] = (),
    steal: bool = False,
) -> None:
    """End a run without a commit, and free the lease if it has it. Raises ConditionFailed if the run moved on.

    `head` was read after the run took the lease. With `steal`, the run was seen there to be silent: the epoch rises
    by one, unless a heartbeat gets in first. A run whose lease was broken by hand gets just its receipt.
    """
    receipt = receipt_of(store, result)
    closed = run.write(receipt.attributes | {"repeat": None}, epoch=run.epoch)
    writes = [closed, *receipt.also, *also]
    if run.epoch is not None and head.holder == run.run_id:
        update = dict(RELEASE)
        require = Lease(run).fence
        if steal:
            update["epoch"] = run.epoch + 1
            require["heartbeat_ms"] = head.heartbeat_ms
        writes.append(Write(HEAD, update, require))
    store.log.transact(run.stream, writes)
