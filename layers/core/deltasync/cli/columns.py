"""Lists of things, as JSON Lines for programs and as columns for people."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from deltasync.cli.terminal import paint, print_json, safe_line, tell, wants_json_lines

if TYPE_CHECKING:
    from pydantic import BaseModel

T = TypeVar("T", bound="BaseModel")
_MAX_PAD_CHARS = 64  # a SHA-256 fits


def print_list(
    items: Iterable[T],
    form: str | None,
    header: Sequence[str],
    cells: Callable[[T], Sequence[object]],
    if_empty: str,
) -> None:
    """Print models as JSON Lines, or as a table with the cells of each on a line."""
    if wants_json_lines(form):
        for item in items:
            print_json(item)
        return
    lines = [list(map(_cell_text, cells(item))) for item in items]
    if not lines:
        tell(if_empty)
        return
    columns = zip(header, *lines, strict=True)
    widths = [min(_MAX_PAD_CHARS, max(map(len, column))) for column in columns]
    print(paint(_padded(header, widths), "bold"))
    for line in lines:
        print(_padded(line, widths))


def _cell_text(cell: object) -> str:
    return "-" if cell is None else safe_line(str(cell))


def _padded(cells: Sequence[str], widths: Sequence[int]) -> str:
    return "  ".join(map(str.ljust, cells, widths)).rstrip()


def short_time(timestamp: str | None) -> str | None:
    return timestamp and timestamp[:19].replace("T", " ")
