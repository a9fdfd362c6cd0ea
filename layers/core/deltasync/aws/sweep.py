"""The rounds that find what no event reports: runs that died in silence, idle letters, schedules that fell behind."""

from collections import Counter
from itertools import islice

from deltasync.aws.runtime import Runtime
from deltasync.aws.telemetry import logger
from deltasync.log.dead_letters import DeadLetters
from deltasync.log.head import read_head
from deltasync.log.runs import RUN, Run
from deltasync.model.dead_letters import Crash
from deltasync.ops.dead_letters.replay import replay_due
from deltasync.ops.schedules.store import Schedule, Schedules, is_late
from deltasync.storage.ports import Write, known_fields, scan

SWEPT = "#swept"  # for each stream, the key up to which every run is known to have begun or ended
START_WITHIN_MS = 600_000
RUNS_PER_SWEEP = 2000


def sweep_stream(here: Runtime, stream: str) -> Counter[str]:
    _close_unstarted(here, stream)
    head = read_head(here.store, stream)
    if (
        head.holder
        and head.holder_is_silent(here.store.clock.now_ms())
        and not here.is_executing(head.holder)
    ):
        here.abort(
            head.holder,
            Crash(error="Abandoned", message="the run is silent, and its execution has ended"),
        )
    box = DeadLetters(here.store, stream)
    if not any(box.items()):
        return Counter()
    box.announce()
    # Letters are replayed from here too, since a message can expire or be purged.
    left = replay_due(here.store, here.start, stream, here.replay_ceiling_usd)
    return Counter(LettersWaiting=left.waiting, LettersParked=left.parked)


def sweep_schedule(here: Runtime, schedule: Schedule) -> Counter[str]:
    """Makes up for a firing that found its stream busy, or two schedules with one timing would starve each other."""
    kept = Schedules(here.store)
    last = kept.last_result(schedule)
    late = is_late(schedule, last, here.store.clock.now_ms())
    if late:
        logger.warning(
            "not checked lately",
            schedule=schedule.name,
            stream=schedule.stream,
            last_run=schedule.run_id,
        )
    if last and last.outcome == "busy" and read_head(here.store, schedule.stream).holder is None:
        kept.fire(schedule, here.start, last.run_id)
    return Counter(SchedulesLate=int(late))


def _close_unstarted(here: Runtime, stream: str) -> None:
    """A process can die between accepting a run and starting its execution."""
    log, before_ms = here.store.log, here.store.clock.now_ms() - START_WITHIN_MS
    mark = reached = (log.get(SWEPT, stream) or {}).get("key")
    for key, item in islice(scan(here.store, stream, RUN, after=mark), RUNS_PER_SWEEP):
        run = Run(**known_fields(Run, item))
        unstarted = not run.receipt and run.epoch is None
        if run.accepted_ms > before_ms or (unstarted and here.is_executing(run.run_id)):
            break
        if unstarted:
            here.abort(
                run.run_id,
                Crash(error="NeverStarted", message="the run was accepted, and never began"),
            )
        reached = key
    if reached != mark:
        log.transact(SWEPT, [Write(stream, {"key": reached})])
