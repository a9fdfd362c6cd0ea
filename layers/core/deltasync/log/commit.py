"""The one commit point. A commit is a value, built purely, that the log applies in a single transaction."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from deltasync.errors import ConditionFailed, Fenced, StoreDamaged, StoreUnavailable
from deltasync.log.head import HEAD, read_head
from deltasync.log.lease import RELEASE, Lease
from deltasync.log.runs import Receipt, load_run, receipt_of
from deltasync.log.state import TroubleCounts
from deltasync.model.result import Result
from deltasync.storage.ports import Store, Write, known_fields, scan

COMMIT = "commit#"


@dataclass(frozen=True)
class CommitRecord:
    """The item that publishes a cursor. It is the only way to a manifest."""

    cursor: int
    manifest: str
    run_id: str
    epoch: int
    committed_ms: int
    rows: int
    counts: str  # the result's, as JSON


@dataclass(frozen=True)
class Commit:
    lease: Lease
    result: Result
    state: str | None
    manifest: str | None = None  # None swaps the state, and leaves the cursor alone
    rows: int = 0
    checked: bool = True
    also: Sequence[Write] = ()
    sets_up_sources: bool = False
    trouble: TroubleCounts | None = None  # None leaves the head's counts alone

    def requirements(self) -> dict[str, str | int | None]:
        """Return what the head must still hold: the lease, and the cursor and state that the run began with."""
        run = self.lease.run
        return self.lease.fence | {"cursor": run.base_cursor, "state": run.base_state}

    def writes(self, receipt: Receipt, now_ms: int, previous_ms: int = 0) -> list[Write]:
        """Return the transaction's writes. `previous_ms` is the time of the commit before."""
        run = self.lease.run
        head = RELEASE | {"state": self.state}
        writes = [
            run.write(receipt.attributes | self._spent_attributes()),
            *receipt.also,
            *self.also,
        ]
        if self.checked:
            head["checked_ms"] = now_ms
        if self.trouble is not None:
            head |= self.trouble._asdict()
        if self.manifest:
            cursor = run.base_cursor + 1
            # Times rise with cursors even if a clock is set back, so that they can be searched.
            committed_ms = max(now_ms, previous_ms + 1)
            record = CommitRecord(
                cursor=cursor,
                manifest=self.manifest,
                run_id=run.run_id,
                epoch=run.epoch or 0,
                committed_ms=committed_ms,
                rows=self.rows,
                counts=json.dumps(self.result.counts),
            )
            head |= {"cursor": cursor, "committed_ms": committed_ms}
            writes.append(Write(commit_key(cursor), vars(record), {"cursor": None}))
        return [Write(HEAD, head, self.requirements()), *writes]

    def _spent_attributes(self) -> dict[str, str | int | None]:
        """Return the removal of what the record of a run with no change no longer needs."""
        if self.manifest or self.sets_up_sources:
            return {}  # `repair` learns from its request how the sources were set up
        if self.state != self.lease.run.base_state:
            return {"repeat": None, "progress": None, "set_up": "recalled"}
        if self.result.outcome == "budget_exceeded":
            return {"repeat": None}  # it can still be resumed
        return dict.fromkeys(("repeat", "progress", "base_state", "crash"))


def commit_transaction(store: Store, commit: Commit) -> Result:
    """Apply a commit, and return the run's receipt.

    The receipt may be another step's: that of a duplicate call, an abort or a takeover.
    """
    run = commit.lease.run
    receipt = receipt_of(store, commit.result)
    previous_ms = read_head(store, run.stream).committed_ms if commit.manifest else None
    writes = commit.writes(receipt, store.clock.now_ms(), previous_ms or 0)
    try:
        store.log.transact(run.stream, writes)
    except (ConditionFailed, StoreUnavailable) as error:
        # Neither error proves that nothing was written: the reply may be lost, or a retry may have met its own write.
        if result := load_run(store, run.run_id).result:
            return result
        if isinstance(error, StoreUnavailable):
            raise
        raise Fenced(
            f"{run.run_id} cannot commit: the lease or the state is no longer the one it began with"
        ) from None
    return receipt.result


def commit_key(cursor: int) -> str:
    return f"{COMMIT}{cursor:012d}"


def read_commit(store: Store, stream: str, cursor: int) -> CommitRecord:
    """Read the record of a cursor that the head has reached."""
    item = store.log.get(stream, commit_key(cursor))
    if item is None:
        raise _missing(stream, cursor)
    return CommitRecord(**known_fields(CommitRecord, item))


def read_commits(store: Store, stream: str, after: int, until: int) -> Iterator[CommitRecord]:
    """Read the records of the cursors after one and up to another, which the head has reached."""
    items = scan(store, stream, COMMIT, after=commit_key(after))
    for cursor in range(after + 1, until + 1):
        key, item = next(items, (None, {}))
        if key != commit_key(cursor):
            raise _missing(stream, cursor)
        yield CommitRecord(**known_fields(CommitRecord, item))


def _missing(stream: str, cursor: int) -> StoreDamaged:
    return StoreDamaged(
        f"the commit record {cursor} of the stream {stream!r} is missing: restore it from a backup"
    )
