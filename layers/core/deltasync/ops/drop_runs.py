"""Dropping the old records of runs that changed nothing.

This leaves the fence as it is. The epoch is in the head, and every write of a run requires that its record exists
and has no receipt. So a record is deleted whole, and its run can do no more than it could before.
"""

from collections.abc import Set
from contextlib import suppress
from itertools import islice

from deltasync.clock import Clock
from deltasync.errors import ConditionFailed, InvalidRequest
from deltasync.log.dead_letters import DeadLetters
from deltasync.log.head import HEAD
from deltasync.log.objects import Objects
from deltasync.log.runs import LISTS, RUN, Run
from deltasync.storage.ports import MAX_WRITES, Item, Store, Write, known_fields, scan
from deltasync.sync.submit import KEY

DAY_MS = 86_400_000
MAX_DAYS = 36_500


def cutoff_ms(clock: Clock, days: float) -> int:
    """Return the time that was so many days ago."""
    if not 0 <= days <= MAX_DAYS:
        raise InvalidRequest(f"the age of the runs to drop is 0 to {MAX_DAYS:,} days, not {days!r}")
    return clock.now_ms() - round(days * DAY_MS)


def drop_quiet_runs(store: Store, stream: str, before_ms: int, dry_run: bool = False) -> int:
    """Delete the records of the runs with no change that were accepted before a time, and count them.

    The newest run stays, and so does any that an idempotency key or a dead letter names.
    """
    objects = Objects(store.objects, stream)
    # Before the runs: a run that uses these lists later has then changed the item, or is among the runs.
    shared_lists = dict(scan(store, stream, LISTS))
    runs = [Run(**known_fields(Run, item)) for _, item in scan(store, stream, RUN)]
    reports = {run.report for run in runs} | {item.get("report") for item in shared_lists.values()}
    # After the runs: a key is written together with its run.
    needed = _named_runs(store, stream) | _runs_with_objects(objects, but=reports)
    dropped = [
        run
        for run in runs[:-1]
        if run.accepted_ms < before_ms and run.run_id not in needed and _is_quiet(run)
    ]
    if dry_run:
        return len(dropped)

    deletions = (Write(RUN + run.run_id, delete=True) for run in dropped)
    while group := list(islice(deletions, MAX_WRITES)):
        store.log.transact(stream, group)
    store.objects.delete([objects.key(run.report) for run in dropped if run.report])

    dropped_ids = {run.run_id for run in dropped}
    in_use = {run.lists for run in runs if run.run_id not in dropped_ids}
    for key, item in shared_lists.items():
        if key.removeprefix(LISTS) not in in_use:
            _drop_lists(store, objects, key, item)
    return len(dropped)


def _is_quiet(run: Run) -> bool:
    """Tell whether a run ended by itself with no commit. The record of a crash or a takeover stays."""
    result = run.result
    if result is None or result.outcome == "committed":
        return False
    was_aborted = result.outcome == "failed" and not result.failure_count
    return not was_aborted


def _named_runs(store: Store, stream: str) -> set[str | None]:
    named: set[str | None] = {item["run_id"] for _, item in scan(store, stream, KEY)}
    for letter in DeadLetters(store, stream).filed():
        named.update((letter.run_id, letter.replay_run_id))
    return named


def _runs_with_objects(objects: Objects, but: Set[str | None]) -> set[str]:
    """Return the runs that still have objects. The collector needs their receipts, to take those one day."""
    refs = (ref for kind in ("state", "stage", "note", "log") for ref in objects.refs(f"{kind}/"))
    return {ref.split("/")[1] for ref in refs if ref not in but}


def _drop_lists(store: Store, objects: Objects, key: str, item: Item) -> None:
    """Delete lists that no run has. A run that holds the lease may be about to share them, so then they stay."""
    unused = Write(key, require={"run_id": item["run_id"]}, delete=True)
    no_run_is_under_way = Write(HEAD, require={"holder": None})
    with suppress(ConditionFailed):
        store.log.transact(objects.stream, [unused, no_run_is_under_way])
        if "report" in item:
            store.objects.delete([objects.key(item["report"])])
