"""Records from CSV and other delimited text."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from deltasync.model.records import Records
from deltasync.records.column_memory import MAX_NAMES, fold
from deltasync.records.content import RecordContent
from deltasync.records.delimited_rows import DelimitedRows, find_table_start
from deltasync.records.errors import excerpt, malformed, not_records, truncated
from deltasync.records.record import LocatedRecord, Record

_NUMBER = re.compile(r"\W?\d[\d\W]*")  # also a date or an amount
_WORD = re.compile(r"[^\W_]+")


def read_delimited(content: RecordContent) -> Iterator[LocatedRecord]:
    """Yield a record for each row, except for titles, blank rows and repeats of the header."""
    options = content.options
    text = content.text
    if options.path:
        raise not_records(
            f"`path` needs JSON or XML, and the text starts with {excerpt(text.head)}"
        )
    rows = DelimitedRows(text, find_table_start(text.head, options))
    numbered_rows = iter(rows)
    header = _Header(list(options.columns) or _header_cells(numbered_rows), content)
    names = header.names
    width = len(names)
    rows.width = width
    has_unnamed_column = not all(names)

    def fitted_rows() -> Iterator[tuple[int, list[str]]]:
        for line, cells in numbered_rows:
            if len(cells) == width:
                yield line, cells
            else:
                yield line, _fit_to_header(cells, names, line, rows.lacks_line_break, options)

    # A source with `columns` may have a header of its own all the same.
    body = header.without_own(fitted_rows()) if options.columns else fitted_rows()
    for line, cells in body:
        if header.is_repeated_by(cells):
            continue
        record = dict(zip(names, cells, strict=True))
        if has_unnamed_column:
            _number_unnamed_cells(record, names, cells)
        yield f"line {line}", record


class _Header:
    """A table's column names, and the tests for a row that is a header and not a record."""

    def __init__(self, cells: list[str], content: RecordContent) -> None:
        self.names = content.memory.name_columns(cells, content.options)
        options = content.memory.respell(content.options)
        _check_names(self.names, options)
        self._cells = cells
        self._folded = list(map(fold, cells))
        self._key_columns = [self.names.index(name) for name in options.key]
        self._first_key_column = self._key_columns[0]
        self._first_key_name = self._folded[self._first_key_column]
        self._first_key_ending = self._first_key_name[-1:]

    def without_own(self, rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
        """Return the rows, less the first if that is the file's own header."""
        start = list(islice(rows, 2))
        if start and self._is_own_header(start[0][1], following=start[-1][1]):
            del start[0]
        return chain(start, rows)

    def _is_own_header(self, cells: list[str], following: list[str]) -> bool:
        """Tell whether a first row names the key's columns, and shows one more sign of being a header.

        The key alone proves nothing: `ID,Idaho` is a record.
        """
        if any(fold(cells[column]) != self._folded[column] for column in self._key_columns):
            return False
        other_columns = [column for column in range(len(cells)) if column not in self._key_columns]
        if len(self._key_columns) > 1 or not other_columns:
            return True
        if any(_words(cells[column]) & _words(self._cells[column]) for column in other_columns):
            return True
        if any(map(_NUMBER.fullmatch, cells)):
            return False
        next_key_has_digit = any(map(str.isdigit, following[self._first_key_column]))
        heads_a_number = any(
            cell and _NUMBER.fullmatch(below) for cell, below in zip(cells, following, strict=True)
        )
        return next_key_has_digit or heads_a_number

    def is_repeated_by(self, cells: list[str]) -> bool:
        """Tell whether a row is the header again, in any spelling, as in files that were joined."""
        if cells == self._cells:
            return True
        # This runs for every row and folding is slow, so one letter and one cell are tried first.
        key_cell = cells[self._first_key_column]
        if key_cell[-1:].casefold() != self._first_key_ending:
            return False
        if fold(key_cell) != self._first_key_name:
            return False
        # Every cell must match, or a record with the key "ID" would be lost.
        return list(map(fold, cells)) == self._folded


def _words(name: str) -> set[str]:
    """Return a column name's words, and the name as one word."""
    return {fold(name), *_WORD.findall(name.casefold())} - {""}


def _header_cells(numbered_rows: Iterator[tuple[int, list[str]]]) -> list[str]:
    """Take the next row, and return its cells with their white space collapsed."""
    _, cells = next(numbered_rows)
    return [" ".join(cell.strip("\ufeff").split()) for cell in cells]


def _check_names(names: list[str], options: Records) -> None:
    if len(names) > MAX_NAMES:
        raise malformed(f"the header has more than {MAX_NAMES:,} columns: check `delimiter`")
    for name, count in Counter(names).items():
        if name and count > 1:
            raise malformed(
                f"the header has two columns called {excerpt(name)}: name them all in `columns`"
            )
    join_prefixes = tuple(f"{join.into}." for join in options.join)
    for name in (*options.key, *options.watch, *options.status):
        comes_from_join = f"{name}.".startswith(join_prefixes)
        if name not in names and not comes_from_join:
            raise malformed(f"there is no column {name!r}: the header has {excerpt(names)}")


def _fit_to_header(
    cells: list[str], names: list[str], line: int, lacks_line_break: bool, options: Records
) -> list[str]:
    """Cut or pad a row to the header's width, or fail if that could lose a value."""
    width = len(names)
    has_extra_value = any(cells[width:])
    if has_extra_value:
        fix = "a cell that holds the delimiter needs quotes"
        raise malformed(f"line {line} has {len(cells)} cells, not {width}: {fix}")
    lacks_named_cell = any(names[len(cells) :])
    if lacks_named_cell:
        problem = f"line {line} has {len(cells)} of {width} cells"
        if lacks_line_break:
            raise truncated(problem)
        if options.short_rows == "fail":
            fix = 'if the file leaves out empty last cells, set shortRows: "pad"'
            raise malformed(f"{problem}, {excerpt(cells)}: {fix}")
    return cells[:width] + [""] * (width - len(cells))


def _number_unnamed_cells(record: Record, names: list[str], cells: list[str]) -> None:
    """Put each value of a column that has no name under the column's number."""
    del record[""]
    for index, cell in enumerate(cells):
        if cell and not names[index]:
            record[f"column {index + 1}"] = cell
