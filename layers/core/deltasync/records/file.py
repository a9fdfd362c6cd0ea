"""One response's records, whatever its format and packing."""

import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from deltasync.errors import SourceError
from deltasync.model.records import Join, Records
from deltasync.records.basics import LocatedRecord, Record, malformed, not_records, pick, shown
from deltasync.records.column_memory import ColumnMemory
from deltasync.records.delimited import read_delimited
from deltasync.records.json_records import JsonReader
from deltasync.records.keys import key_of
from deltasync.records.text import Text
from deltasync.records.unpack import unpack
from deltasync.records.xml_records import XmlReader

_HTML = re.compile(
    r"<!doctype\s+html|<html[\s>]|\A\s*<(?:head|body|h1|p|br|script|meta|center)[\s/>]",
    re.IGNORECASE,
)
_PROLOG = re.compile(r"(?:\s|<\?[^>]*>|<!--.*?-->)*+", re.DOTALL)
_JSON = re.compile(r'[\s\x1e]*(?:\{|\[\s*(?:[\[\]{"\d-]|null|\Z))')


class RecordFile:
    """`wanted` are the dotted paths of values beside the records. `beside` has them once all records are read."""

    def __init__(
        self,
        body: bytes,
        content_type: str | None,
        options: Records,
        layout: ColumnMemory,
        wanted: Collection[str] = (),
    ) -> None:
        self._body, self._content_type, self._options, self._layout = (
            body,
            content_type,
            options,
            layout,
        )
        self._wanted = [*wanted, *filter(None, [options.total])]
        self._envelope: dict[str, Any] = {}

    def __iter__(self) -> Iterator[LocatedRecord]:
        if not self._options.join:
            return self._read(self._options)
        return self._joined({join.into: self._children(join) for join in self._options.join})

    def beside(self, path: str) -> Any:
        return pick(self._envelope, path)

    def total(self) -> int | None:
        """The number of records that the document declares for the whole source."""
        if not self._options.total or (total := self.beside(self._options.total)) is None:
            return None
        if not re.fullmatch(r"[0-9]{1,15}(\.0)?", str(total)):
            raise malformed(
                f"the `total` at {self._options.total!r} is {shown(total)}, not a count"
            )
        return int(float(total))

    def _read(self, options: Records) -> Iterator[LocatedRecord]:
        opener = unpack(self._body, options.member)
        try:
            records = self._reader(Text(opener, options.encoding, self._content_type), options)
            yield from (
                ((f"{options.member}, {at}", record) for at, record in records)
                if options.member
                else records
            )
        except SourceError as error:
            where = f"{options.member}: " if options.member else ""
            raise SourceError(error.reason, where + error.message, error.transient) from None

    def _reader(self, text: Text, options: Records) -> Iterable[LocatedRecord]:
        kind = _format(text.head, options)
        if kind == "csv":
            return read_delimited(text, options, self._layout)
        if kind != "xml":
            return JsonReader(text, options, self._wanted, self._envelope)
        if self._layout.learning:  # The first record's shape depends on what repeats in the last.
            deque(XmlReader(text, options, (), {}, self._layout), maxlen=0)
        return XmlReader(text, options, self._wanted, self._envelope, self._layout)

    def _children(self, join: Join) -> dict[str, list[Record]]:
        own = {"member": join.member, "watch": (), "status": (), "columns": (), "path": None}
        children: defaultdict[str, list[Record]] = defaultdict(list)
        for path, child, key in self._keyed(self._options.model_copy(update=own)):
            children[path].append(
                {name: value for name, value in child[1].items() if name not in key}
            )
        return children

    def _joined(self, children: dict[str, dict[str, list[Record]]]) -> Iterator[LocatedRecord]:
        unmatched = {into for into, rows in children.items() if rows}
        for path, (place, record), _ in self._keyed(self._options):
            unmatched = {into for into in unmatched if path not in children[into]}
            if taken := children.keys() & record.keys():
                raise malformed(
                    f"{place} has a field {min(taken)!r} already: give the `join` another `into`"
                )
            yield place, record | {into: rows.get(path, []) for into, rows in children.items()}
        if unmatched:  # A stray row is usual. All of them astray would read as every record losing its children.
            key = shown(next(iter(children[min(unmatched)])))
            raise malformed(
                f"no row for {min(unmatched)!r} has a record's key, such as {key}: check its leading zeros"
            )

    def _keyed(self, options: Records) -> Iterator[tuple[str, LocatedRecord, tuple[str, ...]]]:
        key: tuple[str, ...] = ()
        for place, record in self._read(options):
            key = key or self._layout.respell(options).key
            yield key_of(record, key, place), (place, record), key


def _format(head: str, options: Records) -> str:
    """Servers label data files at random, so only the content counts."""
    start = head[_PROLOG.match(head).end() :][:1000]  # type: ignore[union-attr]
    if _HTML.match(start):
        title = re.search(r"<(?:title|h1)[^<>]*>([^<]+)", head, re.IGNORECASE)
        mend = "it may be an error or sign-in page, so check the URL and `headers`"
        raise not_records(
            f"the server sent HTML in place of records, {shown(title[1] if title else start)}: {mend}"
        )
    if not head.strip() and options.format != "jsonl":
        raise not_records("the file is empty, without even a header or an empty list")
    if "\0" in start.partition("\n")[0]:
        raise not_records(f"this is not text, gzip or ZIP: it starts with {shown(head[:20])}")
    if options.format or options.columns or options.delimiter:
        return options.format or "csv"
    kind = "xml" if head.lstrip().startswith("<") else "json" if _JSON.match(head) else "csv"
    if kind == "csv" and options.path:
        raise not_records(f"`path` needs JSON or XML, and the text starts with {shown(head)}")
    return kind
