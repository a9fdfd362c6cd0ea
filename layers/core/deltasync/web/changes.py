"""A commit's diffs as a flat list of changes, each a section or a record, which can be counted and paged."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from deltasync.delta.commit_diff import (
    FoldedRows,
    Lookup,
    PageDiff,
    RecordDiff,
    SectionDiff,
    diff_rows,
)
from deltasync.model.row import Event, Row


class ListedChange(NamedTuple):
    subject: PageDiff | RecordDiff
    section: SectionDiff | None = None

    @property
    def event(self) -> Event:
        if self.section:
            return self.section.event
        (event,) = self.subject.events
        return event


@dataclass(frozen=True)
class SubjectChanges:
    """The changes of one page or record that are shown together."""

    subject: PageDiff | RecordDiff
    changes: list[ListedChange]
    position: int  # of the first among all that are listed

    @property
    def is_page(self) -> bool:
        return isinstance(self.subject, PageDiff)


def list_changes(
    rows: Iterable[Row], lookup: Lookup
) -> tuple[list[ListedChange], list[FoldedRows]]:
    """Return the changes in these rows, and the counts of the rows that are no news."""
    changes: list[ListedChange] = []
    folded: list[FoldedRows] = []
    for diff in diff_rows(rows, lookup):
        match diff:
            case PageDiff():
                changes += [ListedChange(diff, section) for section in diff.sections]
            case RecordDiff():
                changes.append(ListedChange(diff))
            case FoldedRows():
                folded.append(diff)
    return changes, folded


def by_subject(changes: Iterable[ListedChange], position: int = 0) -> Iterator[SubjectChanges]:
    """Group changes by their page or record. `position` is that of the first."""
    for _, group in groupby(changes, key=lambda change: id(change.subject)):
        own = list(group)
        yield SubjectChanges(own[0].subject, own, position)
        position += len(own)
