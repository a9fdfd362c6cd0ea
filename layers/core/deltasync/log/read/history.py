"""Where in the log the rows of one page or record are."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from deltasync.log import table_keys
from deltasync.log.read.reader import Reader
from deltasync.log.state import State
from deltasync.model.row import Row


class RowRange(NamedTuple):
    cursor: int
    first_seq: int
    end_seq: int


def history_ranges(state: State, subject: str, from_cursor: int = 0) -> Iterator[RowRange]:
    """Yield the ranges that hold the rows of a URL or section path, oldest first."""
    prefix = table_keys.history_prefix(subject)
    for key, count in state.index.items(prefix + table_keys.position(from_cursor, 0)):
        if not key.startswith(prefix):
            return
        cursor, first_seq = table_keys.parse_position(key)
        yield RowRange(cursor, first_seq, first_seq + count)


def rows_in(reader: Reader, where: RowRange) -> Iterator[Row]:
    rows = reader.rows(reader.commit(where.cursor), where.first_seq)
    return islice(rows, max(0, where.end_seq - where.first_seq))
