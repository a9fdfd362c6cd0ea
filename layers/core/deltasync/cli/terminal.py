"""Output. Fetched text can hold escape sequences and direction marks, which must be shown and never obeyed."""

import os
import sys
from typing import TYPE_CHECKING

from deltasync.model.escape import visible

if TYPE_CHECKING:
    from pydantic import BaseModel

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


def safe_line(text: str) -> str:
    """Escape hidden characters, line breaks and tabs."""
    return safe_text(text).replace("\n", "\\u000a").replace("\t", "\\u0009")


def safe_text(text: str) -> str:
    """Escape hidden characters. Line breaks and tabs stay."""
    return visible(text)


def tell(message: str) -> None:
    """Print a message on standard error."""
    print(safe_text(message), file=sys.stderr)


def wants_json_lines(form: str | None) -> bool:
    """Read the value of --format. Without one, a pipe gets JSON Lines and a terminal gets text."""
    return not sys.stdout.isatty() if form is None else form == "jsonl"


def print_json(model: "BaseModel") -> None:
    """Print one line of UTF-8. The escapes are JSON's own, so values are unchanged and no reader sees two lines."""
    line = model.model_dump_json()
    needs_no_escapes = line.isascii() and "\x7f" not in line
    if not needs_no_escapes:
        line = safe_line(line)
    sys.stdout.buffer.write(line.encode() + b"\n")


def paint(text: str, style: str) -> str:
    """Colour text that is already safe, if standard output shows colour."""
    colour_is_off = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    if not text or colour_is_off or not sys.stdout.isatty():
        return text
    return "\n".join(f"\x1b[{_STYLES[style]}m{line}\x1b[0m" for line in text.split("\n"))
