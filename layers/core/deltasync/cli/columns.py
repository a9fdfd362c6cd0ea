"""Lists of things, as JSON Lines for programs and as columns for people."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from deltasync.cli.terminal import paint, print_json, safe_line, tell

if TYPE_CHECKING:
    from pydantic import BaseModel

T = TypeVar("T", bound="BaseModel")
_MAX_PAD_CHARS = 60


def print_list(
    things: Iterable[T],
    form: str | None,
    header: Sequence[str],
    cells: Callable[[T], Sequence[object]],
    none: str,
) -> None:
    if form == "jsonl" or (form is None and not sys.stdout.isatty()):
        for thing in things:
            print_json(thing)
        return
    lines = [
        [safe_line("-" if cell is None else str(cell)) for cell in cells(thing)] for thing in things
    ]
    if not lines:
        tell(none)
        return
    widths = [
        min(_MAX_PAD_CHARS, max(map(len, column))) for column in zip(header, *lines, strict=True)
    ]
    for number, line in enumerate([header, *lines]):
        text = "  ".join(map(str.ljust, line, widths)).rstrip()
        print(text if number else paint(text, "bold"))


def moment(timestamp: str | None) -> str | None:
    return timestamp and timestamp[:19].replace("T", " ")
