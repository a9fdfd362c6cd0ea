"""Marking the records that differ only because the whole list's fields do."""

from collections.abc import Iterable, Iterator, Set

from deltasync.delta.comparison import Comparison
from deltasync.delta.schema import Field, SchemaChange, SchemaSurvey, Versions, fields_of
from deltasync.identity import canonical
from deltasync.log.state import SchemaSeen
from deltasync.records.canonical import parse_record
from deltasync.records.column_memory import ColumnMemory
from deltasync.sync.observations import RecordChange, RecordSetObservation
from deltasync.sync.stage.stored_records import StoredRecords, with_old_rows
from deltasync.sync.staged_objects import StagedObjects


class RecordSchema:
    """Finds a change of schema in the records that changed. The others are read only to confirm it."""

    def __init__(
        self,
        staged: StagedObjects,
        stored: StoredRecords,
        columns: ColumnMemory,
        comparison: Comparison,
    ) -> None:
        self._staged = staged
        self._stored = stored
        self._comparison = comparison
        self._columns = {*columns.former, *columns.columns} if columns.columns else set()

    def find_change(
        self,
        observation: RecordSetObservation,
        as_read: list[str],
        unmatched: Set[str],
        pending: SchemaChange,
    ) -> SchemaChange:
        """Return how the list's fields changed.

        `as_read` has the packs of all records whose text or URL differs from the state's, noise included.
        `unmatched` has the paths of stored records that the list lacks. `pending` is an earlier change that has
        reached only some records, and so can no longer be told from them.
        """
        packs = observation.candidates
        new_records = sum(change.old is None for change in self._staged.record_changes(packs))
        size = observation.total - new_records
        survey = SchemaSurvey(self._versions(packs), self._columns, size, self._comparison)
        survey.trace_values(self._versions(packs))
        if survey.has_now(pending.gone):
            pending = SchemaChange()  # The list has gone back on it.
        explained = pending.gone | pending.came
        suspected = survey.change(explained)
        if not suspected:
            return pending

        in_use = self._in_other_records(suspected, packs, as_read, unmatched)
        return pending | survey.change(explained | in_use)

    def marked(self, change: RecordChange, schema: SchemaChange) -> RecordChange:
        """Return a change with its cause if the schema explains it, and else with the old record in the new shape."""
        if not _is_update(change):
            return change
        before, after = _parsed(change)
        schema.apply(before, after)
        if self._comparison.same(before, after):
            return change._replace(cause="schema")
        return change._replace(before=canonical.dumps(before))

    def _in_other_records(
        self, suspected: SchemaChange, packs: list[str], as_read: list[str], unmatched: Set[str]
    ) -> set[Field]:
        """Return the fields that seem gone but another record still has, or seem new but another one had."""
        updated = {each.path for each in self._staged.record_changes(packs) if _is_update(each)}

        def others() -> Iterator[RecordChange]:
            changes = self._staged.record_changes(as_read)
            return (each for each in changes if each.path not in updated)

        new_texts = (each.text or "" for each in others())
        old_texts = (each.before or "" for each in with_old_rows(self._stored.state, others()))
        differing = updated.union(unmatched, (each.path for each in others()))
        same_texts = self._stored.texts_except(differing)
        return (
            _found_in(new_texts, suspected.gone)
            | _found_in(old_texts, suspected.came)
            | _found_in(same_texts, suspected.gone | suspected.came)
        )

    def _versions(self, packs: list[str]) -> Iterator[Versions]:
        return map(_parsed, filter(_is_update, self._staged.record_changes(packs)))


def stored_schema_change(schema: SchemaChange) -> SchemaSeen:
    return SchemaSeen(
        renamed=[[list(old), list(new)] for old, new in sorted(schema.renamed.items())],
        dropped=sorted(map(list, schema.dropped)),
        added=sorted(map(list, schema.added)),
        replaced=sorted(map(list, schema.replaced)),
    )


def restored_schema_change(stored: SchemaSeen | None) -> SchemaChange:
    if stored is None:
        return SchemaChange()
    return SchemaChange(
        renamed={tuple(old): tuple(new) for old, new in stored["renamed"]},
        dropped=frozenset(map(tuple, stored["dropped"])),
        added=frozenset(map(tuple, stored["added"])),
        replaced=frozenset(map(tuple, stored["replaced"])),
    )


def _is_update(change: RecordChange) -> bool:
    return change.old is not None and change.cause is None and not change.is_move


def _parsed(change: RecordChange) -> Versions:
    assert change.before and change.text
    return parse_record(change.before), parse_record(change.text)


def _found_in(texts: Iterable[str], fields: Set[Field]) -> set[Field]:
    """Return those of the fields that any of the records has."""
    spelled = {each: f"{canonical.dumps(each[-1])}:" for each in fields}
    found: set[Field] = set()
    for text in texts:
        if found == fields:
            break
        # Looking for the names spares most texts the parsing.
        if any(name in text for each, name in spelled.items() if each not in found):
            found |= fields_of(parse_record(text)).intersection(fields)
    return found
