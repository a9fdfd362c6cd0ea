"""The fetch and stage step. It only prepares candidates: nothing here decides an event or spends the budget."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

from deltasync import extract
from deltasync.errors import OutOfTime
from deltasync.fetch.deadlines import BatchDeadline
from deltasync.fetch.fetchers import FetcherRouter
from deltasync.fetch.local import FileFetcher
from deltasync.fetch.port import Fetcher
from deltasync.fetch.render.renderer import Renderer
from deltasync.log.lease import Lease
from deltasync.log.runs import load_run
from deltasync.sync.env import Env
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Batch, BatchResult, DiscoveredUrls, Task
from deltasync.sync.observations import CRAWLED, PageObservation
from deltasync.sync.refetch import RefetchSchedule
from deltasync.sync.stage.credentials import mask_literal_credentials
from deltasync.sync.stage.fetching import fetcher_for
from deltasync.sync.stage.links import LinkCollector
from deltasync.sync.stage.local import FileChecker, stage_local_listing
from deltasync.sync.stage.page import PageCheck, PageChecker
from deltasync.sync.staged_objects import pack_names

T = TypeVar("T")
QUEUED_PER_THREAD = 16


def stage(env: Env, run_id: str, batch: str, time_left_s: float | None = None) -> str:
    """Do one batch, and return the name of its result. Tasks that there is no time for are handed back in it."""
    leased = LeasedRun(env, Lease(load_run(env.store, run_id)))
    deadline = None if time_left_s is None else leased.clock.monotonic() + time_left_s
    with leased.keep_lease():
        work = leased.staged.batch(batch)
        result = BatchResult()
        with fetcher_for(leased, work, deadline) as fetcher, env.cancellation.watch(fetcher.cancel):
            leased.on_fenced = fetcher.cancel
            _stage_pages(leased, work, fetcher, result, BatchDeadline(leased.clock, deadline))
            _stage_sources(leased, work, fetcher, result)
            result.hosts = fetcher.export_hosts()
        mask_literal_credentials(result, leased.sources)
        leased.check()
        return leased.staged.put(result)


def _stage_pages(
    leased: LeasedRun,
    batch: Batch,
    fetcher: FetcherRouter,
    result: BatchResult,
    deadline: BatchDeadline,
) -> None:
    """Check the batch's pages, many at a time."""
    tasks = [task for task in batch.tasks if task.kind not in ("listing", "records")]
    leased.state.documents.preload(task.url for task in tasks)
    check_page = _page_checker(leased, batch, fetcher)
    packs = leased.staged.pack_writer()
    links = LinkCollector(leased)

    def check_in_time(task: Task) -> PageCheck:
        with extract.within_deadline(deadline.check):
            return check_page(task)

    with closing(_in_order(leased, fetcher, check_in_time, tasks)) as checks:
        for task, check in checks:
            if check is None:
                result.handed_back.append(task)
                continue
            observation = check.observation
            if check.texts and isinstance(observation, PageObservation):
                observation.pack, observation.line = packs.add(check.texts)
            result.observations.append(observation)
            leased.env.on_page()
            if task.kind == "start" and check.final_url:
                result.findings.append(DiscoveredUrls(task.source, root=check.final_url))
            if task.kind in CRAWLED:
                links.add(task, observation, check.links)
    result.findings += links.findings()
    result.packs = pack_names(packs)


def _page_checker(
    leased: LeasedRun, batch: Batch, fetcher: FetcherRouter
) -> Callable[[Task], PageCheck]:
    """Return what checks a page: on the disk if its source is local, and otherwise through `fetcher`."""
    browser = leased.env.browser
    web = PageChecker(leased, batch, fetcher, Renderer(browser, fetcher) if browser else None)
    local = {
        position: FileChecker(leased, batch, leased.sources[position])
        for position in {task.source for task in batch.tasks}
        if leased.sources[position].is_local
    }
    return lambda task: local.get(task.source, web).check(task)


def _stage_sources(leased: LeasedRun, batch: Batch, fetcher: Fetcher, result: BatchResult) -> None:
    """Read the batch's listings and record sets, one at a time, since each can be large."""
    for task in batch.tasks:
        leased.check()
        source = leased.sources[task.source]
        try:
            # Imported here, so that a batch of pages starts without their parsers.
            if task.kind == "listing" and source.is_local:
                stage_local_listing(source, task, result)
            elif task.kind == "listing":
                from deltasync.sync.stage.listing import stage_listing

                stage_listing(leased, fetcher, task, result)
            elif task.kind == "records":
                from deltasync.sync.stage.records import stage_records

                own = FileFetcher(source, leased.clock) if source.is_local else fetcher
                stage_records(leased, own, task, result, RefetchSchedule(leased, batch.refetched))
        except OutOfTime:
            result.handed_back.append(task)


def _in_order(
    leased: LeasedRun, fetcher: Fetcher, work: Callable[[Task], T], tasks: Sequence[Task]
) -> Generator[tuple[Task, T | None], None, None]:
    """Do tasks at the same time, and yield their answers in order: None for one that ran out of time."""

    def attempt(task: Task) -> tuple[Task, T | None]:
        leased.check()
        try:
            return task, work(task)
        except OutOfTime:
            return task, None

    threads = min(leased.env.sizes.threads, len(tasks))
    if not threads:
        yield from map(attempt, tasks)
        return
    with ThreadPoolExecutor(threads) as pool:
        queued: deque[Future[tuple[Task, T | None]]] = deque()
        try:
            for task in tasks:
                queued.append(pool.submit(attempt, task))
                if len(queued) >= threads * QUEUED_PER_THREAD:
                    yield queued.popleft().result()
            while queued:
                yield queued.popleft().result()
        except BaseException:
            fetcher.cancel()  # Otherwise leaving the pool would wait for every fetch that is queued.
            raise
