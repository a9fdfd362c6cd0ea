"""Finding the table in delimited text, and splitting it into rows of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from deltasync.model.records import Records
from deltasync.records.errors import excerpt, malformed, not_records, too_long, truncated
from deltasync.records.header import are_like_codes, names_key, pick_header, used_width
from deltasync.records.record import MAX_RECORD_CHARS
from deltasync.records.text import DOS_END_OF_FILE, Text

if TYPE_CHECKING:
    from _csv import Reader

DELIMITERS = ",;\t|~^\x1f"
MAX_TITLE_LINES = 100
_MAX_HEADER_LINES = 20  # A spreadsheet's column names can have line breaks.
_SEPARATOR_HINT = re.compile(r'"?sep=.\W*', re.IGNORECASE)  # Excel's first line
_DELIMITERS_OF_PROSE = ",; "
_IF_QUOTES_ARE_TEXT = 'if quotes in this file are only text, set quotes: "none"'

# The limit is the whole process's, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))


class TableStart(NamedTuple):
    delimiter: str
    skipped_lines: int  # before the header, or before the first row if there is none


class _PossibleStart(NamedTuple):
    """A place where the table might start, and the row that it would start with."""

    start: TableStart
    cells: list[str]

    def width(self) -> int:
        return used_width(self.cells)

    def count_values(self) -> int:
        return sum(map(bool, self.cells))


def find_table_start(head: str, options: Records) -> TableStart:
    """Find the delimiter, and the line below any titles on which the table starts."""
    lines = head.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES]
    if _SEPARATOR_HINT.fullmatch(lines[0]):
        lines[0] = ""
    if options.columns:
        return _find_first_row(lines, options)
    return _find_header(lines, options)


def _candidates(lines: list[str], options: Records) -> Iterator[_PossibleStart]:
    """Yield the row that would start on each line, with each delimiter."""
    for index in range(len(lines)):
        row_lines = [f"{line}\n" for line in lines[index : index + _MAX_HEADER_LINES]]
        for delimiter in options.delimiter or DELIMITERS:
            cells = next(_reader(row_lines, delimiter, options, strict=False))
            yield _PossibleStart(TableStart(delimiter, index), [cell.strip() for cell in cells])


def _reader(lines: Iterable[str], delimiter: str, options: Records, strict: bool) -> "Reader":
    quotechar = None if options.quotes == "none" else '"'
    return csv.reader(
        lines, delimiter=delimiter, quotechar=quotechar, skipinitialspace=True, strict=strict
    )


def _find_header(lines: list[str], options: Records) -> TableStart:
    """Find the first of the widest lines that name the whole key."""
    headers = [row for row in _candidates(lines, options) if names_key(row.cells, options)]
    if not headers:
        first_line = excerpt(next(filter(str.strip, lines), ""))
        fix = "check `key` and `delimiter`, or give `columns` if the file has no header"
        raise not_records(
            f"no header names {', '.join(options.key)}; the text starts with {first_line}: {fix}"
        )
    numbered = [(row.start.skipped_lines, row.cells) for row in headers]
    return headers[pick_header(numbered, options)].start


def _find_first_row(lines: list[str], options: Records) -> TableStart:
    """Find the first row of a file with no header, by the width of `columns`."""
    width = len(options.columns)
    candidates = list(_candidates(lines, options))
    right_width = [row for row in candidates if 0 < row.width() <= width <= len(row.cells)]
    if not right_width:
        raise not_records(
            f"no line has the {width} cells of `columns`; the text starts with {excerpt(lines[0])}"
        )
    votes = Counter(row.start.delimiter for row in right_width)
    delimiter = max(votes, key=votes.__getitem__)
    # Only a line with one value can be a title. Any other may be a record, and is not skipped.
    not_titles = [row for row in candidates if row.count_values() > 1]
    starts = [row.start for row in right_width + not_titles if row.start.delimiter == delimiter]
    first = min(start.skipped_lines for start in starts)
    first_cells = [line.partition(delimiter)[0] for line in lines]
    while first and are_like_codes(first_cells[first - 1 : first + 1]):
        first -= 1  # It is a short row that has only its key.
    return TableStart(delimiter, first)


class DelimitedRows:
    """Iterates over the rows that are not blank, trimmed, each with the line that it starts on."""

    def __init__(self, text: Text, start: TableStart, options: Records) -> None:
        # The caller sets these two once the header is known.
        self.width = 0
        self.key_column = 0
        self.lacks_line_break = False  # The last line that was read may have been cut off.
        self._text = text
        self._start = start
        self._options = options
        self._last_line = ""
        self._at_end = False

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        delimiter, skipped_lines = self._start
        reader = _reader(self._lines(), delimiter, self._options, strict=True)
        while True:
            line = skipped_lines + reader.line_num + 1
            try:
                untrimmed = next(reader)
            except StopIteration:
                return
            except csv.Error:
                untrimmed = self._split_with_stray_quotes(line, skipped_lines + reader.line_num)
            if skipped_lines + reader.line_num > line:
                self._check_swallows_no_rows(untrimmed, line)
            cells = list(map(str.strip, untrimmed))
            if any(cells) and cells != [DOS_END_OF_FILE]:
                yield line, cells

    def _lines(self) -> Iterator[str]:
        read_line = partial(self._text.open().readline, MAX_RECORD_CHARS)
        for line in islice(iter(read_line, ""), self._start.skipped_lines, None):
            if line[-1] != "\n":
                if len(line) == MAX_RECORD_CHARS:
                    raise too_long("a line")
                self.lacks_line_break = line[-1] != DOS_END_OF_FILE
                line = line.rstrip(DOS_END_OF_FILE)
            self._last_line = line
            yield line
        self._at_end = True

    def _check_swallows_no_rows(self, cells: list[str], line: int) -> None:
        """Fail if a row of several lines could as well be several rows, joined by a lone quote."""
        if self._options.quotes == "auto" and self._could_be_several_rows(cells):
            problem = f"a quote on line {line} joins lines that look like rows of their own"
            fix = f'{_IF_QUOTES_ARE_TEXT}; if they enclose cells, "standard"'
            raise malformed(f"{problem}: {fix}")

    def _could_be_several_rows(self, cells: list[str]) -> bool:
        if self.width == 1:  # Any line is a row.
            return True
        delimiter = self._start.delimiter
        if not any("\n" in cell and delimiter in cell for cell in cells):
            return False
        lines = [line.split(delimiter) for line in delimiter.join(cells).split("\n") if line]
        keyed_lines = [line for line in lines if len(line) > max(1, self.key_column)]
        keys = [line[self.key_column] for line in keyed_lines]
        width = self.width or len(cells)  # The header itself has no width to meet yet.
        min_width = 2 if self._options.short_rows == "pad" else width
        row_count = sum(len(line) >= min_width for line in keyed_lines)
        if delimiter in _DELIMITERS_OF_PROSE:
            # Addresses and remarks have commas too, so every line must be a row, with a like key.
            return row_count == len(lines) and are_like_codes(keys)
        has_short_row = any(are_like_codes([keys[0], key]) for key in keys[1:])
        return row_count > 1 or has_short_row

    def _split_with_stray_quotes(self, first_line: int, last_line: int) -> list[str]:
        """Split a row that has text after a closing quote, as in `"Big" Al`."""
        if self._at_end:
            raise truncated(
                f"a quote in the row at line {first_line} is never closed ({_IF_QUOTES_ARE_TEXT})"
            )
        # Across several lines, a quote may have swallowed records, so only one line is forgiven.
        if first_line == last_line:
            cells = _split_leniently(self._last_line.rstrip("\n"), self._start.delimiter)
            if len(cells) >= self.width:
                return cells
        fix = f"a quote in a cell is written twice; {_IF_QUOTES_ARE_TEXT}"
        raise malformed(f"the quotes of the row at line {first_line} do not pair up: {fix}")


def _split_leniently(line: str, delimiter: str) -> list[str]:
    """Split a line, and keep the quotes of any cell that they do not wholly enclose."""
    escaped = re.escape(delimiter)
    cell_end = rf"(?:{escaped}|\Z)"
    quoted_cell = rf' *"((?:[^"]|"")*+)" *{cell_end}'
    bare_cell = rf"([^{escaped}]*){cell_end}"
    found = re.findall(f"{quoted_cell}|{bare_cell}", line)
    return [(quoted.replace('""', '"') or bare).strip() for quoted, bare in found]
