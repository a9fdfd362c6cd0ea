"""The records that the state has of one source, under its present URL and its former ones."""

from collections.abc import Iterable, Iterator, Set
from itertools import islice
from typing import NamedTuple

from deltasync.delta.comparison import Comparison
from deltasync.identity import canonical
from deltasync.log.rows import record_of, stored_rows
from deltasync.log.state import LiveRecord, State
from deltasync.model.source import Source
from deltasync.sync.observations import RecordChange

WINDOW_RECORDS = 20_000  # whose old rows are in memory at once

_ANY_SPELLING = Comparison(ignores_spelling=True)


class Unmatched(NamedTuple):
    """A stored record that has no counterpart with its very key and URL."""

    value: str  # a stored LiveRecord
    url: str | None = None  # None for the source's present URL

    def as_change(self, path: str) -> RecordChange:
        """Return the change that removes this record."""
        return RecordChange(path, LiveRecord.parse(self.value), old_url=self.url)


class StoredRecords:
    def __init__(self, state: State, source: Source) -> None:
        known = state.source(source.label)
        self.state = state
        self.table = state.records(known, source.url)
        urls = known.tables if known else ()
        self._former = {url: state.records(known, url) for url in urls if url != source.url}
        self.exist = bool(urls)

    def under_former_urls(self) -> dict[str, Unmatched]:
        """Return by path the records that the present URL lacks. Of two with one path, the later URL's counts."""
        records = {
            path: Unmatched(value, url)
            for url, table in self._former.items()
            for path, value in table.items()
        }
        for path, _ in self.table.items() if records else ():
            records.pop(path, None)
        return records

    def texts_except(self, paths: Set[str]) -> Iterator[str]:
        """Yield the text of every record under the present URL, but for those at some paths."""
        values = (value for path, value in self.table.items() if path not in paths)
        places = (LiveRecord.parse(value).place for value in values)
        for _, row in stored_rows(self.state, places):
            yield row["text"]


def with_old_rows(state: State, changes: Iterable[RecordChange]) -> Iterator[RecordChange]:
    """Yield the changes, each with the text and the whole of the record that it replaces or removes."""
    changes = iter(changes)
    while window := list(islice(changes, WINDOW_RECORDS)):
        places = (change.old.place for change in window if change.old and not change.old_record)
        rows = dict(stored_rows(state, places))
        for change in window:
            row = rows.get(change.old.place) if change.old else None
            if row:
                before = change.before or row["text"]
                yield change._replace(before=before, old_record=record_of(row))
            else:
                yield change


class KeyPairing:
    """Finds the stored version of a record that seems new: under a former URL, or another spelling of its key.

    What it pairs is taken out of `unmatched`.
    """

    def __init__(self, unmatched: dict[str, Unmatched], read_paths: Set[str], exact: bool) -> None:
        self._unmatched = unmatched
        lost = () if exact else (path for path in unmatched if path not in read_paths)
        self._by_plain_key = {_plain_key(path): path for path in lost}

    def stored_path(self, path: str) -> str:
        """Return a path as an unmatched record spells it, if there is one."""
        if path in self._unmatched:
            return path
        return self._by_plain_key.get(_plain_key(path), path)

    def paired(self, change: RecordChange) -> RecordChange:
        """Return a change with its stored version, if it has one. A record keeps its first path."""
        if change.old:
            return change
        path = self.stored_path(change.path)
        stored = self._unmatched.pop(path, None)
        if stored is None:
            return change
        return change._replace(path=path, old=LiveRecord.parse(stored.value), old_url=stored.url)


def _plain_key(path: str) -> str:
    is_plain = path.isascii() and " " not in path and "\\" not in path  # as most are
    return path if is_plain else _ANY_SPELLING.text(canonical.loads(path))
