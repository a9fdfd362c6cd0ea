"""The entries of a sitemap or a feed, from XML that may be sloppy."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.parsers import expat

from deltasync.errors import SourceError

ENTRIES = ("url", "sitemap", "item", "entry")
ROOT = re.compile(r"<(?:[\w.-]{1,40}:)?(urlset|sitemapindex|rss|feed|rdf)[\s/>]", re.IGNORECASE)
MAX_DEPTH = 100
MAX_ENTRY_CHARS = 20_000
MAX_BROKEN_CHARS = 8 << 20
_BARE_AMPERSAND = re.compile(
    r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)", re.S
)
_ENTITY_DECLARATION = re.compile(r"<!ENTITY\s", re.IGNORECASE)


class Field(NamedTuple):
    name: str
    attributes: dict[str, str]
    text: list[str]


@dataclass
class Entry:
    name: str
    fields: list[Field] = field(default_factory=list)

    def text(self, name: str) -> str | None:
        return next(
            (text for f in self.fields if f.name == name and (text := "".join(f.text).strip())),
            None,
        )


def read_entries(text: str, root: re.Match[str]) -> tuple[list[Entry], bool]:
    """The entries under the root element that `ROOT` found, and whether the document reaches its end."""
    if _ENTITY_DECLARATION.search(text, 0, root.start()):
        raise SourceError(
            "xml_entities",
            "the XML declares entities, which are never expanded: publish it without",
        )
    # Starting at the root drops what servers put before it: blank lines, warnings, a wrong encoding.
    markup = _BARE_AMPERSAND.sub(lambda match: match[1] or "&amp;", text[root.start() :])
    try:
        return _Strict().read(markup), True
    except expat.ExpatError:
        return _lenient(markup), bool(
            re.search(rf"</(?:[\w.-]{{1,40}}:)?{root[1]}\s*>", markup, re.IGNORECASE)
        )


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()


class _Strict:
    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._open: list[Entry | Field | None] = [None]

    def read(self, markup: str) -> list[Entry]:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._text
        parser.EndElementHandler = lambda name: self._open.pop()
        parser.Parse(markup, True)
        return self._entries

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self._open) > MAX_DEPTH:
            raise expat.ExpatError("tags are left open")
        parent = self._open[-1]
        if isinstance(parent, Entry):
            parent.fields.append(node := Field(_local(name), attributes, []))
            self._open.append(node)
        elif _local(name) in ENTRIES and not any(self._open):
            self._entries.append(Entry(_local(name)))
            self._open.append(self._entries[-1])
        else:
            self._open.append(None)

    def _text(self, text: str) -> None:
        if isinstance(self._open[-1], Field):
            self._open[-1].text.append(text)


def _lenient(markup: str) -> list[Entry]:
    from bs4 import BeautifulSoup, ParserRejectedMarkup, Tag

    if len(markup) > MAX_BROKEN_CHARS:
        raise SourceError(
            "bad_listing", "the XML is not well formed, and too large to repair: have it mended"
        )
    entries = []
    # Each entry is parsed alone, so that one tag left open cannot nest all the rest, and the time stays linear.
    for piece in re.split(rf"(?i)(?=<(?:[\w.-]{{1,40}}:)?(?:{'|'.join(ENTRIES)})[\s>])", markup)[
        1:
    ]:
        try:
            tag = BeautifulSoup(
                piece[:MAX_ENTRY_CHARS], "html.parser", empty_element_tags=set()
            ).find()
        except ParserRejectedMarkup:
            raise SourceError(
                "bad_listing", f"the XML is broken beyond repair near {piece[:80]!r}"
            ) from None
        if isinstance(tag, Tag):
            fields = [
                Field(
                    _local(child.name),
                    {name: " ".join(child.get_attribute_list(name)) for name in child.attrs},
                    [str(text) for text in child.children if isinstance(text, str)],
                )
                for child in tag.find_all()
            ]
            entries.append(Entry(_local(tag.name), fields))
    return entries
