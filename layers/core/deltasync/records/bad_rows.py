"""Rows that are not records, and what a reading has skipped."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from deltasync.records.record import LocatedRecord, Record

MAX_NOTICES = 50
_MAX_POSSIBLE_KEYS = 100


class BadRow(NamedTuple):
    """Stands in a reader's output for a row that it could not make a record of. It is staged."""

    problem: str  # names the row's place
    # The key's fields, in each way that the row could be read.
    possible_keys: Sequence[Record] = ()
    # A heading or a note across a table is plainly no record, so it never fails a source.
    is_note: bool = False
    reason: str = "bad_records"


# What a reader yields: a place in the file, and what stands there.
LocatedRow = tuple[str, Record | BadRow]


class SkippedRows:
    """The rows that one reading of a source left out."""

    def __init__(self) -> None:
        self.possible_keys: list[Record] = []
        # The same as keys in the log. They are known once the reading has ended.
        self.keys: set[str] = set()
        self._problems: list[str] = []
        self._count = 0

    def records_in(self, rows: Iterable[LocatedRow]) -> Iterator[LocatedRecord]:
        """Pass on the records, and keep the other rows."""
        for place, row in rows:
            if isinstance(row, BadRow):
                self.add(row)
            else:
                yield place, row

    def add(self, row: BadRow) -> None:
        self.possible_keys += row.possible_keys
        self._count += 1
        if len(self._problems) < MAX_NOTICES:
            self._problems.append(row.problem)

    def notices(self) -> list[str]:
        messages = [f"skipped a row: {problem}" for problem in self._problems]
        unlisted = self._count - len(messages)
        if unlisted:
            messages.append(f"skipped {unlisted:,} more row(s)")
        return messages


def in_part(part: str, rows: Iterable[LocatedRow]) -> Iterator[LocatedRow]:
    """Add to each row's place the part of the source that it is in, such as a sheet or a page."""
    for place, row in rows:
        if isinstance(row, BadRow):
            row = row._replace(problem=f"{part}, {row.problem}")
        yield f"{part}, {place}", row


def counts_as_record(row: Record | BadRow) -> bool:
    """Tell whether a source would count a row in its totals and offsets."""
    return not (isinstance(row, BadRow) and row.is_note)


def possible_keys(cells: list[Any], names: list[str], key_fields: Sequence[str]) -> list[Record]:
    """Return the keys that a row of the wrong width may have.

    A cell too many or too few moves those after it, and nothing tells where that happened.
    """
    surplus = len(cells) - len(names)
    choices = []
    for name in key_fields:
        column = names.index(name)
        farthest = column + surplus if column else 0
        first, last = sorted((column, max(farthest, 0)))
        choices.append(cells[first : last + 1])
    combinations = islice(product(*choices), _MAX_POSSIBLE_KEYS)
    return [dict(zip(key_fields, values, strict=True)) for values in combinations]
