"""Finding out how a site's pages are to be found, and reading its listing if it has one."""

from deltasync.discover.find_listing import ListingFinder, PreviousDiscovery
from deltasync.discover.read_listings import ListingProgress
from deltasync.errors import OutOfTime, SourceError
from deltasync.fetch.port import Fetcher
from deltasync.model.source import Source
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import BatchResult, DiscoveredUrls, Task


def stage_listing(leased: LeasedRun, fetcher: Fetcher, task: Task, result: BatchResult) -> None:
    """Add the pages that a site lists to `result`, or the task itself if time runs out."""
    source = leased.sources[task.source]
    earlier = [ListingProgress(**leased.staged.get(name)) for name in task.staged]
    finder = ListingFinder(source, fetcher, previous_discovery(leased, source), earlier)
    try:
        listing = finder.choose()
    except SourceError as error:
        result.observations.append(task.failed(error))
    except OutOfTime:
        staged = [leased.staged.put(progress) for progress in finder.walks]
        result.handed_back.append(task._replace(staged=staged))
    else:
        _report(task, source, listing, result)


def previous_discovery(leased: LeasedRun, source: Source) -> PreviousDiscovery:
    """Return how a site's pages were last found, if its URL was the same then."""
    known = leased.state.source(source.label)
    if known is None or known.url != source.url:
        return PreviousDiscovery()
    at_home = known.at_home and not leased.settings.force
    return PreviousDiscovery(known.method, known.listing, at_home)


def _report(task: Task, source: Source, listing: ListingProgress, result: BatchResult) -> None:
    narrowed_by_user = source.include or source.exclude
    if listing.outside and not listing.pages and not narrowed_by_user:
        message = f"all that it lists is outside the source, such as {listing.outside}: name those URLs in `include`"
        listing.fail(task.url, SourceError("out_of_scope", message))
    for url, *error in listing.failures:
        result.observations.append(task.failed(SourceError(*error), url))
    result.findings.append(
        DiscoveredUrls(
            source=task.source,
            method=listing.method,
            root=listing.root,
            complete=listing.complete,
            pages=list(listing.pages.items()),
            listings=listing.names,
        )
    )
