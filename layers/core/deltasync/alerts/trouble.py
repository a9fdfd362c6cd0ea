"""What keeps a stream from being up to date, and the report of how that differs from last time."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Literal, NamedTuple

from deltasync.alerts.alert import Alert, AlertEntry, AlertLine, counted, source_line
from deltasync.alerts.filters import AlertFilter
from deltasync.log.read.reader import Reader
from deltasync.log.read.source_status import source_statuses
from deltasync.log.runs import recent_runs
from deltasync.model.base import Model
from deltasync.model.result import Result

MAX_LISTED = 100
RUNS_READ = 20

State = Literal["failing", "held", "blocked", "recovered"]
_STATES: tuple[State, ...] = ("blocked", "failing", "held", "recovered")


class TroubleKey(NamedTuple):
    """What makes two troubles the same. A source that goes from a 503 to a timeout is still just failing."""

    state: str
    subject: str  # a source's name; for `blocked`, the work fingerprint of the runs


class Trouble(Model):
    state: State
    source: str | None  # None if it is about whole runs
    message: str
    since: str | None = None

    def entry(self) -> AlertEntry:
        heading = source_line(self.state.upper(), self.source or "sync")
        return AlertEntry(heading, [AlertLine(self.message)])


class TroubleReport(Alert):
    type: Literal["deltasync.trouble"] = "deltasync.trouble"
    timestamp: str
    items: list[Trouble]
    omitted: int

    def entries(self) -> list[AlertEntry]:
        return [item.entry() for item in self.items]

    def footer(self, shown: int) -> list[str]:
        return self.pointer_to_rest(len(self.items) - shown + self.omitted, "deltasync status")


class Troubles:
    """The troubles that a stream has now."""

    def __init__(self, reader: Reader, wanted: AlertFilter) -> None:
        self._reader = reader
        self._last_results = _last_results(reader)
        self.current = dict(_of_runs(self._last_results)) | dict(_of_sources(reader, wanted))

    def news_since(self, reported: frozenset[TroubleKey]) -> list[Trouble]:
        """Returns the troubles that are new, and a recovery for each subject that has none left."""
        began = [trouble for key, trouble in self.current.items() if key not in reported]
        troubled = {key.subject for key in self.current}
        ended = {key.subject: key for key in sorted(reported) if key.subject not in troubled}
        return began + [found for found in map(self._recovery, ended.values()) if found]

    def _recovery(self, key: TroubleKey) -> Trouble | None:
        """A source that was forgotten has not recovered, and neither has work that no longer runs."""
        if key.state == "blocked":
            if key.subject not in self._last_results:
                return None
            return Trouble(state="recovered", source=None, message="Its runs finish again.")
        source = self._reader.from_state(lambda state: state.source(key.subject))
        if not (source and source.config):
            return None
        message = "It is read again, and nothing is held."
        return Trouble(state="recovered", source=key.subject, message=message)


def trouble_report(stream: str, cursor: int, news: list[Trouble], now: str) -> TroubleReport:
    ordered = sorted(news, key=lambda trouble: _STATES.index(trouble.state))
    return TroubleReport(
        stream=stream,
        cursor=cursor,
        title=f"{', '.join(_summaries(ordered))} (stream {stream})",
        timestamp=now,
        items=ordered[:MAX_LISTED],
        omitted=len(ordered[MAX_LISTED:]),
    )


def _summaries(news: list[Trouble]) -> Iterator[str]:
    kinds = [("source" if trouble.source else "sync", trouble.state) for trouble in news]
    for noun, state in dict.fromkeys(kinds):
        yield f"{counted(kinds.count((noun, state)), noun)} {state}"


def _of_sources(reader: Reader, wanted: AlertFilter) -> Iterator[tuple[TroubleKey, Trouble]]:
    for status in source_statuses(reader, troubled=True):
        if not wanted.covers(status.name):
            continue
        error = status.last_error
        if status.failing and error:
            place = "" if error.url == status.name else f"{error.url}: "
            message = f"{place}{error.message} (any old content is kept)"
            failing = Trouble(
                state="failing", source=status.name, message=message, since=error.since
            )
            yield TroubleKey("failing", status.name), failing
        if status.held:
            held = Trouble(state="held", source=status.name, message=status.held)
            yield TroubleKey("held", status.name), held


def _of_runs(last_results: Mapping[str, Result]) -> Iterator[tuple[TroubleKey, Trouble]]:
    """A run that crashed or passed its ceiling commits nothing, so no source's status shows it."""
    for work, result in last_results.items():
        crashed = result.outcome == "failed" and not result.failure_count
        if crashed or result.outcome == "budget_exceeded":
            message = f"Nothing was committed: {result.message}"
            blocked = Trouble(state="blocked", source=None, message=message)
            yield TroubleKey("blocked", work), blocked


def _last_results(reader: Reader) -> dict[str, Result]:
    """Returns the last result of each piece of work among the recent runs, since schedules may take turns."""
    results: dict[str, Result] = {}
    for run in islice(recent_runs(reader.store, reader.stream), RUNS_READ):
        result = run.result
        if result and _was_tried(result):
            results.setdefault(run.work, result)
    return results


def _was_tried(result: Result) -> bool:
    """Whether a result tells if its work can be done. That of a run stopped by Ctrl-C does not."""
    was_interrupted = (result.message or "").startswith(f"{KeyboardInterrupt.__name__}:")
    return not (result.dry_run or result.outcome == "busy" or was_interrupted)
