"""Finding out how a site's pages are to be found, and reading its listing if it has one."""

from deltasync.discover.find_listing import ListingFinder, PreviousDiscovery
from deltasync.discover.read_listings import ListingProgress
from deltasync.errors import OutOfTime, SourceError
from deltasync.fetch.port import Fetcher
from deltasync.model.source import Source
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import BatchResult, DiscoveredUrls, Observation, Task


def stage_listing(job: LeasedRun, fetcher: Fetcher, task: Task, result: BatchResult) -> None:
    source = job.request.sources[task.source]
    chooser = ListingFinder(
        source,
        fetcher,
        last_found(job, source),
        [ListingProgress(**job.scratch.get(name)) for name in task.staged],
    )
    try:
        walk = chooser.choose()
    except SourceError as error:
        result.observations.append(Observation.failed(task, error))
    except OutOfTime:
        result.handed_back.append(
            task._replace(staged=[job.scratch.put(walk) for walk in chooser.walks])
        )
    else:
        _report(task, walk, result, bool(source.include or source.exclude))


def last_found(job: LeasedRun, source: Source) -> PreviousDiscovery:
    known = job.state.source(source.label)
    if known is None or known.url != source.url:
        return PreviousDiscovery()
    return PreviousDiscovery(known.method, known.listing, known.at_home and not job.request.force)


def _report(task: Task, walk: ListingProgress, result: BatchResult, narrowed: bool) -> None:
    if walk.outside and not walk.pages and not narrowed:
        message = f"all that it lists is outside the source, such as {walk.outside}: name those URLs in `include`"
        walk.fail(task.url, SourceError("out_of_scope", message))
    result.observations += [
        Observation.failed(task, SourceError(*error), url) for url, *error in walk.failures
    ]
    pages = list(walk.pages.items())
    result.findings.append(
        DiscoveredUrls(
            task.source, walk.method, walk.root, walk.complete, pages, listings=walk.names
        )
    )
