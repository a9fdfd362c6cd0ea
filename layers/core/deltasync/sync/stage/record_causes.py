"""Sorting the records that differ from the state's: noise, moves, rereads, lost fields, schema and real changes."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import replace

from deltasync.delta.comparison import Comparison
from deltasync.delta.schema import SchemaChange
from deltasync.identity.ids import content_hash
from deltasync.log.state import RecordsSeen
from deltasync.model.records import Records
from deltasync.records.canonical import parse_record
from deltasync.records.column_memory import ColumnMemory
from deltasync.sync.leased_run import LeasedRun
from deltasync.sync.observations import RecordChange, RecordSetObservation
from deltasync.sync.stage.record_fields import fields_in
from deltasync.sync.stage.record_rereads import RecordRereads
from deltasync.sync.stage.record_schema import (
    RecordSchema,
    restored_schema_change,
    stored_schema_change,
)
from deltasync.sync.stage.stored_records import StoredRecords, with_old_rows


class RecordCauses:
    """Judges the candidates of one reading. Only they are looked at, so an unchanged record costs nothing here."""

    def __init__(
        self,
        leased: LeasedRun,
        stored: StoredRecords,
        options: Records,
        columns: ColumnMemory,
        last_seen: RecordsSeen,
    ) -> None:
        self.new_schema = SchemaChange()  # known once `judged` has run
        self._staged = leased.staged
        self._force = leased.settings.force
        self._stored = stored
        self._options = columns.respell(options)
        self._last_seen = last_seen
        self._comparison = Comparison.of(self._options, columns.is_xml)
        self._rereads = RecordRereads(self._staged, stored, options, columns, self._comparison)
        self._schema = RecordSchema(self._staged, stored, columns, self._comparison)

    def judged(
        self, observation: RecordSetObservation, unmatched: Set[str]
    ) -> RecordSetObservation:
        """Return the observation with its changes staged again, each with its cause."""
        observation = replace(observation, seen=observation.seen.copy())
        seen = observation.seen
        pending_schema = restored_schema_change(self._last_seen.get("schema"))

        as_read = observation.candidates
        changes = with_old_rows(self._stored.state, self._staged.record_changes(as_read))
        if seen["rules"] != self._last_seen.get("rules"):
            same_bytes = seen["body"] == self._last_seen.get("body") and not pending_schema
            changes, absent = self._rereads.marked(observation, changes, same_bytes)
            observation.absent = self._staged.put_record_changes(absent)
            staged_absent = self._staged.record_changes(observation.absent)
            observation.absent_rereads = sum(change.cause is not None for change in staged_absent)
        changes = self._without_noise(changes)
        changes = self._without_blinded(changes, observation)
        self._stage(changes, observation)

        schema = self._schema.find_change(observation, as_read, unmatched, pending_schema)
        if schema:
            changes = self._staged.record_changes(observation.candidates)
            self._stage((self._schema.marked(change, schema) for change in changes), observation)
            seen["schema"] = stored_schema_change(schema)
        if schema != pending_schema:  # which an earlier run has reported
            self.new_schema = schema
        return observation

    def _without_noise(self, changes: Iterable[RecordChange]) -> Iterator[RecordChange]:
        """Leave out the records that say what their stored versions do. Under a new URL, those move as they are."""
        for change in changes:
            if not self._is_noise(change):
                yield change
            elif change.old and change.old_url:
                yield change._replace(digest=change.old.digest, text=change.before, cause=None)

    def _is_noise(self, change: RecordChange) -> bool:
        if not (change.old and change.before and change.text):
            return False
        if change.is_move:
            return True
        reshaped_by_options = content_hash(change.before) != change.old.digest
        if reshaped_by_options:
            return False
        return self._comparison.same(parse_record(change.before), parse_record(change.text))

    def _without_blinded(
        self, changes: Iterable[RecordChange], observation: RecordSetObservation
    ) -> Iterator[RecordChange]:
        """Hold back the records that had a watched field which no record has now, and count them."""
        watched = {*self._options.watch, *self._options.status}
        missing = (
            set() if self._force else watched.intersection(observation.seen.get("missing", ()))
        )
        lost: set[str] = set()
        for change in changes:
            had = []
            if missing and change.before and not change.is_move:
                had = fields_in(change.before, missing, self._options, self._comparison)
            if had:
                lost.update(had)
                observation.held += 1
            else:
                yield change
        observation.lost_fields = sorted(lost)

    def _stage(self, changes: Iterable[RecordChange], observation: RecordSetObservation) -> None:
        """Make these the observation's candidates, and count each kind."""
        observation.fresh = 0
        observation.rereads = 0
        observation.moves = 0

        def counted() -> Iterator[RecordChange]:
            for change in changes:
                observation.moves += change.is_move
                observation.fresh += not change.is_move
                observation.rereads += change.cause is not None
                yield change

        observation.candidates = self._staged.put_record_changes(counted())
