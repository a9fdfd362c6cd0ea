"""Lays the lines of a diff out as prose, tables and code, and leaves out what is far from a change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from deltasync.delta.excerpts import near_changes, shortened
from deltasync.delta.markdown_lines import CODE_ROLES, TABLE_ROLES
from deltasync.delta.text_diff import DiffLine
from deltasync.delta.word_diff import Span
from deltasync.web.inline import StyledText, styled_cells, styled_line

MAX_SECTION_CHARS = 20_000
SHORT_SECTION_CHARS = 2000
CONTEXT_CHARS = 200
CONTEXT_LINES = 2
PREVIEW_CHARS = 300

Form = Literal["prose", "table", "code", "blank"]


class ShownLine(NamedTuple):
    kind: Literal["same", "removed", "added", "edited", "gap"]
    cells: list[list[StyledText]]  # one, unless it is a row of a table
    is_header: bool = False


class ShownBlock(NamedTuple):
    form: Form
    lines: list[ShownLine]

    @property
    def columns(self) -> list[str]:
        """The names of a table's columns, which a narrow window repeats in each row."""
        headers = [line for line in self.lines if line.is_header]
        cells = headers[-1].cells if headers else []
        return [_text_of(cell) for cell in cells]

    @property
    def width(self) -> int:
        return max(len(line.cells) for line in self.lines)


@dataclass(frozen=True)
class SectionLayout:
    blocks: list[ShownBlock]
    is_cut: bool  # it has more changes than a screen shows
    chars: int

    @property
    def preview(self) -> str:
        """The start of the text, to stand for a section that is folded. The style sheet cuts it to a line."""
        prose = [block for block in self.blocks if block.form == "prose"] or self.blocks
        cells = (cell for block in prose for line in block.lines for cell in line.cells)
        return " ".join(map(_text_of, cells))[:PREVIEW_CHARS]

    @property
    def changed_lines(self) -> int:
        lines = (line for block in self.blocks for line in block.lines)
        return sum(line.kind not in ("same", "gap") for line in lines)


def lay_out(lines: Sequence[DiffLine], has_room: bool = False) -> SectionLayout:
    """Return the blocks that show a section's changes, with a gap for the lines that are left out.

    On a screen that `has_room`, no line of a short section is left out.
    """
    is_short = sum(len(span.text) for line in lines for span in line.spans) <= SHORT_SECTION_CHARS
    shown = [True] * len(lines) if has_room and is_short else near_changes(lines, CONTEXT_LINES)
    if not any(shown):
        return SectionLayout([], is_cut=False, chars=0)
    kept: list[tuple[DiffLine, bool]] = []
    chars = 0
    for line, is_shown in zip(lines, shown, strict=True):
        if chars > MAX_SECTION_CHARS:
            break
        if is_shown:
            spans = shortened(line.spans, CONTEXT_CHARS) if line.role == "prose" else line.spans
            line = DiffLine(line.role, line.kind, spans, line.follows_gap)
            chars += sum(len(span.text) for span in spans)
        kept.append((line, is_shown))
    return SectionLayout(_joined_gaps(_blocks(kept)), any(shown[len(kept) :]), chars)


def _text_of(cell: list[StyledText]) -> str:
    return "".join(piece.text for piece in cell if piece.style != "bullet").strip()


def _blocks(lines: list[tuple[DiffLine, bool]]) -> Iterator[ShownBlock]:
    for form, group in groupby(lines, key=lambda pair: _form_of(pair[0])):
        block: list[ShownLine] = []
        for line, is_shown in group:
            if line.follows_gap:
                _add_gap(block)
            if _is_only_syntax(line):
                continue
            if is_shown:
                block.append(_shown_line(line, form))
            else:
                _add_gap(block)
        if block:
            yield ShownBlock(form, block)


def _joined_gaps(blocks: Iterator[ShownBlock]) -> list[ShownBlock]:
    """Make one gap of neighbouring blocks that show nothing."""
    joined: list[ShownBlock] = []
    for block in blocks:
        if any(line.kind != "gap" for line in block.lines):
            joined.append(block)
            continue
        if not joined or joined[-1].form != "prose":
            joined.append(ShownBlock("prose", []))
        _add_gap(joined[-1].lines)
    return joined


def _add_gap(lines: list[ShownLine]) -> None:
    # A gap states no size, since the unchanged chunks in it are not read.
    if not lines or lines[-1].kind != "gap":
        lines.append(ShownLine("gap", []))


def _form_of(line: DiffLine) -> Form:
    if line.role in TABLE_ROLES:
        return "table"
    if line.role in CODE_ROLES:
        return "code"
    return "blank" if line.role == "blank" else "prose"


def _is_only_syntax(line: DiffLine) -> bool:
    """A fence is shown only if it was edited, as when its language changed."""
    is_fence = line.role in ("opening", "closing")
    return line.role in ("blank", "rule") or (is_fence and line.kind != "edited")


def _shown_line(line: DiffLine, form: Form) -> ShownLine:
    # A line that came or went whole is marked as a line, and not word by word.
    spans = line.spans
    if line.kind != "edited":
        spans = [Span("same", span.text) for span in spans]
    if form == "table":
        return ShownLine(line.kind, styled_cells(spans), is_header=line.role == "header")
    if form == "code":
        return ShownLine(line.kind, [[StyledText(kind, "plain", text) for kind, text in spans]])
    return ShownLine(line.kind, [styled_line(spans)])
