"""One commit: the list of its pages and records, and their diffs, filtered and a screenful at a time."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from math import ceil
from typing import Any

from deltasync.delta.commit_diff import PageDiff, RecordDiff
from deltasync.errors import NotFound
from deltasync.log.commit import CommitRecord
from deltasync.log.read.reader import Reader
from deltasync.model.queries import CommitsQuery
from deltasync.model.row import Row
from deltasync.web.changes import by_subject, list_changes
from deltasync.web.matching import TypedWords
from deltasync.web.paging import screenful
from deltasync.web.view import ScreenQuery, StreamView

CHANGES_PER_SCREEN = 100
ROWS_PER_PART = 20_000  # a larger commit is listed and filtered in parts
MAX_LISTED_SUBJECTS = 200  # past that, the list of contents covers only the screen


def read(view: StreamView, asked: ScreenQuery) -> dict[str, Any]:
    found = view.log.commits(CommitsQuery(before=asked.cursor + 1, limit=1))
    if not 1 <= asked.cursor <= found.head:
        raise NotFound(f"there is no commit {asked.cursor}: the stream's head is {found.head}")
    record = view.reader.commit(asked.cursor)
    part_count = ceil(record.rows / ROWS_PER_PART)
    if asked.part >= part_count:
        raise NotFound(f"commit {asked.cursor} has no part {asked.part + 1:,}")

    changes, folded = list_changes(_part(view.reader, record, asked.part), view.reader.chunk)
    words = TypedWords(asked.q)
    named = [
        change
        for group in by_subject(changes)
        if asked.source in (None, group.subject.source) and _matches(words, group.subject)
        for change in group.changes
    ]
    wanted = [change for change in named if asked.event in (None, change.event)]
    shown = screenful(wanted, asked.offset, CHANGES_PER_SCREEN)
    cards = list(by_subject(shown.entries, shown.offset))
    subjects = list(by_subject(wanted))
    return {
        "commit": found.commits[0],
        "head": found.head,
        "part_count": part_count,
        "folded": folded,
        "all_subjects": list(by_subject(changes)),
        "source_names": sorted({change.subject.source for change in changes}),
        "counts": Counter(change.event for change in named),
        "shown": shown,
        "cards": cards,
        "contents": subjects if len(subjects) <= MAX_LISTED_SUBJECTS else cards,
        "per_screen": CHANGES_PER_SCREEN,
    }


def _matches(words: TypedWords, subject: PageDiff | RecordDiff) -> bool:
    if isinstance(subject, RecordDiff):
        return words.match_record(subject.url, subject.key, subject.row.label)
    return not words or words.match_page(subject.url, subject.title)


def _part(reader: Reader, commit: CommitRecord, part: int) -> Iterator[Row]:
    """Yield the rows of the pages and records that start in a part. A page's rows must be compared together."""
    start = part * ROWS_PER_PART
    # The row before the start tells whether its page runs on into this part.
    for _, group in groupby(reader.rows(commit, max(0, start - 1)), key=_subject_of):
        rows = list(group)
        if rows[0].seq >= start + ROWS_PER_PART:
            return
        if rows[0].seq >= start:
            yield from rows


def _subject_of(row: Row) -> str:
    return row.source_url if row.record is None else row.section_path
