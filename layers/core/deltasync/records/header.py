"""The column names of a table in any format."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from deltasync.model.records import Records
from deltasync.records.column_memory import MAX_NAMES, fold
from deltasync.records.content import RecordContent
from deltasync.records.errors import excerpt, malformed
from deltasync.records.paths import nearest_name

# A row's number in its file, and its cells.
NumberedCells = tuple[int, list[str]]

_NUMBER = re.compile(r"\W?\d[\d\W]*")  # also a date or an amount
_LETTERS = re.compile(r"[^\W\d]+")
_WORD = re.compile(r"[^\W_]+")


class Header:
    """A table's column names, and the tests for a row that is a header and not a record."""

    def __init__(self, cells: list[str], content: RecordContent) -> None:
        self.names = content.memory.name_columns(cells, content.options)
        options = content.memory.respell(content.options)
        _check_names(self.names, options)
        self.key_fields = options.key
        self._cells = cells
        self._folded = list(map(fold, cells))
        self._key_columns = [self.names.index(name) for name in options.key]
        self.key_column = self._key_columns[0]  # of the key's first field
        self._first_key_name = self._folded[self.key_column]
        self._first_key_ending = self._first_key_name[-1:]
        self._spellings = frozenset(filter(None, cells))

    def without_own(self, rows: Iterator[NumberedCells]) -> Iterator[NumberedCells]:
        """Return the rows, less the first if that is the file's own header."""
        start = list(islice(rows, 2))
        fitted = [self.fitted(cells) for _, cells in start]
        if start and self.is_own_header(fitted[0], following=fitted[-1]):
            del start[0]
        return chain(start, rows)

    def fitted(self, cells: list[str]) -> list[str]:
        """Cut or pad a row to the header's width."""
        width = len(self.names)
        return cells[:width] + [""] * (width - len(cells))

    def is_own_header(self, cells: list[str], following: list[str]) -> bool:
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
        next_key_has_digit = any(map(str.isdigit, following[self.key_column]))
        heads_a_number = any(
            cell and _NUMBER.fullmatch(below) for cell, below in zip(cells, following, strict=True)
        )
        return next_key_has_digit or heads_a_number

    def is_repeated_by(self, cells: list[str]) -> bool:
        """Tell whether a row is the header again, in any spelling, as in files that were joined."""
        if cells == self._cells:
            return True
        # This runs for every row and folding is slow, so one letter and one cell are tried first.
        key_cell = cells[self.key_column]
        if key_cell[-1:].casefold() != self._first_key_ending:
            return False
        if fold(key_cell) != self._first_key_name:
            return False
        # Every cell must match, or a record with the key "ID" would be lost.
        return list(map(fold, cells)) == self._folded

    def is_replaced_by(self, cells: list[str], previous_key: str) -> bool:
        """Tell whether a row heads another table, which has the key but not the same columns."""
        if len(cells) <= self.key_column or cells[self.key_column] not in self._spellings:
            return False
        if self.is_repeated_by(self.fitted(cells)) and not any(cells[len(self.names) :]):
            return False
        if any(self._cells[column] not in cells for column in self._key_columns):
            return False
        # The key's names alone prove nothing, unless they stand among keys that are numbers.
        names_another_column = len(self._spellings.intersection(cells)) > len(self._key_columns)
        return names_another_column or _NUMBER.fullmatch(previous_key) is not None


def _words(name: str) -> set[str]:
    """Return a column name's words, and the name as one word."""
    return {fold(name), *_WORD.findall(name.casefold())} - {""}


def column_name(cell: str) -> str:
    """Return a header's cell with its white space collapsed."""
    return " ".join(cell.strip("\ufeff").split())


def names_key(cells: list[str], options: Records) -> bool:
    """Tell whether a row names every field of the key, as a header does."""
    return set(map(fold, options.key)) <= set(map(fold, cells))


def pick_header(candidates: Sequence[NumberedCells], options: Records) -> int:
    """Return the index of the header, among the rows that name the key. It is the first of the widest.

    A title above the header may name the key too, but little else. A row that names another of
    its columns, and has rows of its own below it, heads an earlier table, which must not be lost.
    """
    widths = [used_width(cells) for _, cells in candidates]
    widest = widths.index(max(widths))
    widest_number, widest_cells = candidates[widest]
    other_names = set(map(fold, widest_cells)) - set(map(fold, options.key)) - {""}
    for index, (number, cells) in enumerate(candidates[:widest]):
        has_rows = number + 1 < widest_number
        starts_alike = fold(cells[0]) == fold(widest_cells[0])
        if has_rows and starts_alike and other_names.intersection(map(fold, cells)):
            return index
    return widest


def _key_shape(key: str) -> str:
    """Return a key's pattern of capitals, other letters and digits: that of `GB-1204` is `A-0`."""
    letters = _LETTERS.sub(lambda run: "A" if run[0].isupper() else "a", key.strip())
    return re.sub(r"\d+", "0", letters)


def are_like_codes(keys: Sequence[str]) -> bool:
    """Tell whether several texts are codes of one pattern, such as `GB-1204` or `AAPL`, and no prose."""
    shapes = set(map(_key_shape, keys))
    if len(keys) < 2 or len(shapes) > 1:
        return False
    shape = shapes.pop()
    return "0" in shape or shape == "A"


def used_width(cells: list[str]) -> int:
    """Count the cells up to the last that is not empty."""
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)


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
            found = (
                f"the header has {excerpt(names)}, and the nearest is {nearest_name(name, names)!r}"
            )
            raise malformed(f"there is no column {name!r}: {found}")
