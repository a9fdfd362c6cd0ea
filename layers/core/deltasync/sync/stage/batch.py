"""The fetch and stage step. It only prepares candidates: nothing here decides an event or spends the budget."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

from deltasync.errors import OutOfTime
from deltasync.fetch.port import Fetcher
from deltasync.log.lease import Lease
from deltasync.log.runs import load_run
from deltasync.sync.env import Env
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Batch, BatchResult, DiscoveredUrls, Task
from deltasync.sync.stage.fetching import fetcher_for
from deltasync.sync.stage.page import Checked, PageChecker
from deltasync.sync.staged_objects import pack_names

T = TypeVar("T")
AHEAD_PER_THREAD = 16


def stage(env: Env, run_id: str, batch: str, time_left_s: float | None = None) -> str:
    """Returns the name of the result. Tasks that `time_left_s` does not reach to are handed back in it."""
    job = LeasedRun(env, Lease(load_run(env.store, run_id)))
    deadline = None if time_left_s is None else job.clock.monotonic() + time_left_s
    with job.keep_lease():
        work, result = job.scratch.batch(batch), BatchResult()
        with fetcher_for(job, work, deadline) as fetcher, env.cancellation.watch(fetcher.cancel):
            job.on_fenced = fetcher.cancel
            _stage_pages(job, work, fetcher, result)
            _stage_sources(job, work, fetcher, result)
            result.hosts = fetcher.export_hosts()
        job.check()
        return job.scratch.put(result)


def _stage_pages(job: LeasedRun, batch: Batch, fetcher: Fetcher, result: BatchResult) -> None:
    tasks = [task for task in batch.tasks if task.kind not in ("listing", "records")]
    job.state.documents.preload(task.url for task in tasks)
    packs = job.scratch.pack_writer()
    links: dict[tuple[int, int], dict[str, None]] = {}
    with closing(_in_order(job, fetcher, PageChecker(job, batch, fetcher).check, tasks)) as answers:
        for task, checked in answers:
            if checked is None:
                result.handed_back.append(task)
                continue
            if checked.texts:
                checked.observation.pack, checked.observation.line = packs.add(checked.texts)
            result.observations.append(checked.observation)
            job.env.on_page()
            _note_links(task, checked, links, result)
    result.findings += [
        DiscoveredUrls(source, depth=depth, links=list(urls))
        for (source, depth), urls in links.items()
    ]
    result.packs = pack_names(packs)


def _note_links(
    task: Task, checked: Checked, links: dict[tuple[int, int], dict[str, None]], result: BatchResult
) -> None:
    if task.kind == "start" and checked.final_url:
        result.findings.append(DiscoveredUrls(task.source, root=checked.final_url))
    if task.kind in ("start", "link") and checked.links:
        links.setdefault((task.source, task.depth), {}).update(
            dict.fromkeys(checked.links.split("\n"))
        )


def _stage_sources(job: LeasedRun, batch: Batch, fetcher: Fetcher, result: BatchResult) -> None:
    """Listings and record sets, one at a time: each can be large."""
    for task in batch.tasks:
        job.check()
        try:
            if task.kind == "listing":
                from deltasync.sync.stage.listing import stage_listing

                stage_listing(job, fetcher, task, result)
            elif task.kind == "records":
                from deltasync.sync.stage.records import stage_records

                stage_records(job, fetcher, task, result)
        except OutOfTime:
            result.handed_back.append(task)


def _in_order(
    job: LeasedRun, fetcher: Fetcher, work: Callable[[Task], T], tasks: Sequence[Task]
) -> Generator[tuple[Task, T | None], None, None]:
    """Do tasks at the same time, and give their answers in order: None for one that ran out of time."""

    def attempt(task: Task) -> tuple[Task, T | None]:
        job.check()
        try:
            return task, work(task)
        except OutOfTime:
            return task, None

    threads = min(job.env.sizes.threads, len(tasks))
    if not threads:
        yield from map(attempt, tasks)
        return
    with ThreadPoolExecutor(threads) as pool:
        under_way: deque[Future[tuple[Task, T | None]]] = deque()
        try:
            for task in tasks:
                under_way.append(pool.submit(attempt, task))
                if len(under_way) >= threads * AHEAD_PER_THREAD:
                    yield under_way.popleft().result()
            while under_way:
                yield under_way.popleft().result()
        except BaseException:
            fetcher.cancel()  # or leaving the pool would wait for every fetch that is queued
            raise
