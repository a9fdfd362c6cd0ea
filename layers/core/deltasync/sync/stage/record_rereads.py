"""Telling records that are only read in another way from those that changed in their source."""

import json
from collections.abc import Iterable, Iterator, Set
from itertools import islice
from typing import Any

from deltasync.delta.comparison import Comparison
from deltasync.delta.schema import Field, fields_of
from deltasync.errors import SourceError
from deltasync.identity import canonical
from deltasync.identity.ids import content_hash
from deltasync.log.state import LiveRecord
from deltasync.model.records import GROUP_FIELD, Records
from deltasync.records.canonical import parse_record
from deltasync.records.column_memory import ColumnMemory
from deltasync.records.entries import entries
from deltasync.records.paths import ancestors
from deltasync.records.record import Record
from deltasync.sync.observations import RecordChange, RecordSetObservation
from deltasync.sync.stage.stored_records import WINDOW_RECORDS, StoredRecords, with_old_rows
from deltasync.sync.staged_objects import StagedObjects


class RecordRereads:
    """Finds the rereads among the changes of a source whose rules or options are not those of its records."""

    def __init__(
        self,
        staged: StagedObjects,
        stored: StoredRecords,
        options: Records,
        columns: ColumnMemory,
        comparison: Comparison,
    ) -> None:
        self._staged = staged
        self._stored = stored
        self._options = options
        self._columns = columns
        self._comparison = comparison

    def marked(
        self,
        observation: RecordSetObservation,
        candidates: Iterator[RecordChange],
        same_bytes: bool,
    ) -> tuple[Iterator[RecordChange], Iterator[RecordChange]]:
        """Return the candidates, which must have their old rows, and the absent records, each with its cause."""
        candidates = self._with_stored_read_again(candidates)
        absent = self._staged.record_changes(observation.absent)
        # An option that loses most of a file is more likely a slip, which the guards must see.
        keeps_its_size = observation.absent_count <= 2 * observation.total
        if same_bytes and keeps_its_size:
            return map(_as_reread, candidates), map(_as_reread, absent)
        new_keys = self._new_keys(observation)
        return (
            self._judge_candidates(candidates, set(new_keys.values())),
            (_as_reread(change) if change.path in new_keys else change for change in absent),
        )

    def _new_keys(self, observation: RecordSetObservation) -> dict[str, str]:
        """Return the present path of each absent record that is still there, unchanged, under another key."""
        if not observation.absent:
            return {}
        table = self._stored.table
        digests = {path: LiveRecord.parse(value).digest for path, value in table.items()}
        for change in self._staged.record_changes(observation.candidates):
            digests[change.path] = change.digest or ""
        new_keys = {}
        for old in with_old_rows(
            self._stored.state, self._staged.record_changes(observation.absent)
        ):
            stored = parse_record(old.old_record or "{}")
            for path, text in self._read_again([stored], self._options).items():
                if path != old.path and digests.get(path) == content_hash(text):
                    new_keys[old.path] = path
        return new_keys

    def _with_stored_read_again(self, changes: Iterator[RecordChange]) -> Iterator[RecordChange]:
        """Yield the changes, with what the present options make of each stored copy as its `before`."""
        while window := list(islice(changes, WINDOW_RECORDS)):
            updates = [change for change in window if change.old and not change.is_move]
            options = self._watching_vanished_fields(updates)
            texts = self._read_again(list(map(_stored_copy, updates)), options)
            for change in window:
                yield change._replace(before=texts.get(change.path, change.before))

    def _watching_vanished_fields(self, updates: list[RecordChange]) -> Records:
        """Return the options, with `watch` extended to the fields that were watched and that the source has lost.

        When `watch` is corrected to a field's new name, the old values are still needed to tell which records changed.
        """
        if not self._options.watch:
            return self._options
        watched = self._paths_in(change.before for change in updates)
        vanished = watched - self._paths_in(change.record or change.text for change in updates)
        innermost = vanished.difference(ancestors(*vanished))
        return self._options.model_copy(update={"watch": (*self._options.watch, *innermost)})

    def _paths_in(self, texts: Iterable[str | None]) -> set[str]:
        fields: set[Field] = set()
        for text in filter(None, texts):
            fields |= fields_of(self._members(parse_record(text)))
        return set(map(".".join, fields))

    def _judge_candidates(
        self, changes: Iterable[RecordChange], rekeyed: Set[str]
    ) -> Iterator[RecordChange]:
        for change in changes:
            is_reread = change.path in rekeyed or self._reads_as_before(change)
            yield _as_reread(change) if is_reread else change

    def _reads_as_before(self, change: RecordChange) -> bool:
        """Tell whether the present options make the same of a record's stored copy as of the source's."""
        if not (change.before and change.text):
            return False
        if self._comparison.same(parse_record(change.before), parse_record(change.text)):
            return True
        # The first rules rounded long decimals, as `json` does.
        return change.before == canonical.dumps(json.loads(change.text))

    def _read_again(self, stored: list[Record], options: Records) -> dict[str, str]:
        """Return the text that the options give these stored records, by path."""
        located = [("", member) for record in stored for member in self._members(record)]
        try:
            return {path: text for _, path, text, _ in entries(located, options, self._columns)}
        except SourceError:  # They lack a field of the new key, for example.
            return {}

    def _members(self, record: Record) -> list[Record]:
        members = record.get(GROUP_FIELD)
        if self._options.duplicates != "group" or not isinstance(members, list):
            return [record]
        return [member for member in members if isinstance(member, dict)]


def _as_reread(change: RecordChange) -> RecordChange:
    return change._replace(cause="reread")


def _stored_copy(change: RecordChange) -> Record:
    """Return the old record, with today's values in the fields that were not watched, since it did not follow those."""
    present = parse_record(change.record or change.text or "{}")
    whole = parse_record(change.old_record or "{}")
    copy: Record = _with_unwatched(whole, parse_record(change.before or "{}"), present)
    return copy


def _with_unwatched(whole: Any, watched: Any, present: Any) -> Any:
    values = (whole, watched, present)
    if whole == watched:
        return whole
    if all(isinstance(value, list) and len(value) == len(whole) for value in values):
        return list(map(_with_unwatched, whole, watched, present))
    if not all(isinstance(value, dict) for value in values):
        return whole
    fields = {}
    for name, value in whole.items():
        if name in watched:
            fields[name] = _with_unwatched(value, watched[name], present.get(name))
        elif name in present:
            fields[name] = present[name]
    return fields
