"""The form that every reader produces: a flat list of headings and Markdown blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from deltasync.extract.model import DroppedElement

# The cut priority of a block that the one before it introduces, as a line that ends in a
# colon does. Nesting gives priorities of 1, 2, 3 and so on.
INTRODUCED = 1000

_BACKTICKS = re.compile(r"`+")
# Chinese and Japanese characters, which have no spaces between words.
_UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_UNSPACED_WRAP = re.compile(rf"(?<=[{_UNSPACED}])\n[ \t]*(?=[{_UNSPACED}])")
MAX_INDENT_CHARS = 24
_SYMBOL_LEVEL = 7  # below every heading


class Heading(NamedTuple):
    """The start of a section. One without text only ends the sections of its level and below."""

    level: int
    text: str
    anchor: str | None = None


@dataclass(slots=True)
class Block:
    """A paragraph, a code listing or a table.

    It is shown as `marker + head + text + tail`. Masks and cut positions see only `text`.
    """

    text: str
    marker: str = ""  # list or quotation marks
    separator: str = "\n\n"  # what joins it to the block before
    cut_priority: int = 0  # of a cut before this block; the lowest number is cut first
    head: str = ""  # an opening fence or a header row, which each part of a split block repeats
    tail: str = ""  # a closing fence


@dataclass
class ParsedBlocks:
    """What a reader found, before masks and cuts."""

    items: list[Block | Heading]
    title: str = ""
    targets: list[str] = field(default_factory=list)  # of links, as written
    base: str | None = None  # what they are relative to, if not the page's URL
    # A frame set or a redirect stub, which a crawl needs although it has no text.
    is_link_only: bool = False
    gate: str | None = None  # as in `Document`
    # The rest is for `Explanation`.
    main: str = "document"
    reason: str = "this format has no boilerplate"
    dropped: list[DroppedElement] = field(default_factory=list)


class MarkdownBuilder:
    """Lays blocks out inside lists and quotations, so that all readers write the same Markdown."""

    def __init__(self) -> None:
        self.items: list[Block | Heading] = []
        self.introduced = False  # whether the last block introduces the next
        self._indents: list[str] = []  # one for each open container
        self._marks: list[str] = []  # the same, but with bullets that no block has shown yet
        self._shown = 0  # how many of the open containers have a block already
        self._in_list = False
        self._symbol_depths: list[int] = []  # how many containers are around each open symbol

    def enter(self, mark: str, indent: str) -> None:
        """Opens a container, whose first line starts with `mark` and the rest with `indent`."""
        self._marks.append(mark)
        self._indents.append(indent)

    def enter_item(self, numbers: list[int | None]) -> None:
        """Opens a list item. `numbers` holds each open list's next number, or None for bullets."""
        number = numbers[-1] if numbers else None
        if number is None:
            self.enter("- ", "  ")
        else:
            numbers[-1] = number + 1
            mark = f"{number}. "
            self.enter(mark, " " * len(mark))

    def leave(self) -> None:
        """Closes the innermost container."""
        self._marks.pop()
        self._indents.pop()
        if self._shown > len(self._marks):
            self._shown = len(self._marks)

    def heading(self, level: int, text: str, anchor: str | None) -> None:
        if text:
            self.items.append(Heading(level, text, anchor))
            if level < _SYMBOL_LEVEL:
                self._symbol_depths.clear()
            self.introduced = False
            self._in_list = False

    def open_symbol(self, name: str, anchor: str) -> None:
        """Starts the section of an API's symbol, unless it stands in a list or a quotation."""
        if any(self._indents):
            return
        depth = len(self._indents)
        if self._symbol_depths[-1:] != [depth]:
            self._symbol_depths.append(depth)
        self._marks = self._indents.copy()
        self.heading(_SYMBOL_LEVEL + depth, name, anchor)

    def close_symbol(self) -> None:
        """Ends the symbols opened at this depth or below, and returns to the section around them."""
        depth = len(self._indents)
        while self._symbol_depths and self._symbol_depths[-1] >= depth:
            self.items.append(Heading(_SYMBOL_LEVEL + self._symbol_depths.pop(), ""))
            self.introduced = False

    def paragraph(self, text: str) -> None:
        """Writes a paragraph, which must not be empty."""
        cut_priority = INTRODUCED if self.introduced else self._shown
        block = Block(text, "", "\n\n", cut_priority)
        if self._marks:
            self._nest(block)
        else:
            self._in_list = False
        self.items.append(block)
        self.introduced = text[-1] == ":"

    def label(self, text: str) -> None:
        """Writes the title of a tab, an admonition or the like, which opens no section."""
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
        """Writes code or a table. It is never indented, so that code stays as it was shown."""
        cut_priority = INTRODUCED if self.introduced else self._shown
        self.items.append(Block(text, "", "\n\n", cut_priority, head, tail))
        self.introduced = False
        self._in_list = False

    def _nest(self, block: Block) -> None:
        """Gives a block the marks and the indentation of the open containers."""
        block.marker = "".join(self._marks)[-MAX_INDENT_CHARS:]
        opens_item = self._marks != self._indents
        is_definition = self._marks[-1] == ": "
        if opens_item and (self._in_list or is_definition):
            block.separator = "\n"
        if "\n" in block.text:
            indent = "".join(self._indents)[-MAX_INDENT_CHARS:]
            block.text = block.text.replace("\n", "\n" + indent)
        self._in_list = self._indents[-1].isspace()
        self._marks = self._indents.copy()
        self._shown = len(self._marks)


def collapse(text: str) -> str:
    """Turns each run of white space into one space, and trims the ends."""
    return " ".join(text.split())


def unwrap(text: str) -> str:
    """Joins wrapped lines with a space, or with none between Chinese or Japanese characters."""
    return collapse(text if text.isascii() else _UNSPACED_WRAP.sub("", text))


def code_span(text: str) -> str:
    """Returns the text as inline Markdown code."""
    if "`" not in text:
        return f"`{text}`"
    ticks = _longer_ticks(text)
    return f"{ticks} {text} {ticks}"


def _longer_ticks(text: str) -> str:
    """Returns a run of backticks that is longer than any in the text."""
    return "`" * (max(map(len, _BACKTICKS.findall(text))) + 1)


def _row(cells: Sequence[str]) -> str:
    if "|" in "".join(cells):
        cells = [cell.replace("|", "\\|") for cell in cells]
    return f"| {' | '.join(cells)} |"
