"""A run's first plan: from its request, or from where a failed run of the same work got to."""

from deltasync.errors import MissingObject, NotFound
from deltasync.identity.routes import without_route
from deltasync.log.last_checked import last_check
from deltasync.log.runs import Run, load_run
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Plan, Site, Task
from deltasync.sync.observations import RecordSetObservation
from deltasync.sync.recall import changed_since_recall
from deltasync.sync.refetch import last_refetched
from deltasync.sync.source_config import outdated_sources
from deltasync.sync.staged_objects import StagedObjects

RESUMED_WAVES = 2  # A resumed run starts with large batches, and with nearly all of its waves.


def first_plan(leased: LeasedRun) -> Plan:
    check = last_check(leased.store, leased.run.stream, leased.run.work)
    plan = Plan(outdated=_outdated_positions(leased), covered_ms=check.get("covered_ms"))
    if leased.settings.op == "forget":
        return plan
    resumed = _resumed_plan(leased, check.get("started_ms", 0))
    if resumed and resumed.outdated == plan.outdated:
        return resumed
    plan.refetched = last_refetched(leased, check)
    outdated = set(plan.outdated)
    for position in range(len(leased.sources)):
        if position not in outdated:
            _add_first_tasks(plan, leased, position)
    return plan


def _outdated_positions(leased: LeasedRun) -> list[int]:
    names = outdated_sources(leased.store, leased.state, leased.settings, leased.sources)
    return sorted({leased.positions[name] for name in names + changed_since_recall(leased)})


def _add_first_tasks(plan: Plan, leased: LeasedRun, position: int) -> None:
    source = leased.sources[position]
    only = [url if source.render else without_route(url) for url in leased.settings.only]
    if not source.lists_pages:
        plan.pending.append(Task("records" if source.records else "page", position, source.url))
    elif only:
        plan.sites[str(position)] = Site("only", complete=False, seen=only)
        plan.pending += [Task("listed", position, url) for url in dict.fromkeys(only)]
    elif source.discover == "crawl":
        plan.sites[str(position)] = Site("crawl", seen=[source.url])
        plan.pending.append(Task("start", position, source.url))
    else:
        plan.sites[str(position)] = Site(source.discover or "folder")
        plan.pending.append(Task("listing", position, source.url))


def _resumed_plan(leased: LeasedRun, last_check_ms: int) -> Plan | None:
    """Return the last plan of the run that the request resumes, if its work is still good."""
    if not leased.settings.resume:
        return None
    try:
        failed = load_run(leased.store, leased.settings.resume)
        if not failed.progress or not _can_resume(leased.run, failed, last_check_ms):
            return None
        # Its objects are copied, since the collector is free to take those of a run that has ended.
        its_objects = StagedObjects(leased.env, failed.stream, failed.run_id)
        leased.staged.take_over(its_objects, but=failed.request)
        return _reopened(leased.staged, failed.progress)
    except (NotFound, MissingObject):
        return None


def _can_resume(run: Run, failed: Run, last_check_ms: int) -> bool:
    has_ended = bool(failed.receipt)
    same_work = failed.stream == run.stream and failed.work == run.work
    same_state = failed.base_state == run.base_state
    checked_since = last_check_ms >= failed.accepted_ms
    return has_ended and same_work and same_state and not checked_since


def _reopened(staged: StagedObjects, progress: str) -> Plan:
    """Put a plan's batches in flight back among its tasks.

    Raises MissingObject if the collector took part of the work before it was copied.
    """
    plan = staged.plan(progress)
    plan.pending[:0] = [task for name in plan.in_flight for task in staged.batch(name).tasks]
    plan.in_flight = []
    plan.batches_run = 0
    plan.waves = min(plan.waves, RESUMED_WAVES)

    needed = {name for task in plan.pending for name in task.staged}
    for result in map(staged.result, plan.results):
        needed.update(result.packs)
        for observation in result.observations:
            if isinstance(observation, RecordSetObservation):
                needed.update(observation.candidates, observation.absent)
    staged.require(needed)
    return plan
