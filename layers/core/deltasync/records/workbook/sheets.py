"""A sheet of any kind of workbook, and its rows with merged cells filled in."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from deltasync.errors import SourceError
from deltasync.records.grid import GridRow

# Merges and repeats let a small file stand for any number of cells.
MAX_CELLS = 100_000_000


class Merge(NamedTuple):
    """A range of merged cells, counted from 0."""

    rows: range
    columns: range


class SheetRow(NamedTuple):
    position: int  # from 0
    cells: list[str]
    merges: Iterable[Merge] = ()  # that start in this row
    problem: str | None = None  # why its cells cannot be trusted


class Sheet(NamedTuple):
    name: str
    is_visible: bool
    read: Callable[[], Iterator[SheetRow]]  # It may leave out blank rows.


def by_first_row(merges: Iterable[Merge]) -> dict[int, list[Merge]]:
    grouped = defaultdict(list)
    for merge in merges:
        grouped[merge.rows.start].append(merge)
    return dict(grouped)


def grid_rows(sheet: Sheet) -> Iterator[GridRow]:
    """Yield the rows that have a value of their own, with a merged value in each of its cells."""
    open_merges: list[tuple[Merge, str]] = []
    cell_count = 0
    for index, cells, merges, problem in sheet.read():
        open_merges = [(merge, text) for merge, text in open_merges if index in merge.rows]
        for merge in merges:
            first = merge.columns.start
            open_merges.append((merge, cells[first] if first < len(cells) else ""))
        cell_count += len(cells) + sum(len(merge.columns) for merge, _ in open_merges)
        if cell_count > MAX_CELLS:
            raise too_many_cells()
        if any(cells) or problem:
            row = GridRow(index + 1, cells, problem=problem)
            yield _filled(row, open_merges) if open_merges else row


def too_many_cells() -> SourceError:
    return SourceError("too_large", f"the sheet has over {MAX_CELLS:,} cells: use its CSV export")


def _filled(row: GridRow, merges: list[tuple[Merge, str]]) -> GridRow:
    cells = list(row.cells)
    from_above: set[int] = set()
    from_left: set[int] = set()
    for merge, text in merges:
        columns = merge.columns
        cells += [""] * (columns.stop - len(cells))
        cells[columns.start : columns.stop] = [text] * len(columns)
        from_left.update(columns[1:])
        if row.number - 1 > merge.rows.start:
            from_above.update(columns)
    return row._replace(
        cells=cells, from_above=frozenset(from_above), from_left=frozenset(from_left)
    )
