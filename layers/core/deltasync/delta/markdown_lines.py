"""Tells prose, tables and code apart in the Markdown that extraction writes."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

# A `rule` is the row of dashes under a table's `header`. `opening` and `closing` are code fences.
Role = Literal["prose", "blank", "header", "rule", "row", "opening", "code", "closing"]
TABLE_ROLES: tuple[Role, ...] = ("header", "rule", "row")
CODE_ROLES: tuple[Role, ...] = ("opening", "code", "closing")

CELL_START = re.compile(r"(?<!\\)(?=\|)")
_OPENING = re.compile(r"(`{3,})[^`]*")
_RULE = re.compile(r"(?:\| --- )+\|")


class Line(NamedTuple):
    role: Role
    text: str


def read_lines(text: str) -> list[Line]:
    """Returns each line of a text with its role. An empty text has no lines."""
    return list(_lines(text.split("\n"))) if text else []


def into_blocks(lines: list[Line]) -> list[tuple[Line, ...]]:
    """Groups lines into paragraphs, lists, tables and listings. Each blank line is a block too."""
    blocks: list[list[Line]] = []
    for line in lines:
        if blocks and "blank" not in (line.role, blocks[-1][-1].role):
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return [tuple(block) for block in blocks]


def _lines(texts: list[str]) -> Iterator[Line]:
    fence = ""
    role: Role = "blank"
    for text, following in zip(texts, [*texts[1:], ""], strict=True):
        opening = _OPENING.fullmatch(text)
        if role in ("opening", "code"):
            role = "closing" if text == fence else "code"
        elif opening:
            fence = opening[1]
            role = "opening"
        elif role == "header":
            role = "rule"
        elif text.startswith("|") and role in ("rule", "row"):
            role = "row"
        elif text.startswith("|") and _RULE.fullmatch(following):
            role = "header"
        else:
            role = "prose" if text.strip() else "blank"
        yield Line(role, text)
