"""Parses reStructuredText without running its directives.

Most directives and roles belong to Sphinx and its extensions, and some of docutils' own read
files or change the parser for later documents. So all but a few only keep their text.
"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers import rst
from docutils.parsers.rst import directives, roles, states
from docutils.parsers.rst.directives import misc, tables

from deltasync.extract import limits
from deltasync.extract.turns import take_turn

_CODE = ("code", "code-block", "sourcecode", "math", "doctest", "testcode", "testoutput", "ipython")
_LISTINGS = ("parsed-literal", "productionlist", "graphviz", "mermaid", "autosummary")
_NOT_SHOWN = re.compile(
    r"include|literalinclude|contents|sectnum|index|meta|role|default-role|default-domain|highlight"
    r"|(?:py:)?currentmodule|tabularcolumns|testsetup|testcleanup|(?:rst-|css)class|target-notes"
)
_WRAPPERS = ("only", "container", "compound", "table", "glossary", "hlist", "tabs", "tab-set")
_TITLED = ("admonition", "topic", "sidebar", "rubric", "tab", "tab-item", "dropdown")
_OPTION = re.compile(r":([\w -]+):(?:\s+(.*)|$)")
_SHOWN_OPTIONS = ("caption", "alt", "synopsis", "platform", "type", "value", "default")
_TITLE_AND_TARGET = re.compile(r"(.*\S)\s+<([^<>]+)>", re.DOTALL)
_PROSE_ROLES = re.compile(
    r"ref|doc|term|abbr|dfn|emphasis|strong|sub|sup|guilabel|menuselection|download|title-reference|"
)
_NUMBERED_ROLES = ("pep", "rfc")
_MAX_INLINE_CHARS = 10_000  # inline parsing is not linear on every input
_NEVER = 5  # a level above that of every message


def parse(text: str) -> nodes.document:
    """Returns the document's tree. Markup that docutils rejects stays in it as a message."""
    # docutils looks directives and roles up through functions of its modules. Like Sphinx, we
    # replace those while parsing, which is safe only because no other thread has the turn.
    with take_turn(), _own_lookups():
        settings = frontend.get_default_settings(rst.Parser)
        settings.report_level = _NEVER
        settings.halt_level = _NEVER
        settings.file_insertion_enabled = False
        settings.raw_enabled = False
        settings.line_length_limit = limits.MAX_LINE_CHARS
        document = utils.new_document("document", settings)
        try:
            rst.Parser(inliner=_bounded_inliner()).parse(text, document)
        except RecursionError:
            raise limits.too_deep(limits.MAX_MARKDOWN_DEPTH) from None
    return document


@contextmanager
def _own_lookups() -> Iterator[None]:
    find_directive = directives.directive
    find_role = roles.role
    directives.directive = _find_directive  # type: ignore[assignment]
    roles.role = _find_role  # type: ignore[assignment]
    try:
        yield
    finally:
        directives.directive = find_directive
        roles.role = find_role


def _bounded_inliner() -> Any:
    """Returns an inline parser that passes over huge paragraphs, and stops when time is up."""
    inliner: Any = states.Inliner()  # not a subclass: it builds its patterns from its own class
    parse_inline = inliner.parse
    deadline = time.thread_time() + limits.MAX_PARSE_CPU_S

    def parse_in_time(text: str, *context: Any) -> Any:
        if time.thread_time() > deadline:
            raise limits.too_slow()
        if len(text) > _MAX_INLINE_CHARS:
            return [nodes.Text(text)], []
        return parse_inline(text, *context)

    inliner.parse = parse_in_time
    return inliner


def _find_directive(name: str, *_: Any) -> tuple[type[rst.Directive], list[Any]]:
    known: dict[str, type[rst.Directive]] = {
        "list-table": tables.ListTable,
        "csv-table": _CsvTable,
        "replace": misc.Replace,
        "unicode": misc.Unicode,
    }
    return known.get(name.lower(), _TextDirective), []


def _find_role(*_: Any) -> tuple[Any, list[Any]]:
    return _text_role, []


def _text_role(name: str, source: str, text: str, *_: Any) -> tuple[list[nodes.Node], list[Any]]:
    """Returns what a role shows: its title if it has one, or else its target."""
    name = name.lower().rpartition(":")[2]
    if name == "math":
        return [nodes.Text(f"${utils.unescape(text, restore_backslashes=True)}$")], []
    text = utils.unescape(text)
    titled = _TITLE_AND_TARGET.fullmatch(text) if name != "code" else None
    if titled:
        return [nodes.Text(titled[1])], []
    if name in _NUMBERED_ROLES:
        return [nodes.Text(f"{name.upper()} {text}")], []
    if _PROSE_ROLES.fullmatch(name):
        return [nodes.Text(text)], []
    shown = text.rpartition(".")[2] if text.startswith("~") else text.removeprefix("!")
    return [nodes.literal(source, shown.removeprefix("~"))], []


class _CsvTable(tables.CSVTable):
    """A table of CSV. One whose rows are in another file keeps its title and its header."""

    def run(self) -> Any:
        if "file" not in self.options and "url" not in self.options:
            return super().run()
        title, _ = self.make_title()  # type: ignore[no-untyped-call]
        header = nodes.paragraph("", self.options.get("header", ""))
        return [title, header] if title else [header]


class _TextDirective(rst.Directive):
    """Stands in for any directive, and keeps its text."""

    has_content = True  # and nothing else, so docutils hands over arguments and options as text

    def run(self) -> list[nodes.Node]:
        name = self.name.lower()
        argument, options, body = self._split()
        if _NOT_SHOWN.fullmatch(name):
            return []
        if name in ("image", "figure") and isinstance(self.state, states.SubstitutionDef):
            return [nodes.Text(options.get("alt", ""))]
        if name == "raw":
            return [nodes.raw("", "\n".join(body), format=argument)]
        shown = [self._paragraph(key, options[key]) for key in _SHOWN_OPTIONS if options.get(key)]
        if name in _CODE or name in _LISTINGS or name == "toctree":
            return [*shown, self._listing(name, argument, body)]
        content = nodes.container()
        self.state.nested_parse(body, self.content_offset, content, match_titles=True)
        return [*self._title(name, argument), *shown, *content.children]

    def _split(self) -> tuple[str, dict[str, str], Any]:
        """Returns the text that starts on the directive's own line, its options and its body."""
        lines = list(self.content)
        has_argument = bool(self.block_text.partition("\n")[0].partition("::")[2].strip())
        index = 0
        while has_argument and index < len(lines) and lines[index].strip():
            if index and _OPTION.match(lines[index]):
                break
            index += 1
        argument = "\n".join(lines[:index]).strip()
        options: dict[str, str] = {}
        follows_marker = has_argument or self.content_offset == self.lineno
        while follows_marker and index < len(lines) and (option := _OPTION.match(lines[index])):
            options[option[1]] = option[2] or ""
            index += 1
            while index < len(lines) and lines[index].startswith(" "):
                options[option[1]] += " " + lines[index].strip()
                index += 1
        return argument, options, self.content[index:]

    def _title(self, name: str, argument: str) -> list[nodes.Node]:
        if name in ("image", "figure") or (name in _WRAPPERS and name != "table"):
            return []
        if name in _TITLED or name == "table":
            return [nodes.rubric("", "", *self.state.inline_text(argument, self.lineno)[0])]
        label = nodes.rubric("", name.rpartition(":")[2])
        is_signature = "(" in argument.partition(" ")[0]
        if is_signature:
            return [label, nodes.paragraph("", "", nodes.literal("", argument))]
        return [label, self._paragraph("caption", argument)]

    def _paragraph(self, key: str, text: str) -> nodes.paragraph:
        shown = text if key in ("caption", "alt", "synopsis") else f"{key}: {text}"
        return nodes.paragraph("", "", *self.state.inline_text(shown, self.lineno)[0])

    def _listing(self, name: str, argument: str, body: Any) -> nodes.literal_block:
        names_language = name in ("code", "code-block", "sourcecode")
        if names_language:
            language, _, first_lines = argument.partition("\n")
        else:
            language = name
            first_lines = argument
        text = "\n".join([first_lines, *body]).strip("\n")
        return nodes.literal_block("", text, language=language)
