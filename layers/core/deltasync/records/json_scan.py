"""Stepping through JSON of any size, with one value in memory at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn, TextIO

from deltasync.errors import SourceError
from deltasync.records.basics import MAX_RECORD_CHARS, malformed, shown, too_long, truncated

STEP_CHARS = 1 << 18
_MARGIN_CHARS = (
    16  # a token that is cut off by the buffer's end seems to end, or to be wrong, within this much
)
_SPACE = re.compile(
    r"[ \t\n\x1a\x1e\ufeff]*"
)  # with the marks that DOS, RFC 7464 and joined files leave


def _refuse(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


_decode = json.JSONDecoder(parse_constant=_refuse, strict=False).raw_decode


class Scanner:
    def __init__(self, stream: TextIO) -> None:
        self._stream, self._buffer, self._at, self._ended = stream, "", 0, False
        self._line, self._counted = 1, 0

    def line(self) -> int:
        self._line += self._buffer.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def peek(self) -> str:
        """The next character that is not space; empty at the end."""
        while True:
            self._at = _SPACE.match(self._buffer, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._buffer) or self._ended:
                return self._buffer[self._at : self._at + 1]
            self._fill()

    def value(self) -> Any:
        self.peek()
        while (found := self._decoded()) is None:
            if len(self._buffer) - self._at > MAX_RECORD_CHARS:
                raise too_long(f"the value at line {self.line()}")
            self._fill()
        value, self._at = found
        return value

    def ahead(self) -> Any:
        """The next value, which stays unread; None if it is too long to look at."""
        self.peek()
        while (found := self._decoded()) is None and len(self._buffer) - self._at <= 4 * STEP_CHARS:
            self._fill()
        return found and found[0]

    def children(self) -> Iterator[str | int]:
        """The names of the object, or indexes of the array, that comes next. The caller reads each one's value."""
        closer = "}" if self._take("{[") == "{" else "]"
        if self.peek() == closer:
            self._take(closer)
            return
        index = 0
        while True:
            yield self._name() if closer == "}" else index
            index += 1
            if self._take("," + closer) == closer:
                return

    def skip(self, levels: int = 2) -> None:
        """In pieces, since what stands beside the records can be as long as they are."""
        if levels and self.peek() in ("{", "["):
            for _ in self.children():
                self.skip(levels - 1)
        else:
            self.value()

    def _name(self) -> str:
        if self.peek() != '"':
            raise self._unexpected("a name in double quotes")
        name: str = self.value()
        self._take(":")
        return name

    def _take(self, allowed: str) -> str:
        if not (char := self.peek()) or char not in allowed:
            raise self._unexpected(" or ".join(map(repr, allowed)))
        self._at += 1
        return char

    def _decoded(self) -> tuple[Any, int] | None:
        """None if more text is needed."""
        safe = len(self._buffer) - _MARGIN_CHARS
        try:
            found = _decode(self._buffer, self._at)
        except json.JSONDecodeError as error:
            open_string = error.msg.startswith("Unterminated")
            if not self._ended and (open_string or error.pos >= safe):
                return None
            self._at = len(self._buffer) if open_string else error.pos
            raise self._unexpected("valid JSON") from None
        except RecursionError:
            raise malformed(f"the value at line {self.line()} is nested too deeply") from None
        except ValueError as error:
            raise malformed(
                f"the value at line {self.line()} cannot be read: {shown(str(error))}"
            ) from None
        return found if self._ended or found[1] < safe else None

    def _fill(self) -> None:
        """At least doubles what is unread, so that a long value is decoded only a few times."""
        self.line()
        more = self._stream.read(max(STEP_CHARS, len(self._buffer) - self._at))
        self._buffer, self._at, self._counted, self._ended = (
            self._buffer[self._at :] + more,
            0,
            0,
            not more,
        )

    def _unexpected(self, expected: str) -> SourceError:
        rest = self._buffer[self._at : self._at + 40]
        if self._ended and re.fullmatch(r"[\w.+\\-]{0,12}\s*", rest):
            return truncated(f"the JSON breaks off at line {self.line()}")
        return malformed(f"line {self.line()} has {shown(rest)} where {expected} should be")
