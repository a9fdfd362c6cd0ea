"""Records from CSV and other delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from deltasync.model.records import Records
from deltasync.records.basics import (
    MAX_RECORD_CHARS,
    LocatedRecord,
    malformed,
    not_records,
    shown,
    too_long,
    truncated,
)
from deltasync.records.column_memory import MAX_NAMES, ColumnMemory, fold
from deltasync.records.text import Text

DELIMITERS = ",;\t|~^\x1f"
MAX_TITLE_LINES = 100
_MAX_HEADER_LINES = 20  # a spreadsheet's column names can have line breaks
_END_OF_FILE = "\x1a"  # as DOS marks it
_SEPARATOR_HINT = re.compile(r'"?sep=.\W*', re.IGNORECASE)  # Excel's first line

# The limit is the whole process's, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))


class _Start(NamedTuple):
    delimiter: str
    line: int  # the lines before the header, or before the first row if there is none


def read_delimited(text: Text, options: Records, layout: ColumnMemory) -> Iterator[LocatedRecord]:
    lines = text.head.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES]
    if _SEPARATOR_HINT.fullmatch(lines[0]):
        lines[0] = ""
    rows = _Rows(
        text, _first_row(lines, options) if options.columns else _header_row(lines, options)
    )
    numbered = iter(rows)
    header = list(options.columns) or [
        " ".join(cell.strip("\ufeff").split()) for cell in next(numbered)[1]
    ]
    names = _checked(layout.name_columns(header, options), layout.respell(options))
    rows.width, named = len(names), all(names)
    places = [names.index(name) for name in layout.respell(options).key]
    heading = [fold(header[place]) for place in places]
    first, folded = bool(options.columns), list(map(fold, header))
    probe, ending = places[0], heading[0][-1:]  # spares most rows the cost of folding
    for line, cells in numbered:
        if len(cells) != len(names):
            cells = _fitted(cells, names, line, rows.unfinished, options)
        alike = cells[probe][-1:].casefold() == ending and fold(cells[probe]) == heading[0]
        repeated = cells == header or (alike and list(map(fold, cells)) == folded)
        if repeated or (first and [fold(cells[place]) for place in places] == heading):
            first = False
            continue
        first, record = False, dict(zip(names, cells, strict=True))
        if not named:
            del record[""]
            record |= {
                f"column {n + 1}": cell for n, cell in enumerate(cells) if cell and not names[n]
            }
        yield f"line {line}", record


def _splits(lines: list[str], options: Records) -> Iterator[tuple[_Start, list[str]]]:
    """The row that would start on each line, with each delimiter."""
    for number in range(len(lines)):
        row = [f"{line}\n" for line in lines[number : number + _MAX_HEADER_LINES]]
        for delimiter in options.delimiter or DELIMITERS:
            cells = next(csv.reader(row, delimiter=delimiter, skipinitialspace=True))
            yield _Start(delimiter, number), [cell.strip() for cell in cells]


def _header_row(lines: list[str], options: Records) -> _Start:
    """The first widest line that names the whole key: a title above it may name the key too, but little else."""
    key = set(map(fold, options.key))
    found = [
        (_width(cells), at) for at, cells in _splits(lines, options) if key <= set(map(fold, cells))
    ]
    if found:
        return max(found, key=lambda pair: pair[0])[1]
    start = shown(next((line for line in lines if line.strip()), ""))
    mend = "check `key` and `delimiter`, or give `columns` if the file has no header"
    raise not_records(
        f"no header names {', '.join(options.key)}; the text starts with {start}: {mend}"
    )


def _width(cells: list[str]) -> int:
    """Up to the last cell that is not empty."""
    return max((number for number, cell in enumerate(cells, 1) if cell), default=0)


def _first_row(lines: list[str], options: Records) -> _Start:
    """Only a line of one cell can be a title here: any other may be a record, which must not be passed over."""
    width, splits = len(options.columns), list(_splits(lines, options))
    fitting = [
        at for at, cells in splits if len(cells) >= width and any(cells) and not any(cells[width:])
    ]
    if fitting:
        ((delimiter, _),) = Counter(at.delimiter for at in fitting).most_common(1)
        several = [at for at, cells in splits if sum(map(bool, cells)) > 1]
        return min(at for at in fitting + several if at.delimiter == delimiter)
    raise not_records(
        f"no line has the {width} cells of `columns`; the text starts with {shown(lines[0])}"
    )


def _checked(names: list[str], options: Records) -> list[str]:
    if len(names) > MAX_NAMES:
        raise malformed(f"the header has more than {MAX_NAMES:,} columns: check `delimiter`")
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise malformed(
            f"the header has two columns called {shown(twice[0])}: name them all in `columns`"
        )
    joined = tuple(f"{join.into}." for join in options.join)
    for name in (*options.key, *options.watch, *options.status):
        if name not in names and not f"{name}.".startswith(joined):
            raise malformed(f"there is no column {name!r}: the header has {shown(names)}")
    return names


def _fitted(
    cells: list[str], names: list[str], line: int, unfinished: bool, options: Records
) -> list[str]:
    width = len(names)
    count = f"line {line} has {len(cells)} of {width} cells"
    if any(cells[width:]):
        raise malformed(
            f"line {line} has {len(cells)} cells, not {width}: a cell that holds the delimiter needs quotes"
        )
    if any(names[len(cells) :]) and unfinished:
        raise truncated(count)
    if any(names[len(cells) :]) and options.short_rows == "fail":
        raise malformed(
            f'{count}, {shown(cells)}: if the file leaves out empty last cells, set shortRows: "pad"'
        )
    return cells[:width] + [""] * (width - len(cells))


class _Rows:
    """The rows that are not blank, trimmed, each with the number of the line that it starts on."""

    def __init__(self, text: Text, start: _Start) -> None:
        self.width = 0
        self.unfinished = False  # the last line that was read has no line break
        self._text, self._start, self._line, self._ended = text, start, "", False

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        delimiter, skipped = self._start
        reader = csv.reader(self._lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
        while True:
            line = skipped + reader.line_num + 1
            try:
                cells = list(map(str.strip, next(reader)))
            except StopIteration:
                return
            except csv.Error:
                cells = self._with_stray_quotes(line, skipped + reader.line_num)
            if any(cells) and cells != [_END_OF_FILE]:
                yield line, cells

    def _lines(self) -> Iterator[str]:
        lines = iter(partial(self._text.open().readline, MAX_RECORD_CHARS), "")
        for line in islice(lines, self._start.line, None):
            if line[-1] != "\n":
                if len(line) == MAX_RECORD_CHARS:
                    raise too_long("a line")
                self.unfinished, line = line[-1] != _END_OF_FILE, line.rstrip(_END_OF_FILE)
            self._line = line
            yield line
        self._ended = True

    def _with_stray_quotes(self, first_line: int, last_line: int) -> list[str]:
        """Text after a closing quote is forgiven within one line. Across lines, a quote may have swallowed records."""
        if self._ended:
            raise truncated(f"a quote in the row at line {first_line} is never closed")
        if first_line == last_line:
            delimiter = re.escape(self._start.delimiter)
            cell = rf' *"((?:[^"]|"")*+)" *(?:{delimiter}|\Z)|([^{delimiter}]*)(?:{delimiter}|\Z)'
            found = re.findall(cell, self._line.rstrip("\n"))
            cells = [(quoted.replace('""', '"') or bare).strip() for quoted, bare in found]
            if len(cells) >= self.width:
                return cells
        raise malformed(
            f"the quotes of the row at line {first_line} do not pair up: a quote in a cell is written twice"
        )
