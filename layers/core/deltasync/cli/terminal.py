"""Output. Fetched text can hold escape sequences and direction marks, which must be shown and never obeyed."""

import os
import sys
from typing import TYPE_CHECKING

from deltasync.model.escape import visible

if TYPE_CHECKING:
    from pydantic import BaseModel

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


def safe_line(text: str) -> str:
    return safe_text(text).replace("\n", "\\u000a").replace("\t", "\\u0009")


def safe_text(text: str) -> str:
    """As `safe_line`, but line breaks and tabs stay."""
    return visible(text)


def tell(message: str) -> None:
    print(safe_text(message), file=sys.stderr)


def print_json(model: "BaseModel") -> None:
    """One line of UTF-8. The escapes are JSON's own, so values are unchanged and no reader sees a second line."""
    line = model.model_dump_json()
    sys.stdout.buffer.write(
        (line if line.isascii() and "\x7f" not in line else safe_line(line)).encode() + b"\n"
    )


def paint(text: str, style: str) -> str:
    """Colour text that is already safe, if standard output shows colour."""
    if (
        not text
        or not sys.stdout.isatty()
        or os.environ.get("NO_COLOR")
        or os.environ.get("TERM") == "dumb"
    ):
        return text
    return "\n".join(f"\x1b[{_STYLES[style]}m{line}\x1b[0m" for line in text.split("\n"))
