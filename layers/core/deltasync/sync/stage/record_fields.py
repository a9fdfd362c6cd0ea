"""Noticing and reporting that no record has a field which the options name, so that no watch is blind in silence."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from deltasync.delta.comparison import Comparison
from deltasync.delta.fields import values_at
from deltasync.delta.schema import SchemaChange, fields_of
from deltasync.model.records import GROUP_FIELD, Records
from deltasync.records.bad_rows import BadRow, LocatedRow
from deltasync.records.canonical import parse_record
from deltasync.records.column_memory import ColumnMemory
from deltasync.records.paths import nearest_name
from deltasync.records.record import Record
from deltasync.sync.messages import StagedNotice
from deltasync.sync.observations import RecordSetObservation

SAMPLED_RECORDS = 200  # whose fields can be suggested


class FieldSearch:
    """Looks in the records that pass for the fields of `watch`, `status` and `label`."""

    def __init__(self, options: Records, columns: ColumnMemory) -> None:
        self._options = options
        self._columns = columns
        self._count = 0
        self._not_found: list[str] = []
        self._names: set[str] = set()

    def through(self, rows: Iterable[LocatedRow]) -> Iterator[LocatedRow]:
        """Return the rows. Once all fields are found, the rest pass at no cost."""
        rows = iter(rows)
        return chain(self._until_all_found(rows), rows)

    def missing(self) -> dict[str, str]:
        """Return the fields that no record had, each with the nearest name that one did."""
        return {path: nearest_name(path, self._names) for path in self._not_found}

    def _until_all_found(self, rows: Iterator[LocatedRow]) -> Iterator[LocatedRow]:
        for place, row in rows:
            if not isinstance(row, BadRow):
                self._look_at(row)
            yield place, row
            if self._count and not self._not_found:
                return

    def _look_at(self, record: Record) -> None:
        if not self._count:  # The header is known only once a record has been read.
            options = self._columns.respell(self._options)
            self._not_found = [*options.watch, *options.status, *options.label]
        self._count += 1
        self._not_found = [path for path in self._not_found if not _has(record, path)]
        if self._not_found and self._count <= SAMPLED_RECORDS:
            self._names.update(map(".".join, fields_of(record)))


def field_notices(
    observation: RecordSetObservation, new_schema: SchemaChange
) -> Iterator[StagedNotice]:
    """Report a change of schema, and each missing field that no hold names."""
    if new_schema:
        message = f"the list's fields changed: {new_schema.describe()}"
        yield StagedNotice(observation.source, "schema_changed", message)
    for path, nearest in observation.seen.get("missing", {}).items():
        if path not in observation.lost_fields:
            message = f"no record has the field {path!r} that the options name: the nearest is {nearest!r}"
            yield StagedNotice(observation.source, "unknown_field", message)


def fields_in(
    text: str, paths: Iterable[str], options: Records, comparison: Comparison
) -> list[str]:
    """Return those of the paths at which a stored record has a field. An empty XML element is none."""
    record = parse_record(text)
    members = record.get(GROUP_FIELD, record) if options.duplicates == "group" else record
    return [path for path in paths if not all(map(comparison.is_missing, values_at(members, path)))]


def _has(record: Any, path: str) -> bool:
    return any(True for _ in values_at(record, path))
