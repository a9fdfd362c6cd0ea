"""Reads CommonMark, with tables and front matter, and writes it out again in one spelling.

Only block structure is parsed. Inline source stays as its author wrote it, link targets
included.
"""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from deltasync.extract.blocks import MarkdownBuilder, ParsedBlocks, collapse, unwrap
from deltasync.extract.limits import MAX_MARKDOWN_DEPTH, check_lines, too_deep
from deltasync.extract.raw_document import RawDocument

_FRONT_MATTER = re.compile(
    r"\s*(?:---[ \t]*\n(?=(?:#.*\n|\n)*+[\w\"'$-][\w\"' .-]*:(?:\s|$))|\+\+\+[ \t]*\n)"
    r"((?:.*\n)*?)(?:---|\.\.\.|\+\+\+)[ \t]*(?:\n|\Z)"
)
_TITLE = re.compile(r"^title[ \t]*[:=][ \t]*(.+)", re.MULTILINE)
_CODE_OR_COMMENT = re.compile(r"(`[^`]*+`)|<!--(?:(?!<!--|-->).)*+-->", re.DOTALL)
_HARD_BREAK = re.compile(r"(?:(?<=\S) {2,}|\\)\n")
_EXPLICIT_ID = re.compile(r"\{:? ?#([^\s{}]+)[^{}]*\}$")
_HTML_HEADING = re.compile(r"<h([1-6])\b[^<>]*>([^\n]*)</h\1>", re.IGNORECASE)
_HREF = re.compile(r"""<a\s[^<>]*?href=["']([^"'<>]+)""", re.IGNORECASE)
_PREFORMATTED = re.compile(r"<(?:pre|textarea|script|style)\b", re.IGNORECASE)
_INLINE_MARKUP = re.compile(r"[`*_\[<&\\]")
_NOT_IN_SLUG = re.compile(r"[^\w -]")
# Python-Markdown's admonitions and tabs indent their prose, which CommonMark takes for code.
_CONTAINER = re.compile(r"(?:!!!|\?\?\?\+?|===[!+]?) [\w\"]")
_MAX_INLINE_CHARS = 10_000  # inline parsing is not linear on every input


def _parser() -> MarkdownIt:
    options = {"maxNesting": MAX_MARKDOWN_DEPTH + 2, "inline_definitions": True}
    return MarkdownIt("commonmark", options).enable("table")


def block_parser() -> MarkdownIt:
    """Returns a parser that leaves inline source as it is."""
    return _parser().disable(["inline", "text_join"])


_BLOCKS = block_parser()
_INLINES = _parser()
# markdown-it builds its rule lists on first use, without a lock. Build them before threads race.
_BLOCKS.parse("- a")
_INLINES.parseInline("*a*")


def read_markdown(raw: RawDocument) -> ParsedBlocks:
    """Reads a Markdown file into headings and blocks."""
    text = raw.text()
    check_lines(text)
    title, body = split_front_matter(text)
    reader = MarkdownReader(raw.want_links)
    reader.read(body, depth=0)
    if not reader.out.items:
        write_stub(reader.out, title, text.removesuffix(body))
    return ParsedBlocks(reader.out.items, title, reader.targets)


def write_stub(out: MarkdownBuilder, title: str, source: str) -> None:
    """Writes the title of a file that has no text of its own, or else its source.

    A site builds a page from front matter or includes alone, so such a file is no failure.
    """
    out.heading(1, title, None)
    if not title:
        out.code(source.strip().strip("-+\n"), "")


def split_front_matter(text: str) -> tuple[str, str]:
    """Returns the title that the front matter states, and the text after the front matter."""
    front_matter = _FRONT_MATTER.match(text)
    if not front_matter:
        return "", text
    stated = _TITLE.search(front_matter[1])
    title = stated[1].strip().strip("\"'>|") if stated else ""
    return title, text[front_matter.end() :]


class MarkdownReader:
    """Writes markdown-it's tokens to a builder, and collects the link targets."""

    def __init__(self, want_links: bool, parser: MarkdownIt = _BLOCKS) -> None:
        self._parser = parser
        self.out = MarkdownBuilder()
        self.targets: list[str] = []
        self._want_links = want_links
        self._numbers: list[int | None] = []  # of the next item in each open list
        self._slugs: Counter[str] = Counter()
        self._env: dict[str, Any] = {}

    def read(self, text: str, depth: int) -> None:
        """Reads Markdown source that stands inside `depth` containers."""
        tokens = iter(self._parser.parse(text, self._env))
        in_container = False
        for token in tokens:
            if token.level + depth >= MAX_MARKDOWN_DEPTH:
                raise too_deep(MAX_MARKDOWN_DEPTH)
            if token.type == "code_block" and in_container:
                self.read(token.content, depth + token.level + 1)
            elif token.type == "inline":
                self._paragraph(token.content)
            elif token.type == "heading_open":
                level = int(token.tag.removeprefix("h"))
                self._heading(level, next(tokens).content, nested=token.level + depth > 0)
            elif token.type == "table_open":
                self._table(tokens)
            elif token.nesting:
                self._container(token)
            else:
                self._leaf(token)
            if token.type != "paragraph_close":
                in_container = token.type == "inline" and bool(_CONTAINER.match(token.content))
                self.out.introduced |= in_container

    def _container(self, token: Token) -> None:
        if token.type == "bullet_list_open":
            self._numbers.append(None)
        elif token.type == "ordered_list_open":
            self._numbers.append(int(token.attrs.get("start", 1)))
        elif token.type.endswith("_list_close"):
            self._numbers.pop()
        elif token.type == "list_item_open":
            self.out.enter_item(self._numbers)
        elif token.type == "blockquote_open":
            self.out.enter("> ", "> ")
        elif token.type in ("list_item_close", "blockquote_close"):
            self.out.leave()

    def _leaf(self, token: Token) -> None:
        if token.type in ("fence", "code_block"):
            language = collapse(token.info).replace("`", "")
            self.out.code(token.content.removesuffix("\n"), language)
        elif token.type == "definition":
            label = collapse(token.meta["label"])
            title = f' "{collapse(token.meta["title"])}"' if token.meta["title"] else ""
            self.out.paragraph(f"[{label}]: {token.meta['url']}{title}")
        elif token.type == "html_block":
            self._html_block(token)

    def _html_block(self, token: Token) -> None:
        source = _without_comments(token.content).strip()
        heading = _HTML_HEADING.fullmatch(source)
        if heading:
            level, text = heading.groups()
            self._heading(int(level), text, nested=token.level > 0)
        elif _PREFORMATTED.search(source):
            self.out.paragraph(source)
        else:
            self._paragraph(source)

    def _paragraph(self, source: str) -> None:
        lines = map(unwrap, _HARD_BREAK.split(_without_comments(source)))
        text = "\n".join(filter(None, lines))
        if text:
            self.out.paragraph(text)
            self._find_links(text)

    def _heading(self, level: int, source: str, nested: bool) -> None:
        """Writes a heading. One that is nested in a list or a quotation opens no section."""
        source = unwrap(_without_comments(source))
        self._find_links(source)
        if nested:
            self.out.label(source)
            return
        explicit_id = _EXPLICIT_ID.search(source)
        if explicit_id:
            source = source[: explicit_id.start()]
        text, words = self._strip_markup(source)
        slug = self._next_slug(words)
        self.out.heading(level, text, explicit_id[1] if explicit_id else slug)

    def _next_slug(self, words: str) -> str:
        """Makes an anchor from a heading's words, and numbers it if it is a repeat."""
        composed = unicodedata.normalize("NFC", words)  # or its accents would be dropped
        slug = _NOT_IN_SLUG.sub("", composed.strip().lower()).replace(" ", "-")
        repeats = self._slugs[slug]
        self._slugs[slug] += 1
        return f"{slug}-{repeats}" if repeats else slug

    def _strip_markup(self, source: str) -> tuple[str, str]:
        """Returns a heading without emphasis and tags: with its link targets, and without."""
        if not _INLINE_MARKUP.search(source) or len(source) > _MAX_INLINE_CHARS:
            return source, source
        text = ""
        words = ""
        open_target = ""
        for token in self._inline(source):
            if token.type in ("text", "code_inline", "image"):
                text += token.content
                words += token.content
            elif token.type == "link_open" and not str(token.attrs["href"]).startswith("#"):
                text += "["
                open_target = str(token.attrs["href"])
            elif token.type == "link_close" and open_target:
                text += f"]({open_target})"
                open_target = ""
        return text, words

    def _table(self, tokens: Iterator[Token]) -> None:
        """Writes a table, taking tokens up to its end."""
        rows: list[list[str]] = []
        for token in tokens:
            if token.type == "table_close":
                break
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "inline":
                rows[-1].append(collapse(_without_comments(token.content)))
                self._find_links(token.content)
        header, *body = rows
        self.out.table(header, body)

    def _find_links(self, source: str) -> None:
        may_hold_link = "]" in source or "<" in source
        if not (self._want_links and may_hold_link):
            return
        for start in range(0, len(source), _MAX_INLINE_CHARS):
            for token in self._inline(source[start : start + _MAX_INLINE_CHARS]):
                if token.type == "link_open":
                    self.targets.append(str(token.attrs["href"]))
                elif token.type == "html_inline":
                    self.targets += map(html.unescape, _HREF.findall(token.content))

    def _inline(self, source: str) -> list[Token]:
        return _INLINES.parseInline(source, self._env)[0].children or []


def _without_comments(source: str) -> str:
    return _CODE_OR_COMMENT.sub(r"\1", source) if "<!--" in source else source
