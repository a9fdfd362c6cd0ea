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
from deltasync.records.bad_rows import BadRow, LocatedRow, in_part
from deltasync.records.column_memory import ColumnMemory
from deltasync.records.content import NEXT_LINK, RecordContent
from deltasync.records.declared_errors import refuse_error_row
from deltasync.records.errors import excerpt, malformed
from deltasync.records.formats import binary_format, read_records
from deltasync.records.keys import key_of, valid_keys
from deltasync.records.paths import value_at
from deltasync.records.record import Record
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
        url: str = "",
    ) -> None:
        self._body = body
        self._url = url
        self._content_type = content_type
        self._options = options
        self._memory = memory
        self._envelope_paths = list(envelope_paths)
        if options.total:
            self._envelope_paths.append(options.total)
        self._envelope: dict[str, Any] = {}

    def __iter__(self) -> Iterator[LocatedRow]:
        skips = self._options.bad_rows == "skip"
        if self._options.join:
            rows = self._read_with_joins()
        elif skips:
            rows = ((place, row) for place, row, _ in self._read_with_key_fields(self._options))
        else:
            rows = self._read(self._options)
        return _unless_all_bad(rows) if skips else _refusing_bad_rows(rows)

    def link_header(self) -> str | None:
        """Return an HTML page's link to the next one, in the form of a `Link` header."""
        target = self._envelope.get(NEXT_LINK)
        return f'<{target}>; rel="next"' if target else None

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

    def _read(self, options: Records) -> Iterator[LocatedRow]:
        content = self._unpacked(options)
        member = options.member
        if not member:
            yield from read_records(content)
            return
        try:
            yield from in_part(member, read_records(content))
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
            url=self._url,
        )
        # A binary format may be a ZIP itself, as a workbook is. `member` is then its sheet.
        names_an_xml_part = (options.member or "").lower().endswith(".xml")
        may_be_binary = options.format in (None, "workbook") and not names_an_xml_part
        if may_be_binary and binary_format(content):
            return replace(content, path=options.member)
        return replace(content, open_bytes=unpack(self._body, options.member))

    def _read_with_joins(self) -> Iterator[LocatedRow]:
        joins: dict[str, _RowsByKey] = {}
        incomplete: set[str] = set()  # the keys that a bad row of a joined member shows
        for join in self._options.join:
            rows: _RowsByKey = defaultdict(list)
            for place, row, key_fields in self._read_with_key_fields(self._options_of(join)):
                if isinstance(row, BadRow):
                    incomplete.update(valid_keys(row.possible_keys, key_fields))
                    yield place, row
                else:
                    others = {name: value for name, value in row.items() if name not in key_fields}
                    rows[key_of(row, key_fields, place)].append(others)
            joins[join.into] = rows
        yield from self._joined(joins, incomplete)

    def _options_of(self, join: Join) -> Records:
        return self._options.model_copy(
            update={"member": join.member, "watch": (), "status": (), "columns": (), "path": None}
        )

    def _joined(self, joins: dict[str, _RowsByKey], incomplete: set[str]) -> Iterator[LocatedRow]:
        """Yield the records with their rows. One that may lack a row is left as it was."""
        unmatched = {into for into, rows in joins.items() if rows}
        for place, record, key_fields in self._read_with_key_fields(self._options):
            if isinstance(record, BadRow):
                yield place, record
                continue
            key = key_of(record, key_fields, place)
            unmatched = {into for into in unmatched if key not in joins[into]}
            if taken := joins.keys() & record.keys():
                raise malformed(
                    f"{place} has a field {min(taken)!r} already: give the `join` another `into`"
                )
            if key in incomplete:
                yield place, BadRow(f"{place} may lack a joined row that was skipped", [record])
            else:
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
    ) -> Iterator[tuple[str, Record | BadRow, tuple[str, ...]]]:
        """Yield each row with the key's fields. A record comes only if it has a key."""
        key_fields: tuple[str, ...] = ()
        for place, row in self._read(options):
            # Their spelling is known only once the header has been read.
            key_fields = key_fields or self._memory.respell(options).key
            if not isinstance(row, BadRow):
                try:
                    key_of(row, key_fields, place)
                except SourceError as error:
                    if options.bad_rows == "skip" and options.on_error == "fail":
                        refuse_error_row(row)
                    row = BadRow(error.message, reason=error.reason)
            yield place, row, key_fields


def _refusing_bad_rows(rows: Iterator[LocatedRow]) -> Iterator[LocatedRow]:
    for located in rows:
        _, row = located
        if isinstance(row, BadRow) and not row.is_note:
            fix = 'to leave such rows out, set badRows: "skip"'
            raise SourceError(row.reason, f"{row.problem}; {fix}")
        yield located


def _unless_all_bad(rows: Iterator[LocatedRow]) -> Iterator[LocatedRow]:
    """Fail if a file has bad rows and nothing else, since it is then an error and no empty list."""
    first_bad = None
    has_record = False
    for place, row in rows:
        if not isinstance(row, BadRow):
            has_record = True
        elif not row.is_note:
            first_bad = first_bad or row
        yield place, row
    if first_bad and not has_record:
        raise SourceError(first_bad.reason, f"no row is a record: {first_bad.problem}")
