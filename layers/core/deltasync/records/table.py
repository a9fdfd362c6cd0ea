"""Records from the rows below a header, for delimited text, HTML tables and workbooks."""

from collections.abc import Iterator

from deltasync.model.records import Records
from deltasync.records.bad_rows import BadRow, LocatedRow, possible_keys
from deltasync.records.errors import excerpt, malformed
from deltasync.records.header import Header, NumberedCells
from deltasync.records.record import Record

_COMMENT_MARKS = ("# ", "// ")


def table_records(
    header: Header,
    rows: Iterator[NumberedCells],
    options: Records,
    unit: str,
    is_ragged: bool = False,
) -> Iterator[LocatedRow]:
    """Yield a record for each row that is not the header again.

    `unit` is the word for a row. A ragged table, as a sheet is, has no width of its own.
    """
    names = header.names
    width = len(names)
    has_unnamed_column = not all(names)
    skips_remarks = options.bad_rows == "skip"
    if options.columns:  # A source with `columns` may have a header of its own all the same.
        rows = header.without_own(rows)
    previous_key = ""
    for number, cells in rows:
        place = f"{unit} {number}"
        if header.is_replaced_by(cells, previous_key):
            # It is never skipped, since the rows below it would be read under the wrong names.
            fix = "a source reads one table, so keep each in a file or sheet of its own"
            raise malformed(f"{place} is a header with other columns, {excerpt(cells)}: {fix}")
        problem = None
        if skips_remarks and _is_remark(cells, width):
            problem = f"is a comment or a footer, {excerpt(cells[0])}"
        elif len(cells) != width and not is_ragged:
            problem = width_problem(cells, names, options)
        if problem:
            shown = header.fitted(cells) if is_ragged else cells
            keys = possible_keys(shown, names, header.key_fields)
            yield place, BadRow(f"{place} {problem}", keys)
            continue
        fitted = cells if len(cells) == width else header.fitted(cells)
        if header.is_repeated_by(fitted):
            continue
        previous_key = fitted[header.key_column]
        record = dict(zip(names, fitted, strict=True))
        if has_unnamed_column or len(cells) > width:
            _number_unnamed_cells(record, names, cells)
        yield place, record


def width_problem(cells: list[str], names: list[str], options: Records) -> str | None:
    """Say what is wrong with a row, if cutting or padding it to its header could lose a value."""
    width = len(names)
    has_extra_value = any(cells[width:])
    if has_extra_value:
        fix = (
            "each column needs a name, and in delimited text a cell with the delimiter needs quotes"
        )
        return f"has {len(cells)} cells, not {width}: {fix}"
    lacks_named_cell = any(names[len(cells) :])
    if lacks_named_cell and options.short_rows == "fail":
        fix = 'if the file leaves out empty last cells, set shortRows: "pad"'
        return f"has {len(cells)} of {width} cells, {excerpt(cells)}: {fix}"
    return None


def _is_remark(cells: list[str], width: int) -> bool:
    """Tell a comment, or words alone in the first cell, which a spreadsheet pads to full width."""
    first = cells[0]
    if first.startswith(_COMMENT_MARKS):
        return True
    return width > 1 and " " in first and not any(cells[1:])


def _number_unnamed_cells(record: Record, names: list[str], cells: list[str]) -> None:
    """Put each value of a column that has no name under the column's number."""
    record.pop("", None)
    for index, cell in enumerate(cells):
        is_named = index < len(names) and names[index]
        if cell and not is_named:
            record[f"column {index + 1}"] = cell
