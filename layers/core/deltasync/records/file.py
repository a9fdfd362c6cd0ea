"""The records of one response, whatever its format and packing."""

import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from deltasync.errors import SourceError
from deltasync.model.records import Join, Records
from deltasync.records.column_memory import ColumnMemory
from deltasync.records.content import RecordContent
from deltasync.records.errors import excerpt, malformed
from deltasync.records.formats import binary_format, read_records
from deltasync.records.keys import key_of
from deltasync.records.paths import value_at
from deltasync.records.record import LocatedRecord, Record
from deltasync.records.unpack import unpack

_COUNT = re.compile(r"[0-9]{1,15}(\.0)?")

_RowsByKey = dict[str, list[Record]]


class RecordFile:
    """Iterates over the records in a body, with the rows of any `join` put under them.

    `envelope_paths` are the dotted paths of values beside the records. They and the total
    are known once all records have been read.
    """

    def __init__(
        self,
        body: bytes,
        content_type: str | None,
        options: Records,
        memory: ColumnMemory,
        envelope_paths: Collection[str] = (),
    ) -> None:
        self._body = body
        self._content_type = content_type
        self._options = options
        self._memory = memory
        self._envelope_paths = list(envelope_paths)
        if options.total:
            self._envelope_paths.append(options.total)
        self._envelope: dict[str, Any] = {}

    def __iter__(self) -> Iterator[LocatedRecord]:
        if not self._options.join:
            return self._read(self._options)
        return self._joined({join.into: self._rows_to_join(join) for join in self._options.join})

    def envelope_value(self, path: str) -> Any:
        """Return the value at one of the `envelope_paths`, or None."""
        return value_at(self._envelope, path)

    def total(self) -> int | None:
        """Return the number of records that the file declares for the whole source."""
        path = self._options.total
        total = self.envelope_value(path) if path else None
        if total is None:
            return None
        if not _COUNT.fullmatch(str(total)):
            raise malformed(f"the `total` at {path!r} is {excerpt(total)}, not a count")
        return int(float(total))

    def _read(self, options: Records) -> Iterator[LocatedRecord]:
        content = self._unpacked(options)
        member = options.member
        if not member:
            yield from read_records(content)
            return
        try:
            for place, record in read_records(content):
                yield f"{member}, {place}", record
        except SourceError as error:
            raise SourceError(error.reason, f"{member}: {error}", error.transient) from None

    def _unpacked(self, options: Records) -> RecordContent:
        content = RecordContent(
            open_bytes=partial(io.BytesIO, self._body),
            content_type=self._content_type,
            options=options,
            memory=self._memory,
            envelope_paths=self._envelope_paths,
            envelope=self._envelope,
        )
        # A binary format may be a ZIP itself, as a workbook is.
        if not options.member and binary_format(content):
            return content
        return replace(content, open_bytes=unpack(self._body, options.member))

    def _rows_to_join(self, join: Join) -> _RowsByKey:
        """Read a joined member, and return its rows without their key's fields."""
        options = self._options.model_copy(
            update={"member": join.member, "watch": (), "status": (), "columns": (), "path": None}
        )
        rows: _RowsByKey = defaultdict(list)
        for place, row, key_fields in self._read_with_key_fields(options):
            other_fields = {name: value for name, value in row.items() if name not in key_fields}
            rows[key_of(row, key_fields, place)].append(other_fields)
        return rows

    def _joined(self, joins: dict[str, _RowsByKey]) -> Iterator[LocatedRecord]:
        unmatched = {into for into, rows in joins.items() if rows}
        for place, record, key_fields in self._read_with_key_fields(self._options):
            key = key_of(record, key_fields, place)
            unmatched = {into for into in unmatched if key not in joins[into]}
            if taken := joins.keys() & record.keys():
                raise malformed(
                    f"{place} has a field {min(taken)!r} already: give the `join` another `into`"
                )
            yield place, record | {into: rows.get(key, []) for into, rows in joins.items()}
        # A few rows that match no record are usual. If none matches, the keys are spelled
        # differently, and every record would seem to have lost its rows.
        if unmatched:
            into = min(unmatched)
            example = excerpt(next(iter(joins[into])))
            raise malformed(
                f"no row for {into!r} has a record's key, such as {example}: "
                "check its leading zeros"
            )

    def _read_with_key_fields(
        self, options: Records
    ) -> Iterator[tuple[str, Record, tuple[str, ...]]]:
        key_fields: tuple[str, ...] = ()
        for place, record in self._read(options):
            # Their spelling is known only once the header has been read.
            key_fields = key_fields or self._memory.respell(options).key
            yield place, record, key_fields
