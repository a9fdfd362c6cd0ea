"""The planning step: take in the last wave's results, and cut the next wave."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest
from operator import attrgetter

from deltasync.errors import ConditionFailed, Fenced, SourceError
from deltasync.identity.urls import site_of
from deltasync.log.lease import Lease
from deltasync.log.runs import load_run
from deltasync.sync.budget import min_billed_chunks
from deltasync.sync.env import Env, Progress
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Batch, BatchResult, Observation, Plan, Stop, Task, Wave
from deltasync.sync.plan.first import first_plan
from deltasync.sync.plan.frontier import Frontier


def plan(
    env: Env, run_id: str, previous: str | None = None, results: Sequence[str | None] = ()
) -> Wave:
    """`results` has the answer of each batch of the plan `previous`: None for one that failed for good."""
    job = LeasedRun(env, Lease(load_run(env.store, run_id)))
    with job.keep_lease():
        current = job.scratch.plan(previous) if previous else first_plan(job)
        _take_in(job, current, results)
        current.stopped = _reason_to_stop(job, current)
        env.on_progress(Progress(current.done, current.done + len(current.pending)))
        batches = [] if current.stopped else _cut_wave(job, current)
        current.in_flight = [job.scratch.put(batch) for batch in batches]
        name = job.scratch.put(current)
    if (
        current.results
    ):  # also those taken over from a failed run, or a second failure would lose them
        _save_progress(job, name)
    return Wave(
        name,
        current.in_flight,
        [any(task.kind == "records" for task in batch.tasks) for batch in batches],
    )


def _take_in(job: LeasedRun, current: Plan, names: Sequence[str | None]) -> None:
    frontier = Frontier(job.request, current)
    for batch, name in zip(current.in_flight, names, strict=True):
        name = name or job.scratch.put(_lost(job.scratch.batch(batch)))
        result = job.scratch.result(name)
        current.results.append(name)
        current.hosts |= result.hosts
        current.pending[:0] = result.handed_back
        current.done += len(result.observations)
        current.fresh += sum(observation.fresh for observation in result.observations)
        for finding in result.findings:
            known = len(current.pending)
            frontier.add(finding)
            if finding.pages:  # in the state's order, so that a batch reads few of its blocks
                current.pending[known:] = sorted(current.pending[known:], key=attrgetter("url"))


def _lost(batch: Batch) -> BatchResult:
    error = SourceError(
        "worker_failed", "the worker that had this URL failed on every try: see its logs", True
    )
    observations = [Observation.failed(task, error) for task in batch.tasks]
    for observation in observations:
        observation.blind = True
    return BatchResult(observations)


def _reason_to_stop(job: LeasedRun, current: Plan) -> Stop | None:
    sizes, allowance = job.env.sizes, job.budget.allowance
    if not current.pending:
        return None
    if current.fresh > allowance:
        # A document that can never fit must not stop a run that is catching up, or nothing after it would get in.
        largest = allowance if job.request.on_budget == "commit" else current.fresh
        observations = (
            o for name in current.results for o in job.scratch.result(name).observations
        )
        current.fresh = min_billed_chunks(observations, job.state, largest)
    if current.fresh > allowance:
        return "budget"
    return (
        "limit"
        if current.waves >= sizes.max_waves or current.batches_run >= sizes.max_batches
        else None
    )


def _cut_wave(job: LeasedRun, current: Plan) -> list[Batch]:
    """A host goes to one batch only, with its `www.` twin. That makes its rate and pauses hold over all workers."""
    sizes = job.env.sizes
    room = min(sizes.batch_pages, sizes.first_batch_pages * 4 ** min(current.waves, 10))
    by_host: defaultdict[str, list[Task]] = defaultdict(list)
    for task in current.pending:
        by_host[site_of(task.url)].append(task)
    count = min(len(by_host), sizes.wave_batches, sizes.max_batches - current.batches_run)
    shares: list[dict[str, list[Task]]] = [{} for _ in range(count)]
    loads, current.pending = [0] * count, []
    for host, tasks in by_host.items():
        lightest = loads.index(min(loads))
        if taken := tasks[: room - loads[lightest]]:
            shares[lightest][host] = taken
        loads[lightest] += len(taken)
        current.pending += tasks[len(taken) :]
    current.waves += 1
    current.batches_run += count
    return [_batch(current, share) for share in shares]


def _batch(current: Plan, share: dict[str, list[Task]]) -> Batch:
    """Hosts take turns, so that the threads do not all wait on one host's rate."""
    tasks = [task for task in chain.from_iterable(zip_longest(*share.values())) if task]
    sites = {
        key: current.sites[key] for task in tasks if (key := str(task.source)) in current.sites
    }
    hosts = {
        host: current.hosts[host]
        for site in share
        for host in (site, f"www.{site}")
        if host in current.hosts
    }
    return Batch(
        tasks,
        hosts,
        {key: site.root for key, site in sites.items() if site.root},
        current.covered_ms,
    )


def _save_progress(job: LeasedRun, name: str) -> None:
    try:
        job.store.log.transact(job.run.stream, [job.run.write({"progress": name})])
    except ConditionFailed:
        raise Fenced(f"{job.run.run_id} ended while it was being planned") from None
