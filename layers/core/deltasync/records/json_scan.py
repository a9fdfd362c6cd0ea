"""Stepping through JSON of any size, with one value in memory at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn, TextIO

from deltasync.errors import SourceError
from deltasync.identity.canonical import parse_decimal
from deltasync.records.errors import excerpt, malformed, too_long, truncated
from deltasync.records.record import MAX_RECORD_CHARS

STEP_CHARS = 1 << 18
_MAX_PEEK_STEPS = 4
# A token that the buffer's end cuts off seems to end, or to be wrong, within this distance of it.
_MARGIN_CHARS = 16
# White space, with the marks that DOS, RFC 7464 and joined files leave.
_SPACE = re.compile(r"[ \t\n\x1a\x1e\ufeff]*")
_CUT_TOKEN = re.compile(r"[\w.+\\-]{0,12}\s*")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


_raw_decode = json.JSONDecoder(
    parse_float=parse_decimal, parse_constant=_refuse_constant, strict=False
).raw_decode


class JsonScanner:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._stream_ended = False
        self._buffer = ""
        self._offset = 0  # of the first unread character in the buffer
        self._line = 1
        self._line_offset = 0  # up to which lines have been counted

    def line(self) -> int:
        """Return the number of the line that has the next character."""
        self._line += self._buffer.count("\n", self._line_offset, self._offset)
        self._line_offset = self._offset
        return self._line

    def peek(self) -> str:
        """Return the next character that is not space, or nothing at the end."""
        while True:
            self._offset = _SPACE.match(self._buffer, self._offset).end()  # type: ignore[union-attr]
            if self._offset < len(self._buffer) or self._stream_ended:
                return self._buffer[self._offset : self._offset + 1]
            self._fill()

    def read_value(self) -> Any:
        self.peek()
        while (decoded := self._try_decode()) is None:
            if self._unread_chars() > MAX_RECORD_CHARS:
                raise too_long(f"the value at line {self.line()}")
            self._fill()
        value, self._offset = decoded
        return value

    def peek_value(self) -> Any:
        """Return the next value and leave it unread. Returns None if it is too long to look at."""
        self.peek()
        while (decoded := self._try_decode()) is None:
            if self._unread_chars() > _MAX_PEEK_STEPS * STEP_CHARS:
                return None
            self._fill()
        value, _ = decoded
        return value

    def children(self) -> Iterator[str | int]:
        """Yield the names of the next object, or the indexes of the next array.

        The caller must read or skip each one's value.
        """
        closer = "}" if self._take("{[") == "{" else "]"
        if self.peek() == closer:
            self._take(closer)
            return
        index = 0
        while True:
            yield self._read_name() if closer == "}" else index
            index += 1
            if self._take("," + closer) == closer:
                return

    def skip(self, levels: int = 2) -> None:
        """Pass over the next value, in pieces, since it can be as long as the records are."""
        if levels and self.peek() in ("{", "["):
            for _ in self.children():
                self.skip(levels - 1)
        else:
            self.read_value()

    def _read_name(self) -> str:
        if self.peek() != '"':
            raise self._unexpected("a name in double quotes")
        name: str = self.read_value()
        self._take(":")
        return name

    def _take(self, allowed: str) -> str:
        char = self.peek()
        if not char or char not in allowed:
            raise self._unexpected(" or ".join(map(repr, allowed)))
        self._offset += 1
        return char

    def _try_decode(self) -> tuple[Any, int] | None:
        """Return the next value and the offset of its end, or None if more text is needed."""
        margin_start = len(self._buffer) - _MARGIN_CHARS
        try:
            value, end = _raw_decode(self._buffer, self._offset)
        except json.JSONDecodeError as error:
            in_open_string = error.msg.startswith("Unterminated")
            may_be_cut_off = in_open_string or error.pos >= margin_start
            if may_be_cut_off and not self._stream_ended:
                return None
            self._offset = len(self._buffer) if in_open_string else error.pos
            raise self._unexpected("valid JSON") from None
        except RecursionError:
            raise malformed(f"the value at line {self.line()} is nested too deeply") from None
        except ValueError as error:
            cause = excerpt(str(error))
            raise malformed(f"the value at line {self.line()} cannot be read: {cause}") from None
        if end < margin_start or self._stream_ended:
            return value, end
        return None

    def _unread_chars(self) -> int:
        return len(self._buffer) - self._offset

    def _fill(self) -> None:
        """Drop the text that has been read, and read more."""
        self.line()  # Count the lines before they go.
        # At least double what is unread, so that a long value is decoded only a few times.
        more = self._stream.read(max(STEP_CHARS, self._unread_chars()))
        self._buffer = self._buffer[self._offset :] + more
        self._offset = 0
        self._line_offset = 0
        self._stream_ended = not more

    def _unexpected(self, expected: str) -> SourceError:
        rest = self._buffer[self._offset : self._offset + 40]
        if self._stream_ended and _CUT_TOKEN.fullmatch(rest):
            return truncated(f"the JSON breaks off at line {self.line()}")
        return malformed(f"line {self.line()} has {excerpt(rest)} where {expected} should be")
