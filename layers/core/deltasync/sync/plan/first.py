"""A run's first plan: from its request, or from where a failed run of the same work got to."""

from deltasync.errors import MissingObject, NotFound
from deltasync.identity.ids import fingerprint
from deltasync.log.last_checked import checked_ms, last_check
from deltasync.log.runs import load_run
from deltasync.log.state import State
from deltasync.model.request import Request
from deltasync.model.source import Source
from deltasync.storage.ports import Store
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Plan, Site, Task
from deltasync.sync.staged_objects import StagedObjects


def config_of(request: Request, source: Source) -> str | None:
    """What the state keeps to tell whether a source has been reconfigured."""
    return fingerprint([source.config, request.chunk_size_chars]) if request.op == "sync" else None


def first_plan(job: LeasedRun) -> Plan:
    request = job.request
    check = last_check(job.store, job.run.stream, job.run.work)
    skipped = (
        [job.positions[name] for name in outdated(job.store, job.state, request)]
        if request.as_of
        else []
    )
    plan = Plan(outdated=skipped, covered_ms=check.get("covered_ms"))
    if request.op == "forget":
        return plan
    if (resumed := _resumed(job, check.get("started_ms", 0))) and resumed.outdated == plan.outdated:
        return resumed
    for position in sorted(set(range(len(request.sources))) - set(plan.outdated)):
        _open(plan, request, position)
    return plan


def _open(plan: Plan, request: Request, position: int) -> None:
    source = request.sources[position]
    if not source.discover:
        plan.pending.append(Task("records" if source.records else "page", position, source.url))
    elif request.only:
        plan.sites[str(position)] = Site("only", complete=False, seen=list(request.only))
        plan.pending += [Task("listed", position, url) for url in dict.fromkeys(request.only)]
    elif source.discover == "crawl":
        plan.sites[str(position)] = Site("crawl", seen=[source.url])
        plan.pending.append(Task("start", position, source.url))
    else:
        plan.sites[str(position)] = Site(source.discover)
        plan.pending.append(Task("listing", position, source.url))


def outdated(store: Store, state: State, request: Request) -> list[str]:
    """The sources that, since `asOf`, were forgotten, or were set up or checked in another way than this request's."""
    if request.as_of is None:
        return []
    state.sources.preload(source.label for source in request.sources)
    differing = {
        source.label: known.configured_ms
        for source in request.sources
        if (known := state.source(source.label)) and known.config != config_of(request, source)
    }
    checked = checked_ms(store, request.stream, differing) if differing else {}
    as_of_ms = round(request.as_of.timestamp() * 1000)
    return [name for name, ms in differing.items() if max(ms, checked.get(name, 0)) > as_of_ms]


def _resumed(job: LeasedRun, last_check_ms: int) -> Plan | None:
    """The failed run's work is good only against the state that it began with, and only if no run has looked since.

    Its objects are copied, since the collector is free to take those of a run that has ended.
    """
    try:
        failed = load_run(job.store, job.request.resume) if job.request.resume else None
        if (
            failed is None
            or not failed.receipt
            or not failed.progress
            or last_check_ms >= failed.accepted_ms
        ):
            return None
        if (failed.stream, failed.work, failed.base_state) != (
            job.run.stream,
            job.run.work,
            job.run.base_state,
        ):
            return None
        job.scratch.take_over(
            StagedObjects(job.env, failed.stream, failed.run_id), but=failed.request
        )
        return _reopen(job.scratch, failed.progress)
    except (NotFound, MissingObject):
        return None


def _reopen(scratch: StagedObjects, progress: str) -> Plan:
    """Raises MissingObject if the collector took part of the work before it was copied."""
    plan = scratch.plan(progress)
    plan.pending[:0] = [task for name in plan.in_flight for task in scratch.batch(name).tasks]
    plan.in_flight, plan.batches_run, plan.waves = [], 0, min(plan.waves, 2)
    needed = {name for task in plan.pending for name in task.staged}
    for result in map(scratch.result, plan.results):
        needed.update(result.packs, *(o.candidates + o.absent for o in result.observations))
    scratch.require(needed)
    return plan
