"""Telling records that are only read in another way from those that changed in their source."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from deltasync.errors import SourceError
from deltasync.identity.ids import content_hash
from deltasync.log.rows import record_of, stored_rows
from deltasync.log.state import LiveRecord
from deltasync.log.table import Table
from deltasync.model.records import GROUP_FIELD, Records
from deltasync.records.column_memory import ColumnMemory
from deltasync.records.entries import entries
from deltasync.records.record import Record
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.observations import RecordChange, RecordSetObservation
from deltasync.sync.staged_objects import pack_names

WINDOW_RECORDS = 20_000  # whose old rows are in memory at once

_OldRow = dict[str, Any]


class RecordRereads:
    """Finds the rereads among the changes of a source whose rules or options are not those of its records."""

    def __init__(
        self, leased: LeasedRun, table: Table, options: Records, columns: ColumnMemory
    ) -> None:
        self._state = leased.state
        self._staged = leased.staged
        self._table = table
        self._options = options
        self._columns = columns

    def marked(self, observation: RecordSetObservation, same_bytes: bool) -> RecordSetObservation:
        """Return the observation with its changes staged again, each with its cause."""
        candidates: Iterable[RecordChange]
        absent: Iterable[RecordChange]
        # An option that loses most of a file is more likely a slip, which the guards must see.
        keeps_its_size = observation.absent_count <= 2 * observation.total
        if same_bytes and keeps_its_size:
            candidates = map(_as_reread, self._staged.record_changes(observation.candidates))
            absent = map(_as_reread, self._staged.record_changes(observation.absent))
        else:
            new_keys = self._new_keys(observation)
            candidates = self._judge_candidates(observation.candidates, set(new_keys.values()))
            absent = (
                _as_reread(change) if change.path in new_keys else change
                for change in self._staged.record_changes(observation.absent)
            )
        candidate_packs, rereads = self._stage(candidates)
        absent_packs, absent_rereads = self._stage(absent)
        return replace(
            observation,
            candidates=candidate_packs,
            rereads=rereads,
            absent=absent_packs,
            absent_rereads=absent_rereads,
        )

    def _new_keys(self, observation: RecordSetObservation) -> dict[str, str]:
        """Return the present path of each absent record that is still there, unchanged, under another key."""
        if not observation.absent:
            return {}
        digests = {path: LiveRecord.parse(value).digest for path, value in self._table.items()}
        for change in self._staged.record_changes(observation.candidates):
            digests[change.path] = change.digest or ""
        new_keys = {}
        for _, old_rows in self._windows(observation.absent):
            for old_path, row in old_rows.items():
                for path, text in self._read_again([json.loads(record_of(row))]).items():
                    if path != old_path and digests.get(path) == content_hash(text):
                        new_keys[old_path] = path
        return new_keys

    def _judge_candidates(self, packs: list[str], rekeyed: set[str]) -> Iterator[RecordChange]:
        """A record is reread if the present options make of its stored copy just what they make of the source's."""
        for window, old_rows in self._windows(packs):
            stored = [_stored_copy(old_rows[each.path], each) for each in window if each.old]
            texts = self._read_again(stored)
            for change in window:
                before = texts.get(change.path)
                if before == change.text or change.path in rekeyed:
                    yield _as_reread(change)
                else:
                    yield change._replace(before=before)

    def _windows(self, packs: list[str]) -> Iterator[tuple[list[RecordChange], dict[str, _OldRow]]]:
        """Yield some changes at a time, with the rows that they replace, by path."""
        changes = self._staged.record_changes(packs)
        while window := list(islice(changes, WINDOW_RECORDS)):
            places = (change.old.place for change in window if change.old)
            yield window, {row["sectionPath"]: row for _, row in stored_rows(self._state, places)}

    def _read_again(self, stored: list[Record]) -> dict[str, str]:
        """Return the text that the present options give these stored records, by path."""
        located = [("", member) for record in stored for member in self._members(record)]
        try:
            return {
                path: text for _, path, text, _ in entries(located, self._options, self._columns)
            }
        except SourceError:  # They lack a field of the new key, for example.
            return {}

    def _members(self, record: Record) -> list[Record]:
        members = record.get(GROUP_FIELD)
        if self._options.duplicates != "group" or not isinstance(members, list):
            return [record]
        return [member for member in members if isinstance(member, dict)]

    def _stage(self, changes: Iterable[RecordChange]) -> tuple[list[str], int]:
        """Stage changes, and return their packs and the number of rereads."""
        writer = self._staged.pack_writer()
        rereads = 0
        for change in changes:
            path, old, *rest = change
            writer.add([path, old and old.stored(), *rest])
            rereads += change.cause == "reread"
        return pack_names(writer), rereads


def _as_reread(change: RecordChange) -> RecordChange:
    return change._replace(cause="reread")


def _stored_copy(row: _OldRow, change: RecordChange) -> Record:
    """Return a row's record, with today's values in the fields that were not watched, since it did not follow those."""
    present = json.loads(change.record or change.text or "{}")
    copy: Record = _with_unwatched(json.loads(record_of(row)), json.loads(row["text"]), present)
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
