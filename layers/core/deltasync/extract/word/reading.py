"""Reads a Word document (.docx), from the plain HTML that mammoth makes of it."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from deltasync.extract.blocks import MarkdownBuilder, ParsedBlocks, collapse
from deltasync.extract.isolation import run_isolated
from deltasync.extract.limits import MAX_TABLE_CELLS, too_large
from deltasync.extract.raw_document import RawDocument

_HEADING = re.compile(r"h([1-6])")
_NOTE_LINK = re.compile(r"#(?:foot|end)note-")
_INLINE_TAGS = ("-text", "a", "br", "em", "img", "input", "s", "strong", "sub", "sup")
_MAX_SPAN = 63  # the most columns that Word allows in a table


def read_word(raw: RawDocument) -> ParsedBlocks:
    """Reads headings, paragraphs, lists, tables and notes, with tracked changes accepted."""
    tree = LexborHTMLParser(run_isolated("deltasync.extract.word.conversion:convert", raw.body))
    targets = [link.attributes["href"] or "" for link in tree.css("a[href]")]
    reader = _WordReader(_take_notes(tree), raw.options.links)
    if tree.body:
        reader.read_children(tree.body)
    return ParsedBlocks(reader.out.items, targets=targets if raw.want_links else [])


def _take_notes(tree: LexborHTMLParser) -> dict[str, str]:
    """Removes the footnotes and endnotes, and returns their texts by the link that cites each."""
    notes = {}
    for note in tree.css("li[id^=footnote-], li[id^=endnote-]"):
        text = _WordReader({}, keep_links=False).inline(note)
        notes[f"#{note.id}"] = collapse(text)
        note.remove()
    return notes


class _WordReader:
    """Writes mammoth's elements to a builder."""

    def __init__(self, notes: dict[str, str], keep_links: bool) -> None:
        self.out = MarkdownBuilder()
        self._notes = notes
        self._keep_links = keep_links
        self._numbers: list[int | None] = []  # of the next item in each open list

    def read_children(self, parent: LexborNode) -> None:
        """Writes the blocks in an element, and the loose text between them as paragraphs."""
        text = ""
        for node in parent.iter(include_text=True):
            if node.tag in _INLINE_TAGS:
                text += self.inline(node)
            else:
                self._paragraph(text)
                text = ""
                self._block(node)
        self._paragraph(text)

    def inline(self, node: LexborNode) -> str:
        """Returns the text of a node, with each note in the place that cites it."""
        if node.tag == "-text":
            return node.text_content or ""
        if node.tag == "br":
            return "\n"
        if node.tag == "img":
            return node.attributes.get("alt") or ""
        if node.tag == "input":
            return "[x]" if "checked" in node.attributes else "[ ]"
        text = "".join(map(self.inline, node.iter(include_text=True)))
        if node.tag == "a":
            return self._link(text, node.attributes.get("href") or "")
        if node.tag == "s" and text.strip():
            return f"~~{text}~~"
        if node.tag == "sup" and text[:1].isdigit():
            return f"^{text}"
        if node.tag == "li" and not node.id:
            return f" • {text} "
        return text if node.tag in _INLINE_TAGS else f" {text} "

    def _link(self, text: str, target: str) -> str:
        if _NOTE_LINK.match(target):
            # A note has no number here, so that a new one changes no other paragraph.
            return f"^[{self._notes[target]}]" if target in self._notes else ""
        leaves_document = bool(target) and not target.startswith("#")
        return f"[{text}]({target})" if self._keep_links and leaves_document else text

    def _block(self, node: LexborNode) -> None:
        heading = _HEADING.fullmatch(node.tag or "")
        if heading:
            level = 0 if node.attributes.get("class") == "title" else int(heading[1])
            self.out.heading(level, collapse(self.inline(node)), None)
        elif node.tag in ("ul", "ol"):
            self._numbers.append(1 if node.tag == "ol" else None)
            self.read_children(node)
            self._numbers.pop()
        elif node.tag == "li":
            self.out.enter_item(self._numbers)
            self.read_children(node)
            self.out.leave()
        elif node.tag == "pre":
            self.out.code("".join(map(self.inline, node.iter(include_text=True))), "")
        elif node.tag == "table":
            self._table(node)
        else:
            self.read_children(node)

    def _paragraph(self, text: str) -> None:
        lines = [line for line in map(collapse, text.split("\n")) if line]
        if lines:
            self.out.paragraph("\n".join(lines))

    def _table(self, table: LexborNode) -> None:
        """Writes a table, whose first row is its header. One that frames text is read as text."""
        rows = [row for group in table.iter() for row in group.iter()]
        has_one_column = all(len(list(row.iter())) <= 1 for row in rows)
        if has_one_column:
            self.read_children(table)
            return
        cells: dict[tuple[int, int], str] = {}
        for row_index, row in enumerate(rows):
            self._place_cells(row, row_index, cells)
        width = 1 + max(column for _, column in cells)
        if width * len(rows) > MAX_TABLE_CELLS:
            raise too_large(MAX_TABLE_CELLS, "cells in a table")
        grid = []
        for row_index in range(len(rows)):
            grid.append([cells.get((row_index, column), "") for column in range(width)])
        filled_rows = [row for row in grid if any(row)]
        if filled_rows:
            self.out.table(filled_rows[0], filled_rows[1:])

    def _place_cells(
        self, row: LexborNode, row_index: int, cells: dict[tuple[int, int], str]
    ) -> None:
        """Adds a row to `cells`. A merged cell leaves the other places that it covers empty."""
        column = 0
        for cell in row.iter():
            while (row_index, column) in cells:
                column += 1
            width = min(int(cell.attributes.get("colspan") or 1), _MAX_SPAN)
            for down in range(int(cell.attributes.get("rowspan") or 1)):
                for across in range(width):
                    cells[row_index + down, column + across] = ""
            cells[row_index, column] = collapse(self.inline(cell))
            if len(cells) > MAX_TABLE_CELLS:
                raise too_large(MAX_TABLE_CELLS, "cells in a table")
