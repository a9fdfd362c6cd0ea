"""Bytes to text, as a stream. Unlike a page, a record file gets no replacement characters: they would be changes."""

import codecs
import io
import re
from typing import TextIO

from deltasync.errors import SourceError
from deltasync.records.basics import truncated
from deltasync.records.unpack import Opener

HEAD_CHARS = 1 << 18
_STEP_BYTES = 1 << 20
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNMARKED = ((rb"(?:[^\0]\0){2}", "utf-16-le"), (rb"(?:\0[^\0]){2}", "utf-16-be"))
_LABEL = re.compile(
    r"""(?:charset|\A\s*<\?xml[^>]*encoding)\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE | re.ASCII
)


class Text:
    """All of it is checked first, so reading cannot fail halfway. Every line ends in a plain line feed."""

    def __init__(self, opener: Opener, encoding: str | None, content_type: str | None) -> None:
        self._opener = opener
        start = opener().read(200)
        certain = next((name for mark, name in _MARKS if start.startswith(mark)), encoding)
        certain = certain or next(
            (name for pattern, name in _UNMARKED if re.match(pattern, start)), None
        )
        self._encoding = certain or "utf-8"
        fault = self._fault()
        if fault and not certain and (other := _labelled(start, content_type) or self._legacy()):
            self._encoding = other
            fault = self._fault()
        if fault:
            raise fault
        self.head = self.open().read(HEAD_CHARS)

    def open(self) -> TextIO:
        return io.TextIOWrapper(self._opener(), self._encoding)

    def _fault(self) -> SourceError | None:
        decoder, stream, line = codecs.getincrementaldecoder(self._encoding)(), self._opener(), 1
        try:
            while data := stream.read(_STEP_BYTES):
                line += (
                    decoder.decode(data).encode().count(b"\n")
                )  # Some codecs let lone surrogates through.
        except UnicodeError as error:
            line += data.count(b"\n", 0, getattr(error, "start", 0))
            mend = "set `encoding` to the one that the file is in"
            return SourceError("bad_encoding", f"line {line} is not {self._encoding} text: {mend}")
        try:
            decoder.decode(b"", final=True)
        except UnicodeError:
            return truncated(f"it ends within a character, on line {line}")
        return None

    def _legacy(self) -> str | None:
        """Windows-1252, unless this is UTF-8 with some damage: to misread that would change every accented record."""
        sound = broken = 0
        stream = io.TextIOWrapper(self._opener(), "utf-8", "replace")
        while text := stream.read(_STEP_BYTES):
            broken += text.count("\ufffd")
            sound += len(text) - len(text.encode("ascii", "ignore")) - text.count("\ufffd")
        return "cp1252" if broken > sound else None


def _labelled(start: bytes, content_type: str | None) -> str | None:
    """What the XML declaration or the server says, for bytes that are known not to be UTF-8."""
    import webencodings  # type: ignore[import-untyped, unused-ignore]

    for text in (start.decode("latin-1") if b"<?xml" in start else "", content_type or ""):
        encoding = (label := _LABEL.search(text)) and webencodings.lookup(label[1])
        if encoding and not encoding.name.startswith(("utf-", "replacement", "x-user-defined")):
            return str(encoding.codec_info.name)
    return None
