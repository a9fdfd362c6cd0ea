"""Writes the tree of a reStructuredText document as headings and Markdown blocks."""

from docutils import nodes

from deltasync.extract import limits
from deltasync.extract.blocks import MarkdownBuilder, ParsedBlocks, code_span, collapse, unwrap
from deltasync.extract.html import parsing as html
from deltasync.extract.raw_document import RawDocument
from deltasync.extract.rst.parsing import parse

_ERROR_LEVEL = 3  # from here on, docutils leaves the faulty markup out of the document
_MAX_SUBSTITUTION_DEPTH = 3
_LISTS = (nodes.bullet_list, nodes.enumerated_list, nodes.field_list, nodes.option_list)
_LABELLED = (nodes.field, nodes.option_list_item, nodes.footnote, nodes.citation)


def read_rst(raw: RawDocument) -> ParsedBlocks:
    """Reads a reStructuredText file. No file or URL that it names is opened."""
    text = raw.text()
    limits.check_lines(text)
    document = parse(text)
    writer = _Writer(document, raw.options.links)
    writer.write_children(document)
    if not writer.out.items:
        # A site builds a page from an `include` alone, so such a file is no failure.
        writer.out.code(text.strip(), "rst")
    targets = []
    if raw.want_links:
        targets = [node["refuri"] for node in document.findall(nodes.Element) if "refuri" in node]
    return ParsedBlocks(writer.out.items, targets=targets)


class _Writer:
    def __init__(self, document: nodes.document, keep_links: bool) -> None:
        self.out = MarkdownBuilder()
        self._substitutions = document.substitution_defs
        self._keep_links = keep_links
        self._numbers: list[int | None] = []  # of the next item in each open list
        self._level = 0
        self._depth = 0
        self._substituted_chars = 0

    def write_children(self, parent: nodes.Element) -> None:
        self._depth += 1
        if self._depth > limits.MAX_MARKDOWN_DEPTH:
            raise limits.too_deep(limits.MAX_MARKDOWN_DEPTH)
        for node in parent.children:
            if isinstance(node, nodes.TextElement):
                self._write_text(node)
            elif isinstance(node, nodes.Element):
                self._write_container(node)
        self._depth -= 1

    def _write_text(self, node: nodes.TextElement) -> None:
        if isinstance(node, nodes.target):
            if self._keep_links and "refuri" in node:
                self._paragraph(f"[{' '.join(node['names'])}]: {node['refuri']}")
        elif isinstance(node, nodes.Invisible | nodes.label | nodes.field_name):
            return
        elif isinstance(node, nodes.raw):
            self._paragraph(_raw_text(node))
        elif isinstance(node, nodes.literal_block | nodes.doctest_block):
            self.out.code(node.astext(), collapse(node.get("language", "")).replace("`", ""))
        elif isinstance(node, nodes.title) and isinstance(node.parent, nodes.section):
            anchor = nodes.make_id(node.astext()) or None
            self.out.heading(self._level, unwrap(self._inline(node)), anchor)
        elif isinstance(node, nodes.title | nodes.rubric):
            self.out.label(unwrap(self._inline(node)))
        else:
            self._paragraph(self._inline(node))

    def _write_container(self, node: nodes.Element) -> None:
        if isinstance(node, nodes.section):
            self._level += 1
            self.write_children(node)
            self._level -= 1
        elif isinstance(node, _LISTS):
            is_numbered = isinstance(node, nodes.enumerated_list)
            self._numbers.append(node.get("start", 1) if is_numbered else None)
            self.write_children(node)
            self._numbers.pop()
        elif isinstance(node, nodes.list_item):
            self.out.enter_item(self._numbers)
            self.write_children(node)
            self.out.leave()
        elif isinstance(node, _LABELLED):
            self._write_labelled(node)
        elif isinstance(node, nodes.definition):
            self._write_inside(node, ": ", "  ")
        elif isinstance(node, nodes.block_quote):
            self._write_inside(node, "> ", "> ")
        elif isinstance(node, nodes.tgroup):
            self._write_table(node)
        elif isinstance(node, nodes.system_message):
            self._write_rejected(node)
        elif not isinstance(node, nodes.option_group):
            self.write_children(node)

    def _write_inside(self, node: nodes.Element, mark: str, indent: str) -> None:
        self.out.enter(mark, indent)
        self.write_children(node)
        self.out.leave()

    def _write_labelled(self, node: nodes.Element) -> None:
        """Writes a field, an option or a note as a term and its definition."""
        if isinstance(node, nodes.footnote | nodes.citation):
            self._paragraph(f"[{' '.join(node['names']) or '#'}]")
        else:
            self._paragraph(node.children[0].astext())
        self._write_inside(node, ": ", "  ")

    def _write_rejected(self, message: nodes.system_message) -> None:
        """Keeps the source of markup that docutils could not parse, such as a crooked table."""
        if message["level"] >= _ERROR_LEVEL:
            for source in message.findall(nodes.literal_block):
                self.out.code(source.astext().rstrip(), "rst")

    def _write_table(self, table: nodes.tgroup) -> None:
        """Writes a table, whose first row is its header. A spanning cell leaves the others empty."""
        rows = [row for part in table.children for row in part.children]
        if len(rows) * table["cols"] > limits.MAX_TABLE_CELLS:
            raise limits.too_large(limits.MAX_TABLE_CELLS, "cells in a table")
        covered: set[tuple[int, int]] = set()
        grid = [[""] * table["cols"] for _ in rows]
        for row_index, row in enumerate(rows):
            column = 0
            for cell in row.findall(nodes.entry):
                if cell.parent is not row:
                    continue
                while (row_index, column) in covered:
                    column += 1
                for down in range(cell.get("morerows", 0) + 1):
                    for across in range(cell.get("morecols", 0) + 1):
                        covered.add((row_index + down, column + across))
                grid[row_index][column] = unwrap(self._inline(cell))
        if grid:
            self.out.table(grid[0], grid[1:])

    def _paragraph(self, text: str) -> None:
        text = unwrap(text)
        if text:
            self.out.paragraph(text)

    def _inline(self, node: nodes.Node, depth: int = 0) -> str:
        """Returns a node's text. `depth` counts the substitutions that it stands in."""
        if not isinstance(node, nodes.Element):
            return node.astext()
        if isinstance(node, nodes.system_message | nodes.comment):
            return ""
        if isinstance(node, nodes.literal):
            return code_span(node.astext())
        if isinstance(node, nodes.footnote_reference | nodes.citation_reference):
            return f"[{node.get('refname', '#')}]"
        if isinstance(node, nodes.substitution_reference):
            return self._substitute(node, depth)
        if isinstance(node, nodes.raw):
            return _raw_text(node)
        text = "".join(self._inline(child, depth) for child in node.children)
        is_link = isinstance(node, nodes.reference) and node.get("refuri", text) != text
        if is_link and self._keep_links:
            return f"[{text}]({node['refuri']})"
        if isinstance(node, nodes.list_item):
            return f" • {text} "
        return text if isinstance(node, nodes.Inline) else f" {text} "

    def _substitute(self, reference: nodes.substitution_reference, depth: int) -> str:
        definition = self._substitutions.get(reference["refname"])
        if definition is None or depth >= _MAX_SUBSTITUTION_DEPTH:
            return f"|{reference.astext()}|"
        self._substituted_chars += len(definition.rawsource)
        if self._substituted_chars > limits.MAX_RST_BYTES:
            raise limits.too_large(limits.MAX_RST_BYTES, "characters of substitutions")
        return "".join(self._inline(child, depth + 1) for child in definition.children)


def _raw_text(node: nodes.raw) -> str:
    """Returns the words of raw HTML. Other raw content is for printers."""
    if "html" not in node["format"].split():
        return ""
    tree = html.parse(node.astext().encode(errors="replace"))
    tree.strip_tags(["script", "style"])
    return tree.body.text(separator=" ") if tree.body else ""
