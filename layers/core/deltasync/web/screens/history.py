"""What each commit did to one page or record, newest first."""

from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

from deltasync.delta.commit_diff import FoldedRows
from deltasync.errors import InvalidRequest, NotFound
from deltasync.log.read.history import history_ranges, rows_in
from deltasync.model.row import Row
from deltasync.web.changes import SubjectChanges, by_subject, list_changes
from deltasync.web.view import ScreenQuery, StreamView

COMMITS_PER_SCREEN = 10


@dataclass(frozen=True)
class HistoryEntry:
    row: Row  # the first in its commit
    subjects: list[SubjectChanges]
    folded: list[FoldedRows]


def read(view: StreamView, asked: ScreenQuery) -> dict[str, Any]:
    subject = asked.key or asked.url
    if subject is None:
        raise InvalidRequest("give either `url`, for a page, or `key`, for a record")
    reader = view.reader
    ranges = reader.from_state(lambda state: list(history_ranges(state, subject)))
    earlier = [each for each in ranges if asked.before is None or each.cursor < asked.before]
    rows = (
        row
        for each in sorted(earlier, key=lambda each: -each.cursor)
        for row in rows_in(reader, each)
        # Records of several sources may have one key.
        if asked.source in (None, row.source)
    )
    by_commit = (list(group) for _, group in groupby(rows, key=lambda row: row.cursor))
    commits = list(islice(by_commit, COMMITS_PER_SCREEN + 1))
    if not commits:
        raise NotFound(f"the stream has no history of {subject[:200]}")
    entries = [_entry(view, own) for own in commits[:COMMITS_PER_SCREEN]]
    return {"entries": entries, "has_older": len(commits) > len(entries)}


def _entry(view: StreamView, rows: list[Row]) -> HistoryEntry:
    changes, folded = list_changes(rows, view.reader.chunk)
    return HistoryEntry(rows[0], list(by_subject(changes)), folded)
