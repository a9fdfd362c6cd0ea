"""Records from JSON and JSON Lines: an array of them, an object keyed by id, or one after another."""

from collections.abc import Collection, Iterator
from typing import Any

from deltasync.model.records import Records
from deltasync.records.basics import (
    ERROR_FIELDS,
    LocatedRecord,
    ancestors,
    not_records,
    pick,
    shown,
)
from deltasync.records.json_scan import Scanner
from deltasync.records.text import Text

_HINTS = 20
_MESSAGES = (*ERROR_FIELDS, "errorMessage", "error_message")
_OUTCOMES = ("success", "ok", "status")
_FAILED = ("false", "error", "fail", "failed", "failure")


class JsonReader:
    """Puts what it finds on the way to the `wanted` paths in `envelope`."""

    def __init__(
        self, text: Text, options: Records, wanted: Collection[str], envelope: dict[str, Any]
    ) -> None:
        self._scan, self._options, self._envelope = Scanner(text.open()), options, envelope
        self._head, self._path = text.head, options.path or ""
        self._above = {"", *ancestors(self._path)}
        self._wanted = {*wanted, *ancestors(*wanted), *_MESSAGES, *_OUTCOMES}
        self._passed: list[str] = []
        self._found, self._count = False, 0

    def __iter__(self) -> Iterator[LocatedRecord]:
        in_lines = self._options.format == "jsonl"
        while self._scan.peek():
            if not self._path and self._scan.peek() == "{" and (in_lines or self._found):
                yield self._record()
            else:
                yield from self._walk("")
        if not self._count and (error := self._error()):
            raise not_records(f"the server sent an error in place of records: {shown(error)}")
        if self._path and not self._found:
            has = shown(self._passed) if self._passed else f"only {shown(self._head)}"
            raise not_records(f"there is nothing at the `path` {self._path!r}: the JSON has {has}")

    def _error(self) -> Any:
        """What the envelope says of a failure, if anything."""
        failed = {
            name: said
            for name in _OUTCOMES
            if str(said := self._envelope.get(name)).lower() in _FAILED
        }
        return next(filter(None, map(self._envelope.get, _MESSAGES)), failed)

    def _walk(self, here: str) -> Iterator[LocatedRecord]:
        if here == self._path:
            self._found = True
            yield from self._collection()
        elif here in self._above and self._scan.peek() in ("{", "["):
            indexed = self._path.removeprefix(here).lstrip(".").partition(".")[0].isdecimal()
            for name in self._scan.children():
                if isinstance(name, str) or indexed:
                    yield from self._walk(f"{here}.{name}" if here else str(name))
                elif self._scan.peek() == "{":
                    yield from self._walk(here)
                else:
                    self._scan.skip()
        else:
            self._pass(here)

    def _pass(self, here: str) -> None:
        if len(self._passed) < _HINTS:
            self._passed.append(here)
        if here in self._wanted:
            self._envelope[here] = self._scan.value()
        else:
            self._scan.skip()

    def _collection(self) -> Iterator[LocatedRecord]:
        start = self._scan.peek()
        if start == "[":
            yield from (self._record() for _ in self._scan.children())
        elif start == "{" and self._is_record(self._scan.ahead()):
            yield self._record()
        elif start == "{":
            yield from (self._record(str(name)) for name in self._scan.children())
        elif (value := self._scan.value()) is not None or not self._path:
            raise not_records(f"in place of records, line {self._scan.line()} has {shown(value)}")

    def _is_record(self, value: Any) -> bool:
        return any(isinstance(pick(value, name), str | int | float) for name in self._options.key)

    def _record(self, name: str | None = None) -> LocatedRecord:
        """`name` is the record's in an object keyed by id."""
        self._count += 1
        if self._scan.peek() == "[" and name is not None:
            path = f"{self._path}.{name}".lstrip(".")
            raise not_records(
                f"{shown(name)} is an array, not a record: if it has the records, set `path` to {shown(path)}"
            )
        place, record = f"record {self._count} (line {self._scan.line()})", self._scan.value()
        if not isinstance(record, dict) or (name in ERROR_FIELDS and not self._is_record(record)):
            found = shown(record if name is None else {name: record})
            raise not_records(
                f"{place} is {found}, not a record with {', '.join(self._options.key)}: check `path`"
            )
        if name is not None and len(key := self._options.key) == 1 and pick(record, key[0]) is None:
            record[key[0]] = name
        return place, record
