"""The first screen: what needs a look, in any stream, and then the commits and runs."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from deltasync.delta.commit_diff import FoldedRows
from deltasync.errors import DeltaSyncError
from deltasync.log.head import streams
from deltasync.model.queries import CommitsQuery
from deltasync.model.row import Manifest
from deltasync.web.changes import SubjectChanges, by_subject, list_changes
from deltasync.web.trouble import (
    RunReport,
    StreamTrouble,
    run_reports,
    stream_trouble,
    troubled_sources,
)
from deltasync.web.view import ScreenQuery, StreamView
from deltasync.web.wording import EVENT_WORDS

COMMITS_PER_SCREEN = 10
MAX_SUMMARISED_ROWS = 5000
RUNS_COUNTED = 100
STREAMS_CHECKED = 100


@dataclass(frozen=True)
class CommitSummary:
    """A commit in a few lines. One that is too large to read for that has only its counts of chunks."""

    commit: Manifest
    counts: Mapping[Any, int]  # by event
    is_read: bool = False
    subjects: list[SubjectChanges] = field(default_factory=list)
    folded: list[FoldedRows] = field(default_factory=list)


def read(view: StreamView, asked: ScreenQuery) -> dict[str, Any]:
    view.log.health()  # A damaged store must not look like a quiet one.
    timeline = view.log.commits(CommitsQuery(before=asked.before, limit=COMMITS_PER_SCREEN))
    newest = timeline.commits[0].cursor if timeline.commits else 0
    trouble = stream_trouble(view)
    runs = list(islice(run_reports(view), RUNS_COUNTED))
    return {
        "trouble": trouble,
        "troubled_sources": troubled_sources(view, trouble),
        "elsewhere": list(_trouble_elsewhere(view)),
        "timeline": timeline,
        "newer": newest + 1 + COMMITS_PER_SCREEN if newest < timeline.head else None,
        "summaries": [_summary(view, commit) for commit in timeline.commits],
        "runs": runs,
        "delivered": _total(runs, *EVENT_WORDS),
        "unchanged": _total(runs, "SNAPSHOT_NO_DIFF"),
    }


def _trouble_elsewhere(view: StreamView) -> Iterator[tuple[str, StreamTrouble | None]]:
    """Yield each other stream that needs a look. One that cannot be read comes with None."""
    others = [name for name in streams(view.store) if name != view.stream]
    for name in others[:STREAMS_CHECKED]:
        try:
            trouble = stream_trouble(StreamView(view.store, view.place, name))
        except DeltaSyncError:
            yield name, None
        else:
            if trouble:
                yield name, trouble


def _summary(view: StreamView, commit: Manifest) -> CommitSummary:
    if commit.chunk_count > MAX_SUMMARISED_ROWS:
        return CommitSummary(commit, commit.counts)
    reader = view.reader
    changes, folded = list_changes(reader.rows(reader.commit(commit.cursor)), reader.chunk)
    counts = Counter(change.event for change in changes)
    return CommitSummary(commit, counts, True, list(by_subject(changes)), folded)


def _total(runs: list[RunReport], *events: str) -> int:
    done = [run.result for run in runs if run.state in ("committed", "unchanged")]
    return sum(result.counts.get(event, 0) for result in done for event in events)
