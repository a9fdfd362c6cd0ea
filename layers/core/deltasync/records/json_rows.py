"""Records from JSON items that are not objects: rows that are arrays, and plain values."""

from typing import Any, Literal

from deltasync.records.bad_rows import BadRow, possible_keys
from deltasync.records.content import RecordContent
from deltasync.records.errors import excerpt, not_records
from deltasync.records.header import Header, column_name, names_key
from deltasync.records.record import Record


class JsonRows:
    """Reads the items of one list. The first decides what kind all of them are."""

    def __init__(self, content: RecordContent) -> None:
        self._content = content
        self._options = content.options
        self._kind: Literal["object", "array", "value"] | None = None
        self._header: Header | None = None

    def note_object(self) -> None:
        self._kind = self._kind or "object"

    def read(self, item: Any, place: str) -> Record | BadRow | None:
        """Return an item as a record, or None if it is a header or a blank row."""
        if isinstance(item, list) and self._kind in (None, "array"):
            self._kind = "array"
            return self._read_array(item, place)
        is_value = type(item) is not bool and not isinstance(item, list | None)
        if is_value and (self._kind == "value" or (self._kind is None and self._expects_values())):
            self._kind = "value"
            return {self._options.key[0]: item}
        key = ", ".join(self._options.key)
        problem = f"{place} is {excerpt(item)}, not a record with {key}: check `path`"
        if is_value and self._kind is None:
            problem += ", or name the one field of a plain list in `columns`"
        return BadRow(problem, reason="not_records")

    def _expects_values(self) -> bool:
        """Tell a plain list from an error such as `["Try later"]` in place of whole records."""
        options = self._options
        memory = self._content.memory
        named = {*options.key, *options.watch, *options.status, *options.ignore, *options.columns}
        if len(named) > 1:
            return False
        was_plain_list = memory.former == list(options.key)
        if not (options.columns or memory.learning or was_plain_list):
            return False
        memory.name_columns(options.key, options)
        return True

    def _read_array(self, row: list[Any], place: str) -> Record | BadRow | None:
        is_first = self._header is None
        if self._header is None:
            names = list(self._options.columns) or self._names_in(row, place)
            self._header = Header(names, self._content)
        header = self._header
        names = header.names
        if all(value in ("", None) for value in row):
            return None
        if all(isinstance(value, str) for value in row):
            cells = header.fitted(list(map(column_name, row)))
            is_own_header = is_first and header.is_own_header(cells, following=cells)
            if is_own_header or header.is_repeated_by(cells):
                return None
        is_short = len(row) < len(names) and self._options.short_rows == "fail"
        if is_short or len(row) > len(names):
            fix = 'set shortRows: "pad" if that is usual' if is_short else "name all in `columns`"
            problem = f"{place} has {len(row)} values, not {len(names)}, {excerpt(row)}: {fix}"
            return BadRow(problem, possible_keys(row, names, header.key_fields))
        values = row + [None] * (len(names) - len(row))
        return {
            name or f"column {number}": value
            for number, (name, value) in enumerate(zip(names, values, strict=True), 1)
        }

    def _names_in(self, first_row: list[Any], place: str) -> list[str]:
        names = [column_name(value) for value in first_row if isinstance(value, str)]
        if len(names) < len(first_row) or not names_key(names, self._options):
            fix = "name its values in `columns`, or check `path`"
            raise not_records(f"{place} is the array {excerpt(first_row)}, and no header: {fix}")
        return names
