"""Records from XML, by local names. An attribute is `@name`, and text beside attributes or children is `#text`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NoReturn
from xml.parsers import expat

from deltasync.errors import SourceError
from deltasync.model.records import Records
from deltasync.records import basics
from deltasync.records.basics import LocatedRecord, Record, ancestors, malformed, not_records, shown
from deltasync.records.column_memory import ColumnMemory
from deltasync.records.text import Text

_STEP_CHARS = 1 << 18
_CUT_OFF = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


@dataclass(slots=True)
class _Element:
    name: str
    path: str  # from the record, if it is in one; else from the root
    fields: Record
    text: list[str] = field(default_factory=list)


class XmlReader:
    """Puts the text of the `wanted` elements and attributes in `envelope`."""

    def __init__(
        self,
        text: Text,
        options: Records,
        wanted: Collection[str],
        envelope: dict[str, Any],
        layout: ColumnMemory,
    ) -> None:
        self._text, self._options, self._wanted, self._envelope, self._layout = (
            text,
            options,
            wanted,
            envelope,
            layout,
        )
        self._above = ancestors(options.path or "")
        self._open: list[_Element] = []
        self._ready: list[LocatedRecord] = []
        self._record_depth: int | None = None
        self._place, self._count, self._reached = "", 0, False
        self._elsewhere: str | None = None  # an element off the path that has the key
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._characters
        parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_entity

    def __iter__(self) -> Iterator[LocatedRecord]:
        stream, pending_chars = self._text.open(), 0
        text = stream.read(_STEP_CHARS).lstrip()
        while text:
            before = self._parser.CurrentByteIndex
            self._parse(text.rstrip("\x1a"), final=False)
            between = self._record_depth is None and self._parser.CurrentByteIndex > before
            pending_chars = 0 if self._ready or between else pending_chars + len(text)
            if pending_chars > basics.MAX_RECORD_CHARS:
                raise basics.too_long(f"the element at line {self._parser.CurrentLineNumber}")
            yield from self._ready
            self._ready, text = [], stream.read(_STEP_CHARS)
        self._parse("", final=True)
        yield from self._ready
        if not self._count and (self._elsewhere or not self._reached):
            mend = (
                f"try {shown(self._elsewhere)}"
                if self._elsewhere
                else f"the XML is {shown(self._text.head)}"
            )
            raise not_records(f"there are no records at the `path` {self._options.path!r}: {mend}")

    def _parse(self, text: str, final: bool) -> None:
        try:
            self._parser.Parse(text, final)
        except expat.ExpatError as error:
            if final and error.code in _CUT_OFF:
                raise basics.truncated(f"the XML breaks off at line {error.lineno}") from None
            raise malformed(f"the XML is not well formed: {error}") from None

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) >= basics.MAX_DEPTH:
            raise malformed(
                f"the XML is nested over {basics.MAX_DEPTH} deep at line {self._parser.CurrentLineNumber}"
            )
        name, above = tag.rpartition(":")[2], self._open[-1].path if self._open else ""
        element = _Element(
            name, f"{above}.{name}" if above else name, _fields(attributes) if attributes else {}
        )
        if self._record_depth is None:
            self._start_outside(element, above)
        self._open.append(element)

    def _start_outside(self, element: _Element, above: str) -> None:
        path, key = self._options.path, self._options.key[0]
        self._reached |= not path or element.path in self._above[-1:]
        if element.path == path if path else len(self._open) == 1:
            self._count += 1
            self._place = f"record {self._count} (line {self._parser.CurrentLineNumber})"
            self._record_depth, element.path = len(self._open), ""
            return
        self._envelope |= {
            at: v
            for name, v in element.fields.items()
            if (at := f"{element.path}.{name}") in self._wanted
        }
        holder = element.path if key in element.fields else above if element.name == key else None
        if path and holder and holder not in self._above:
            self._elsewhere = self._elsewhere or holder
        self._reached &= element.name.lower() not in basics.ERROR_FIELDS

    def _characters(self, text: str) -> None:
        if self._record_depth is not None or self._open[-1].path in self._wanted:
            self._open[-1].text.append(text)

    def _end(self, tag: str) -> None:
        element = self._open.pop()
        text = "".join(element.text).strip()
        if self._record_depth is None:
            if element.path in self._wanted:
                self._envelope[element.path] = text
            return
        if text:
            element.fields["#text"] = text
        if len(self._open) == self._record_depth:
            self._ready.append((self._place, element.fields))
            self._record_depth = None
        else:
            self._attach(element, element.fields if len(element.fields) > bool(text) else text)

    def _attach(self, element: _Element, value: Any) -> None:
        parent = self._open[-1]
        if element.name not in parent.fields:
            listed = _is_plural(parent.name, element.name) or (
                element.path in self._options.unordered and _is_item(value)
            )
            parent.fields[element.name] = [value] if listed else value
        elif isinstance(earlier := parent.fields[element.name], list):
            earlier.append(value)
        else:
            parent.fields[element.name] = [earlier, value]
            self._layout.note_list(element.path)


def _fields(attributes: dict[str, str]) -> Record:
    """Namespace declarations and schema hints are how a file is written, not what it says."""
    kept = (
        name for name in attributes if name != "xmlns" and not name.startswith(("xmlns:", "xsi:"))
    )
    return {f"@{name.rpartition(':')[2]}": attributes[name] for name in kept}


def _is_item(value: Any) -> bool:
    """Neither empty, nor a mere wrapper round an array, which is then the one that `unordered` means."""
    if isinstance(value, dict):
        return [type(child) for name, child in value.items() if not name.startswith("@")] != [list]
    return bool(value)


@lru_cache(4096)
def _is_plural(parent: str, child: str) -> bool:
    parent, child = (name.lower().replace("_", "").replace("-", "") for name in (parent, child))
    return parent in (
        f"{child}s",
        f"{child}es",
        f"{child[:-1]}ies",
        f"{child}list",
        f"{child}slist",
    )


def _refuse_entity(name: str, *_: object) -> NoReturn:
    raise SourceError(
        "xml_entities",
        f"the XML has the entity {shown(name)}, and none is expanded: publish it without",
    )
