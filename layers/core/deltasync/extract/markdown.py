"""Markdown by CommonMark's rules, with tables and front matter, written out again in one spelling.

Only block structure is parsed. Inline source stays as its author wrote it, link targets included.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from deltasync.extract.blocks import Reading, Writer, collapse, unwrap
from deltasync.extract.limits import MAX_MARKDOWN_DEPTH, too_deep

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
# Python-Markdown's admonitions and tabs indent their prose, which CommonMark alone would take for code.
_CONTAINER = re.compile(r"(?:!!!|\?\?\?\+?|===[!+]?) [\w\"]")
_MAX_INLINE_CHARS = 10_000  # inline parsing is not linear on every input


def _parser() -> MarkdownIt:
    options = {"maxNesting": MAX_MARKDOWN_DEPTH + 2, "inline_definitions": True}
    return MarkdownIt("commonmark", options).enable("table")


_BLOCKS = _parser().disable(["inline", "text_join"])
_INLINES = _parser()
# Rule lists are built on first use, and without a lock.
_BLOCKS.parse("- a")
_INLINES.parseInline("*a*")


def read_markdown(text: str, want_links: bool) -> Reading:
    title = ""
    if front := _FRONT_MATTER.match(text):
        stated = _TITLE.search(front[1])
        title, text = stated[1].strip().strip("\"'>|") if stated else "", text[front.end() :]
    reader = _Reader(want_links)
    reader.read(text, 0)
    return Reading(reader.out.items, title, reader.targets)


class _Reader:
    def __init__(self, want_links: bool) -> None:
        self.out = Writer()
        self.targets: list[str] = []
        self._want_links = want_links
        self._numbers: list[int | None] = []  # of the next item in each open list
        self._slugs: Counter[str] = Counter()
        self._env: dict[str, Any] = {}

    def read(self, text: str, depth: int) -> None:
        tokens = iter(_BLOCKS.parse(text, self._env))
        in_container = False
        for token in tokens:
            if token.level + depth >= MAX_MARKDOWN_DEPTH:
                raise too_deep(MAX_MARKDOWN_DEPTH)
            if token.type == "code_block" and in_container:
                self.read(token.content, depth + token.level + 1)
            elif token.type == "inline":
                self._paragraph(token.content)
            elif token.type == "heading_open":
                self._heading(
                    int(token.tag[1]), next(tokens).content, nested=token.level + depth > 0
                )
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
            self.out.code(token.content.removesuffix("\n"), collapse(token.info).replace("`", ""))
        elif token.type == "definition":
            title = f' "{collapse(token.meta["title"])}"' if token.meta["title"] else ""
            self.out.paragraph(f"[{collapse(token.meta['label'])}]: {token.meta['url']}{title}")
        elif token.type == "html_block":
            source = _without_comments(token.content).strip()
            if heading := _HTML_HEADING.fullmatch(source):
                self._heading(int(heading[1]), heading[2], nested=token.level > 0)
            elif _PREFORMATTED.search(source):
                self.out.paragraph(source)
            else:
                self._paragraph(source)

    def _paragraph(self, source: str) -> None:
        lines = map(unwrap, _HARD_BREAK.split(_without_comments(source)))
        if text := "\n".join(filter(None, lines)):
            self.out.paragraph(text)
            self._find_links(text)

    def _heading(self, level: int, source: str, nested: bool) -> None:
        source = unwrap(_without_comments(source))
        self._find_links(source)
        if nested:
            self.out.label(source)
            return
        explicit = _EXPLICIT_ID.search(source)
        text, words = self._plain(source[: explicit.start()] if explicit else source)
        slug = _NOT_IN_SLUG.sub("", words.strip().lower()).replace(" ", "-")
        seen = self._slugs[slug]
        self._slugs[slug] += 1
        self.out.heading(
            level, text, explicit[1] if explicit else f"{slug}-{seen}" if seen else slug
        )

    def _plain(self, source: str) -> tuple[str, str]:
        """A heading without its emphasis and tags: once with link targets, and once without."""
        if not _INLINE_MARKUP.search(source) or len(source) > _MAX_INLINE_CHARS:
            return source, source
        text, words, target = "", "", ""
        for token in self._inline(source):
            if token.type in ("text", "code_inline", "image"):
                text, words = text + token.content, words + token.content
            elif token.type == "link_open" and not str(token.attrs["href"]).startswith("#"):
                text, target = text + "[", str(token.attrs["href"])
            elif token.type == "link_close" and target:
                text, target = f"{text}]({target})", ""
        return text, words

    def _table(self, tokens: Iterator[Token]) -> None:
        rows: list[list[str]] = []
        while (token := next(tokens)).type != "table_close":
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "inline":
                rows[-1].append(collapse(_without_comments(token.content)))
                self._find_links(token.content)
        self.out.table(rows[0], rows[1:])

    def _find_links(self, source: str) -> None:
        if not self._want_links or ("]" not in source and "<" not in source):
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
