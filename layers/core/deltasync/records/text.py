"""The text of a record file, as a stream.

Unlike a page, a record file gets no replacement characters, since they would read as changes.
"""

import codecs
import io
from typing import NamedTuple, TextIO

from deltasync import decoding
from deltasync.errors import SourceError
from deltasync.records.errors import truncated
from deltasync.records.unpack import Opener

HEAD_CHARS = 1 << 18
DOS_END_OF_FILE = "\x1a"
_LABEL_BYTES = 4096
_STEP_BYTES = 1 << 20


class _Undecodable(NamedTuple):
    error: SourceError
    sample: bytes  # from the first byte that did not decode


class Text:
    """Text that is known to decode, so reading cannot fail halfway. Lines end in a line feed."""

    def __init__(self, opener: Opener, encoding: str | None, content_type: str | None) -> None:
        self._opener = opener
        self._encoding = _checked_encoding(opener, encoding, content_type)
        self.head = self.open().read(HEAD_CHARS)

    def open(self) -> TextIO:
        return io.TextIOWrapper(self._opener(), self._encoding)


def _checked_encoding(opener: Opener, given: str | None, content_type: str | None) -> str:
    """Return the codec that decodes the whole file, or raise an error that names the line."""
    start = opener().read(_LABEL_BYTES)
    form = decoding.unicode_form(start)
    encoding = given if given and not decoding.has_bom(start) else form
    failure = _find_undecodable(opener, encoding)

    # Servers often mislabel data files, so a label counts only for what is not UTF-8.
    if failure and not given and form == "utf-8":
        label = _legacy_label(start, content_type)
        if not label and decoding.is_mostly_utf8(opener()):
            raise failure.error
        encoding = label or decoding.detect_encoding(failure.sample)
        failure = _find_undecodable(opener, encoding)
    if failure:
        raise failure.error
    return encoding


def _legacy_label(start: bytes, content_type: str | None) -> str | None:
    """Return the codec, other than Unicode, that the markup or the server names."""
    for codec in (decoding.markup_encoding(start), decoding.header_encoding(content_type)):
        if codec and not codec.startswith("utf-"):
            return codec
    return None


def _find_undecodable(opener: Opener, encoding: str) -> _Undecodable | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    stream = opener()
    line = 1
    try:
        while block := stream.read(_STEP_BYTES):
            # Encoding it again finds the lone surrogates that some codecs let through.
            line += decoder.decode(block).encode().count(b"\n")
    except UnicodeError as error:
        line += block.count(b"\n", 0, getattr(error, "start", 0))
        fix = "set `encoding` to the one that the file is in"
        message = f"line {line} is not {encoding} text: {fix}"
        return _Undecodable(SourceError("bad_encoding", message), _rejected_bytes(error))
    try:
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        message = f"it ends within a character, on line {line}"
        return _Undecodable(truncated(message), _rejected_bytes(error))
    return None


def _rejected_bytes(error: UnicodeError) -> bytes:
    return error.object[error.start :] if isinstance(error, UnicodeDecodeError) else b""
