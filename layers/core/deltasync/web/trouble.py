"""What needs a look in a stream: a run that did not finish its work, and sources that fail or are held."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from deltasync.log.read.source_status import source_statuses
from deltasync.log.runs import Run, recent_runs, status
from deltasync.model.result import Result
from deltasync.model.status import SourceStatus
from deltasync.sync.killed_runs import check_run
from deltasync.web.view import StreamView

SOURCES_SHOWN = 10  # of those that fail, and again of those that are held
RUNS_SEARCHED = 20


@dataclass(frozen=True)
class RunReport:
    result: Result
    is_abandoned: bool = False  # it has no receipt, and its process is gone or silent

    @property
    def state(self) -> str:
        """The outcome, or else `abandoned` or `dry_run`."""
        if self.is_abandoned:
            return "abandoned"
        is_done = self.result.outcome in ("committed", "unchanged")
        return "dry_run" if is_done and self.result.dry_run else self.result.outcome

    @property
    def went_wrong(self) -> bool:
        return self.state in ("failed", "budget_exceeded", "abandoned")


@dataclass(frozen=True)
class StreamTrouble:
    stream: str
    run: RunReport | None  # the last, if it went wrong
    failing_count: int
    held_count: int

    def __bool__(self) -> bool:
        return bool(self.run or self.failing_count or self.held_count)


def report_of(view: StreamView, run: Run) -> RunReport:
    """Return how a run stands. One that was killed has no receipt until the next run closes it."""
    if run.result:
        return RunReport(run.result)
    is_overdue = run.is_overdue(view.reader.head(), view.store.clock.now_ms())
    # The run is read again, since one that ended meanwhile has given up its lease too.
    result, was_killed = check_run(run.run_id, view.place.presence, partial(status, view.store))
    is_silent = is_overdue and result.outcome == "running"
    return RunReport(result, is_abandoned=was_killed or is_silent)


def run_reports(view: StreamView) -> Iterator[RunReport]:
    """Yield the stream's runs, newest first."""
    return (report_of(view, run) for run in recent_runs(view.store, view.stream))


def stream_trouble(view: StreamView) -> StreamTrouble:
    head = view.reader.head()
    counts = (head.failing_sources or 0, head.held_sources or 0)
    if not head.has_trouble_counts:
        counts = view.reader.from_state(lambda state: state.count_trouble())
    return StreamTrouble(view.stream, _last_run_gone_wrong(view), *counts)


def troubled_sources(view: StreamView, trouble: StreamTrouble) -> list[SourceStatus]:
    """Return the first held sources, and then the first failing ones, so that failures cannot crowd out a hold."""
    held: list[SourceStatus] = []
    failing: list[SourceStatus] = []
    for source in source_statuses(view.reader, troubled=True):
        kind = held if source.held else failing
        if len(kind) < SOURCES_SHOWN:
            kind.append(source)
        has_all_held = len(held) >= min(trouble.held_count, SOURCES_SHOWN)
        if has_all_held and len(failing) == SOURCES_SHOWN:
            break
    return held + failing


def _last_run_gone_wrong(view: StreamView) -> RunReport | None:
    for report in islice(run_reports(view), RUNS_SEARCHED):
        says_nothing = report.result.dry_run or report.state in ("running", "busy")
        if not says_nothing:
            return report if report.went_wrong else None
    return None
