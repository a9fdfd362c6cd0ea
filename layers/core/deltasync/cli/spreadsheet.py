"""Rows as CSV for a spreadsheet, with a record's fields as columns."""

import csv
import io
import json
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from deltasync.cli.terminal import safe_text, tell
from deltasync.delta.change_lines import ChangeLine, change_lines
from deltasync.errors import InvalidRequest
from deltasync.model.row import Row

# Excel's limits. The rest of a longer cell would spill into a new row, where it could start a formula.
MAX_CELL_UNITS = 32_767  # of UTF-16
MAX_COLUMNS = 16_384

_CUT_MARK = " [...]"
_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel reads UTF-8 as the system's code page
# Spreadsheets may skip blanks first, and some take the full-width signs too.
_FORMULA = re.compile(r"[\t\r]|[\s\x00-\x1f\ufeff]*[-=+@\uff0d\uff1d\uff0b\uff20]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?")

_BEFORE_FIELDS = ("cursor", "committedAt", "event", "cause", "source", "sectionPath", "label")
_AFTER_FIELDS = ("changes", "title", "text", "sourceUrl", "chunkId")
_ONLY_IF_USED = ("label", "changes", "title", "text")

FieldPath = tuple[str, ...]  # the names that lead to a field of a record


def print_csv(rows: Iterable[Row]) -> None:
    """Print rows as CSV. They wait in a temporary file, since the last row can still add a column."""
    table = _Table()
    with tempfile.TemporaryFile("w+", encoding="ascii") as waiting:
        for row in rows:
            print(json.dumps(table.cells(row)), file=waiting)
        waiting.seek(0)
        columns = table.columns()
        writer = _CsvWriter()
        writer.write(list(columns.values()))
        for cells in map(json.loads, waiting):
            writer.write([cells.get(key, "") for key in columns])
    if writer.cut_cells:
        tell(
            f"deltasync: {writer.cut_cells:,} cell(s) were cut to the {MAX_CELL_UNITS:,} characters "
            "that a spreadsheet holds: --format jsonl has them whole"
        )


class _Table:
    """Learns the columns from the rows. A row's own column has its name as key, and a field has a number."""

    def __init__(self) -> None:
        self._used: set[str] = set()
        self._field_keys: dict[FieldPath, str] = {}

    def cells(self, row: Row) -> dict[str, str]:
        """Return a row's cells by the keys of their columns."""
        cells = _own_cells(row)
        self._used.update(cells)
        for path, value in _fields(row.record or {}):
            key = self._field_keys.setdefault(path, str(len(self._field_keys)))
            cells[key] = _cell(value)
        if len(self._field_keys) + len(self._used) > MAX_COLUMNS:
            raise InvalidRequest(
                f"the records need more than a spreadsheet's {MAX_COLUMNS:,} columns: use --format jsonl"
            )
        return cells

    def columns(self) -> dict[str, str]:
        """Return each column's key and header, in order. No two headers are the same."""
        unused = set(_ONLY_IF_USED) - self._used
        before = {name: name for name in _BEFORE_FIELDS if name not in unused}
        after = {name: name for name in _AFTER_FIELDS if name not in unused}
        taken = {*before, *after}
        fields = {}
        for path, key in self._field_keys.items():
            header = ".".join(path)
            while header in taken:
                header = f"record.{header}"
            taken.add(header)
            fields[key] = header
        return before | fields | after


def _own_cells(row: Row) -> dict[str, str]:
    values = {
        "cursor": str(row.cursor),
        "committedAt": row.committed_at,
        "event": row.event,
        "cause": row.cause,
        "source": row.source,
        "sectionPath": row.section_path,
        "label": row.label,
        "changes": "\n".join(map(_change_text, change_lines(row.changes or ()))),
        "title": row.title,
        "text": row.text if row.record is None else None,
        "sourceUrl": row.source_url,
        "chunkId": row.chunk_id,
    }
    return {name: value for name, value in values.items() if value}


def _change_text(line: ChangeLine) -> str:
    sides = " -> ".join(side for side in (line.before, line.after) if side is not None)
    note = f"({line.note})" if line.note else ""
    return " ".join(filter(None, [f"{line.path}:", sides, note]))


def _fields(record: dict[str, Any], parents: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """Yield each field of a record and of the objects in it. An array is one value."""
    for name, value in record.items():
        if isinstance(value, dict) and value:
            yield from _fields(value, (*parents, name))
        else:
            yield (*parents, name), value


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class _CsvWriter:
    """Writes lines of cells to standard output, so that a spreadsheet takes none for a formula."""

    def __init__(self) -> None:
        self.cut_cells = 0
        self._is_terminal = sys.stdout.isatty()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(newline="")  # the csv module writes its own line ends
        if not self._is_terminal:
            sys.stdout.write(_BYTE_ORDER_MARK)
        # Every cell is quoted, for programs that would also split at a semicolon or a tab.
        self._csv = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL)

    def write(self, cells: Sequence[str]) -> None:
        self._csv.writerow(map(self._safe, cells))

    def _safe(self, cell: str) -> str:
        if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell):
            cell = f"'{cell}"
        units = cell.encode("utf-16-le", "surrogatepass")
        if len(units) > 2 * MAX_CELL_UNITS:
            self.cut_cells += 1
            kept = units[: 2 * (MAX_CELL_UNITS - len(_CUT_MARK))]
            cell = kept.decode("utf-16-le", "ignore") + _CUT_MARK
        return safe_text(cell) if self._is_terminal else cell
