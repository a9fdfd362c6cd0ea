"""Tables whose cells can span others, as in HTML and in workbooks."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import NamedTuple

from deltasync.model.records import Records
from deltasync.records.bad_rows import BadRow, LocatedRow, possible_keys
from deltasync.records.column_memory import fold
from deltasync.records.content import RecordContent
from deltasync.records.errors import excerpt
from deltasync.records.header import (
    Header,
    are_like_codes,
    column_name,
    names_key,
    pick_header,
    used_width,
)
from deltasync.records.table import table_records

MAX_TITLE_ROWS = 100


class GridRow(NamedTuple):
    """A row that is not blank. A cell that spans others has its text in each of them."""

    number: int
    cells: list[str]
    from_above: frozenset[int] = frozenset()  # the columns that a cell of an earlier row covers,
    from_left: frozenset[int] = frozenset()  # and those that a cell to their left covers
    is_heading: bool = False  # by its markup
    problem: str | None = None  # why its cells cannot be trusted

    @property
    def is_banner(self) -> bool:
        """Whether its only text is one cell across several columns, as that of a title or a note is."""
        if not self.from_left:
            return False
        filled = {column for column, cell in enumerate(self.cells) if cell}
        return len(filled) > 1 and len(filled - self.from_left) == 1


class HeadedGrid(NamedTuple):
    """A table whose header has been found."""

    header: list[str]
    body: Iterator[GridRow]


def find_grid(rows: Iterable[GridRow], options: Records) -> HeadedGrid | None:
    """Find the header that names the key below any titles. Returns None if there is none."""
    rows = iter(rows)
    top = list(islice(rows, MAX_TITLE_ROWS))
    if options.columns:
        return _grid_by_columns(top, rows, options)
    candidates = []
    for start, row in enumerate(top):
        if row.is_banner:
            continue
        end = _header_end(top, start, options)
        names = _names(top[start:end], options)
        if names_key(names, options):
            candidates.append((start, end, names))
    if not candidates:
        return None
    by_last_row = [(end - 1, names) for _, end, names in candidates]
    start, end, names = candidates[pick_header(by_last_row, options)]
    if _has_repeats(names) and start and top[start - 1].from_left:
        names = _under_groups(names, top[start - 1])
    header_rows = [row.cells for row in top[start:end]]
    body = (row for row in chain(top[end:], rows) if row.cells not in header_rows)
    return HeadedGrid(names, body)


def grid_records(
    grid: HeadedGrid, content: RecordContent, is_ragged: bool = False
) -> Iterator[LocatedRow]:
    """Yield a record for each row of a table's body, and a note for each banner."""
    header = Header(grid.header, content)
    for is_bad, rows in groupby(grid.body, key=lambda row: row.is_banner or bool(row.problem)):
        if is_bad:
            yield from (_as_bad_row(row, header) for row in rows)
        else:
            numbered = ((row.number, row.cells) for row in rows)
            yield from table_records(header, numbered, content.options, "row", is_ragged)


def continues_grid(rows: Iterable[GridRow], grid: HeadedGrid) -> bool:
    """Tell whether a table that does not name the key is as wide as one that does, and so may go on with it."""
    width = used_width(grid.header)
    top = (row for row in islice(rows, MAX_TITLE_ROWS) if not row.is_banner)
    return width > 1 and max((used_width(row.cells) for row in top), default=0) == width


def unread_part(part: str, fix: str) -> LocatedRow:
    """Report a table or a sheet for which `continues_grid` holds."""
    problem = f"{part} is not read, since no header names the key, yet it is as wide as the records"
    return part, BadRow(f"{problem}: {fix}", is_note=True)


def _as_bad_row(row: GridRow, header: Header) -> LocatedRow:
    place = f"row {row.number}"
    keys = possible_keys(header.fitted(row.cells), header.names, header.key_fields)
    if row.problem:
        return place, BadRow(f"{place} {row.problem}", keys)
    text = next(filter(None, row.cells))
    problem = f"{place} is one cell across several columns, {excerpt(text)}"
    return place, BadRow(problem, keys, is_note=True)


def _grid_by_columns(
    top: list[GridRow], rest: Iterator[GridRow], options: Records
) -> HeadedGrid | None:
    """Find the first row of a table that the source has named the columns of."""
    names = list(options.columns)
    values_needed = min(len(names), 2)  # Only a row with one value can be a title.
    for start, row in enumerate(top):
        first_cells = [near.cells[0] for near in top[start : start + 2] if near.cells]
        is_record = sum(map(bool, row.cells)) >= values_needed or are_like_codes(first_cells)
        if row.is_banner or not is_record:
            continue
        if row.is_heading:
            start = _header_end(top, start, options)
        return HeadedGrid(names, chain(top[start:], rest))
    return None


def _header_end(rows: list[GridRow], start: int, options: Records) -> int:
    """Return the index of the first row below a header that starts at `start`."""
    end = start + 1
    while end < len(rows) and _continues(rows[end - 1], rows[end], options):
        end += 1
    return end


def _continues(upper: GridRow, lower: GridRow, options: Records) -> bool:
    """Tell whether a row is a further row of the header that is above it."""
    if lower.is_banner or lower.number != upper.number + 1:
        return False
    if upper.is_heading and lower.is_heading:
        return True
    reaching_down = {fold(lower.cells[column]) for column in lower.from_above}
    if reaching_down.intersection(map(fold, options.key)):
        return True
    # Otherwise all that it has of its own must stand under cells that group several columns.
    grouped = upper.from_left | {column - 1 for column in upper.from_left}
    filled = {column for column, cell in enumerate(lower.cells) if cell}
    own = filled - lower.from_above
    has_plain_column = any(cell for column, cell in enumerate(upper.cells) if column not in grouped)
    divides_a_group = not upper.from_left.isdisjoint(own - lower.from_left)
    return own <= grouped and has_plain_column and divides_a_group


def _names(rows: list[GridRow], options: Records) -> list[str]:
    """Name each column by its cells in the header's rows, from the top down.

    A cell that names a field of the key, and heads only one column, is that column's whole name.
    """
    columns = range(max(len(row.cells) for row in rows))
    heading_rows = [[row for row in rows if any(row.cells[at : at + 1])] for at in columns]
    texts = [list(dict.fromkeys(row.cells[at] for row in heading_rows[at])) for at in columns]
    occurrences = Counter(chain.from_iterable(texts))
    key = set(map(fold, options.key))
    names = []
    place_in_span = 1
    for at in columns:
        key_texts = [text for text in texts[at] if fold(text) in key and occurrences[text] == 1]
        name = column_name(" ".join(key_texts or texts[at]))
        shares_its_heading = name and all(at in row.from_left for row in heading_rows[at])
        place_in_span = place_in_span + 1 if shares_its_heading else 1
        names.append(f"{name} {place_in_span}" if shares_its_heading else name)
    return names


def _has_repeats(names: list[str]) -> bool:
    named = list(filter(None, names))
    return len(set(named)) < len(named)


def _under_groups(names: list[str], groups: GridRow) -> list[str]:
    """Tell columns of one name apart by the cells above them, as in `2024 Net` and `2025 Net`."""
    occurrences = Counter(names)
    above = dict(enumerate(groups.cells))
    return [
        column_name(f"{above.get(column, '')} {name}") if name and occurrences[name] > 1 else name
        for column, name in enumerate(names)
    ]
