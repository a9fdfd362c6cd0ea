"""Staging what is particular to a local source: its listing, and what a file with no text means."""

import stat

from deltasync.errors import SourceError
from deltasync.fetch.local import FileFetcher, file_error, own_file_url
from deltasync.identity.files import path_of
from deltasync.model.source import Source
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.messages import Batch, BatchResult, DiscoveredUrls, Task
from deltasync.sync.observations import FailedTask, PageObservation
from deltasync.sync.stage.page import PageCheck, PageChecker


def stage_local_listing(source: Source, task: Task, result: BatchResult) -> None:
    """Add the files of a local source to `result`: all that its folder has, or the one that it is."""
    try:
        if stat.S_ISDIR(path_of(source.url).stat().st_mode):
            _stage_folder(source, task, result)
        else:
            pages: list[tuple[str, str | None]] = [(own_file_url(source), None)]
            result.findings.append(DiscoveredUrls(task.source, method="file", pages=pages))
    except OSError as error:
        result.observations.append(task.failed(file_error(error)))


def _stage_folder(source: Source, task: Task, result: BatchResult) -> None:
    from deltasync.discover.folder import list_folder  # loads pathspec, which a stack lacks

    listing = list_folder(source)
    result.observations += [task.failed(error, url) for url, error in listing.failures]
    result.findings.append(
        DiscoveredUrls(
            source=task.source,
            method="folder",
            complete=not listing.failures,
            pages=[(url, None) for url in listing.pages],
            files=listing.unreadable,
            outward_links=listing.links,
            capped="maxDepth" if listing.too_deep else None,
        )
    )


class FileChecker:
    """Checks the files of one local source, as pages are checked."""

    def __init__(self, leased: LeasedRun, batch: Batch, source: Source) -> None:
        self._state = leased.state
        self._pages = PageChecker(leased, batch, FileFetcher(source, leased.clock))

    def check(self, task: Task) -> PageCheck:
        check = self._pages.check(task)
        failure = check.observation
        reason = failure.error["reason"] if isinstance(failure, FailedTask) else None
        if reason == "needs_scripts":
            message = (
                "the file is a shell that scripts fill in, and a file is never rendered: "
                "`exclude` it, or serve the folder and sync its URL with `render`"
            )
            return PageCheck(task.failed(SourceError(reason, message)))
        if reason != "empty":
            return check
        # Folders are full of stubs. But a file that had text may be in the middle of being saved.
        if task.kind == "listed" and self._state.document(task.url) is None:
            skipped = PageObservation(
                task.kind, task.source, task.url, task.url, "skipped", reason="empty"
            )
            return PageCheck(skipped)
        message = "the file has no text: if its content is really gone, delete the file"
        return PageCheck(task.failed(SourceError("empty", message)))
