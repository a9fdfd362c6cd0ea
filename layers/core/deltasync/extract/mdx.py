"""Reads MDX as Markdown, without its imports, exports, comments and component tags.

Nothing is evaluated. What a component wraps is kept, and so are its properties, unless they
only say how it looks.
"""

import re
import textwrap

from deltasync.extract.blocks import ParsedBlocks, collapse
from deltasync.extract.limits import check_lines
from deltasync.extract.markdown import MarkdownReader, block_parser, split_front_matter, write_stub
from deltasync.extract.raw_document import RawDocument

# In MDX indentation is only layout, and Markdown goes on inside tags.
_BLOCKS = block_parser().disable(["code", "html_block"])
_BLOCKS.parse("- a")  # builds the rule lists before threads race

_FENCE = (
    r"^[ \t>]*+(?:(?:[-*+]|\d++[.)]) ++)?(?P<ticks>`{3,}+(?![^\n]*`)|~{3,}+)"
    r".*?(?:^[ \t>]*+(?P=ticks)[`~]*+[ \t]*+$|\Z)"
)
_CODE_SPAN = r"(?P<span>`{1,2}+)(?:[^`\n]|\n(?![ \t]*+\n)|(?!(?P=span))`){1,1000}+(?P=span)"
_TOKEN = re.compile(
    rf"(?P<kept>{_FENCE}|{_CODE_SPAN}|\\.)"
    r"|(?P<comment>\{\s*+/\*(?:(?!\*/|\{\s*+/\*).)*+\*/\s*+\})"
    r"|(?P<space>\{['\"] ['\"]\})"
    r"|(?P<module>^(?:import\s++(?:[{*'\"]|[\w$]++(?:,|\s++from\b))"
    r"|export\s++(?:[{*]|(?:const|let|var|function|default|async|class)\b)))"
    r"|(?P<tag></?(?:(?P<name>[A-Z][\w.]++|div|span|section|details|summary)(?=[\s/>])|(?=>)))"
    r"|^[ \t]*+:{3,}+(?P<admonition>[^\n]*+)",
    re.MULTILINE | re.DOTALL,
)
_PROPERTY = re.compile(r"""\s*+([\w:.-]*+)(?:\s*+=\s*+)?(?:"([^"]*+)"|'([^']*+)'|(\{))?""")
_TAG_END = re.compile(r"\s*+/?>")
_SCRIPT_TOKEN = re.compile(
    r""""(?:[^"\\\n]|\\.)*+"|(?<!\w)'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`|[{}()\[\]]|\n(?=[ \t]*+\n)""",
    re.DOTALL,
)
_LINE_REST_IS_BLANK = re.compile(r"[ \t]*+(?:\n|\Z)")
_HEADING_ID = re.compile(r"\{\s*/\*\s*#?([\w-]+)\s*\*/\s*\}")
_TITLES = ("title", "label", "summary", "caption")
_LOOKS = re.compile(
    r"class(?:Name)?|style|id|key|ref|slot|icon\w*|color|cols|columns|size|width|height|variant"
    r"|horizontal|open|defaultOpen|groupId|queryString|syncKey|src|img|on[A-Z]\w*|client:\w*|"
)
_MAX_SCRIPT_CHARS = 100_000
_MAX_UNCLOSED = 100  # each costs a search, so a file full of them is refused


def read_mdx(raw: RawDocument) -> ParsedBlocks:
    """Reads an MDX file into headings and blocks."""
    text = raw.text()
    check_lines(text)
    title, body = split_front_matter(text)
    stripper = _Stripper(body)
    reader = MarkdownReader(raw.want_links, _BLOCKS)
    reader.read(stripper.to_markdown(), depth=0)
    if not reader.out.items:
        write_stub(reader.out, title, text)
    links = stripper.targets if raw.want_links else []
    return ParsedBlocks(reader.out.items, title, reader.targets + links)


class _Stripper:
    """Passes over MDX once, and replaces what is not Markdown. Broken syntax stays as text."""

    def __init__(self, source: str) -> None:
        self.targets: list[str] = []
        self._source = source
        self._unclosed = 0

    def to_markdown(self) -> str:
        parts = []
        position = 0
        while token := _TOKEN.search(self._source, position):
            replacement, end = self._replace(token)
            parts += [self._source[position : token.start()], replacement]
            position = end
        return "".join(parts) + self._source[position:]

    def _replace(self, token: re.Match[str]) -> tuple[str, int]:
        """Returns the Markdown for the construct that starts with the token, and its end."""
        if token["tag"]:
            return self._tag(token)
        if token["module"]:
            starts_block = not self._line_before(token.start() - 1).strip()
            end = self._script_end(token.start(), stop="\n") if starts_block else None
            return ("", end) if end else (token[0], token.end())
        if token["comment"]:
            heading_id = _HEADING_ID.fullmatch(token[0])
            if heading_id and self._line_before(token.start()).startswith("#"):
                return f"{{#{heading_id[1]}}}", token.end()
            return "", token.end()
        if token["admonition"] is not None:
            title = collapse(token["admonition"].replace("[", " ").replace("]", " "))
            return (f"\n**{title}**\n" if title else ""), token.end()
        return token["kept"] or " ", token.end()

    def _tag(self, token: re.Match[str]) -> tuple[str, int]:
        properties: dict[str, str] = {}
        position = token.end()
        while not (tag_end := _TAG_END.match(self._source, position)):
            found = _PROPERTY.match(self._source, position)
            if not found or found.end() == position:
                return token[0], token.end()
            value = found[2] or found[3] or ""
            position = found.end()
            if found[4]:
                end = self._script_end(found.start(4), stop="}")
                if end is None:
                    return token[0], token.end()
                value = self._source[position : end - 1].strip().strip("'\"`")
                position = end
            properties[found[1]] = collapse(value)
        if "href" in properties:
            self.targets.append(properties["href"])
        return self._place(_describe(properties), token.start(), tag_end.end()), tag_end.end()

    def _place(self, label: str, start: int, end: int) -> str:
        """Makes the label of a tag that has its own line a paragraph, at the tag's indentation."""
        before = self._line_before(start)
        if not before.strip() and _LINE_REST_IS_BLANK.match(self._source, end):
            return f"\n{textwrap.indent(label, before)}\n"
        return f"{label} " if label else ""

    def _line_before(self, position: int) -> str:
        """Returns the line that ends at the position, or its last 1,000 characters."""
        return self._source[max(position - 1000, 0) : max(position, 0)].rpartition("\n")[2]

    def _script_end(self, start: int, stop: str) -> int | None:
        """Returns where JavaScript ends: at the first `}` or blank line outside all brackets."""
        limit = start + _MAX_SCRIPT_CHARS
        depth = 0
        for token in _SCRIPT_TOKEN.finditer(self._source, start, limit):
            if token[0] in "{([":
                depth += 1
            elif token[0] in "})]":
                depth -= 1
            if depth <= 0 and token[0] == stop:
                return token.end()
        if depth == 0 and limit >= len(self._source):
            return len(self._source)
        self._unclosed += 1
        if self._unclosed > _MAX_UNCLOSED:
            raise ValueError("too many of its expressions are never closed")
        return None


def _describe(properties: dict[str, str]) -> str:
    """Returns a component's title in bold, and its other properties in the order of their names."""
    titles = [f"**{properties[name]}**" for name in _TITLES if properties.get(name)]
    details = []
    for name, value in sorted(properties.items()):
        is_tab_key = name in ("value", "default") and "label" in properties
        if not (name in _TITLES or is_tab_key or _LOOKS.fullmatch(name)):
            details.append(f"{name}: {value}" if value else name)
    return " ".join(titles + ([f"({', '.join(details)})"] if details else []))
