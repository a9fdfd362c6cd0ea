"""The form that every reader produces: a flat run of headings and Markdown blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from deltasync.extract.model import DroppedElement

# The cut_priority of a block that the one before it introduces. Nesting gives bonds of 1, 2, 3 and so on.
INTRODUCED = 1000

_BACKTICKS = re.compile(r"`+")
_UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_UNSPACED_WRAP = re.compile(rf"(?<=[{_UNSPACED}])\n[ \t]*(?=[{_UNSPACED}])")
_MAX_INDENT_CHARS = 24


class Heading(NamedTuple):
    level: int
    text: str
    anchor: str | None = None


@dataclass(slots=True)
class Block:
    """Shown as `marker + head + text + tail`. Masks and cut positions see only `text`."""

    text: str
    marker: str = ""  # list or quotation marks
    separator: str = "\n\n"  # what joins it to the block before
    cut_priority: int = 0  # how firmly it holds to the block before; cuts fall where this is lowest
    head: str = ""  # an opening fence or a header row: every part of a split block repeats it
    tail: str = ""


@dataclass
class ParsedBlocks:
    """What a reader found, before masks and cuts."""

    items: list[Block | Heading]
    title: str = ""
    targets: list[str] = field(default_factory=list)  # links, as written
    base: str | None = None
    is_link_only: bool = (
        False  # a frame set or a redirect stub, which a crawl needs although it has no text
    )
    gate: str | None = None
    main: str = "document"
    reason: str = "this format has no boilerplate"
    dropped: list[DroppedElement] = field(default_factory=list)


class MarkdownBuilder:
    """Lays blocks out inside lists and quotations, so that all readers write the same Markdown."""

    def __init__(self) -> None:
        self.items: list[Block | Heading] = []
        self.introduced = False
        self._indents: list[str] = []
        self._marks: list[
            str
        ] = []  # as `_indents`, but with the bullets that no block has shown yet
        self._shown = 0  # how many of the open containers have a block already
        self._in_list = False

    def enter(self, mark: str, indent: str) -> None:
        self._marks.append(mark)
        self._indents.append(indent)

    def enter_item(self, numbers: list[int | None]) -> None:
        """`numbers` holds the next number of each open list, or None for one with bullets."""
        number = numbers[-1] if numbers else None
        if number is None:
            self.enter("- ", "  ")
        else:
            numbers[-1] = number + 1
            self.enter(f"{number}. ", " " * len(f"{number}. "))

    def leave(self) -> None:
        self._marks.pop()
        self._indents.pop()
        if self._shown > len(self._marks):
            self._shown = len(self._marks)

    def heading(self, level: int, text: str, anchor: str | None) -> None:
        if text:
            self.items.append(Heading(level, text, anchor))
            self.introduced = self._in_list = False

    def paragraph(self, text: str) -> None:
        block = Block(text, "", "\n\n", INTRODUCED if self.introduced else self._shown)
        if self._marks:
            self._nest(block)
        else:
            self._in_list = False
        self.items.append(block)
        self.introduced = text[-1] == ":"

    def label(self, text: str) -> None:
        """The title of a tab, an admonition or the like."""
        if text:
            self.paragraph(f"**{text}**")
            self.introduced = True

    def code(self, text: str, language: str) -> None:
        if text and not text.isspace():
            fence = "```" if "```" not in text else _longer_ticks(text)
            self._framed(text, f"{fence}{language}\n", f"\n{fence}")

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        head = f"{_row(header)}\n{_row(['---'] * len(header))}"
        if rows:
            self._framed("\n".join(map(_row, rows)), head + "\n", "")
        elif any(header):
            self._framed(head, "", "")

    def _framed(self, text: str, head: str, tail: str) -> None:
        # Never indented, even inside a list: code has to stay exactly as it was shown.
        self.items.append(
            Block(text, "", "\n\n", INTRODUCED if self.introduced else self._shown, head, tail)
        )
        self.introduced = self._in_list = False

    def _nest(self, block: Block) -> None:
        block.marker = "".join(self._marks)[-_MAX_INDENT_CHARS:]
        opens = self._marks != self._indents
        if opens and (self._in_list or self._marks[-1] == ": "):
            block.separator = "\n"
        if "\n" in block.text:
            block.text = block.text.replace(
                "\n", "\n" + "".join(self._indents)[-_MAX_INDENT_CHARS:]
            )
        self._in_list = self._indents[-1].isspace()
        self._marks = self._indents.copy()
        self._shown = len(self._marks)


def collapse(text: str) -> str:
    return " ".join(text.split())


def unwrap(text: str) -> str:
    """Joins wrapped lines. Chinese and Japanese wrap between any two characters, so they get no space."""
    return collapse(text if text.isascii() else _UNSPACED_WRAP.sub("", text))


def code_span(text: str) -> str:
    if "`" not in text:
        return f"`{text}`"
    ticks = _longer_ticks(text)
    return f"{ticks} {text} {ticks}"


def _longer_ticks(text: str) -> str:
    return "`" * (max(map(len, _BACKTICKS.findall(text))) + 1)


def _row(cells: Sequence[str]) -> str:
    if "|" in "".join(cells):
        cells = [cell.replace("|", "\\|") for cell in cells]
    return f"| {' | '.join(cells)} |"
