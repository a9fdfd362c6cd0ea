"""Bytes to text, for pages, records, robots.txt and source files.

The standard library reads byte order marks, since webencodings does not know those of UTF-32.
webencodings reads labels as browsers do, and chardet judges text that has neither.
"""

import io
import json
import re
from typing import IO

import webencodings  # type: ignore[import-untyped, unused-ignore]

WINDOWS_1252 = "cp1252"

_WITH_BOM = ("utf-8-sig", "utf-16", "utf-32")
# Given more to choose from, chardet misreads short Windows-1252 text.
_DETECTABLE = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", WINDOWS_1252)
_NOT_FOR_TEXT = ("replacement", "x-user-defined")
_HEADER_LABEL = re.compile(r"""charset\s*=\s*["']?\s*([\w:.-]+)""", re.IGNORECASE)
_MARKUP_LABEL = re.compile(
    rb"""<!--.*?(?:-->|\Z)"""  # A comment is matched only to pass over it.
    rb"""|(?:<meta\b[^<>]*?charset|\A\s*<\?xml\b[^<>]*?encoding)\s*=\s*["']?\s*([\w:.-]+)""",
    re.IGNORECASE | re.DOTALL,
)
_PRESCAN_BYTES = 4096
_STEP_CHARS = 1 << 20
# One NUL can turn chardet away from UTF-8. Real UTF-16 has one in every space, digit and line end.
_STRAY_NUL_SHARE = 0.03


def decode(
    body: bytes, content_type: str | None = None, *, markup: bool = False, errors: str = "replace"
) -> str:
    """Return the text of a body. By default, a byte that does not fit becomes U+FFFD."""
    return body.decode(encoding_of(body, content_type, markup=markup), errors)


def markup_as_utf8(body: bytes, content_type: str | None) -> bytes:
    """Return HTML or XML as valid UTF-8, for a parser that takes bytes. Most pages need no copy."""
    encoding = encoding_of(body, content_type, markup=True)
    if encoding == "utf-8" and _is_utf8(body):
        return body
    return body.decode(encoding, "replace").encode(errors="replace")


def encoding_of(body: bytes, content_type: str | None = None, *, markup: bool = False) -> str:
    """Choose a codec in a browser's order: byte order mark, header, markup's own label, content."""
    if has_bom(body):
        return unicode_form(body)
    label = header_encoding(content_type) or (markup_encoding(body) if markup else None)
    if label:
        return label
    detected = detect_encoding(body)
    if detected == "utf-8":
        return detected
    unpadded = body.rstrip(b"\0")
    has_many_nuls = unpadded.count(0) > len(unpadded) * _STRAY_NUL_SHARE
    is_utf16_or_32 = detected != WINDOWS_1252 and has_many_nuls
    is_damaged_utf8 = not is_utf16_or_32 and is_mostly_utf8(io.BytesIO(body))
    return "utf-8" if is_damaged_utf8 else detected


def has_bom(body: bytes) -> bool:
    return unicode_form(body) in _WITH_BOM


def unicode_form(body: bytes) -> str:
    """Return the form of Unicode that the first four bytes show, which is UTF-8 if they show none."""
    return json.detect_encoding(body)


def header_encoding(content_type: str | None) -> str | None:
    """Return the codec that a Content-Type header names, if it is a known one."""
    label = _HEADER_LABEL.search(content_type or "")
    return _codec(label[1]) if label else None


def markup_encoding(body: bytes) -> str | None:
    """Return the codec that `<meta charset>` or the XML declaration names, if it is a known one."""
    for match in _MARKUP_LABEL.finditer(body[:_PRESCAN_BYTES]):
        codec = _codec(match[1].decode()) if match[1] else None
        if codec:
            # A label that could be read as ASCII is not in UTF-16, whatever it says.
            return "utf-8" if codec.startswith("utf-16") else codec
    return None


def detect_encoding(body: bytes) -> str:
    """Return the codec of text that has no mark and no label: a form of Unicode, or Windows-1252."""
    if b"\0" not in body and _is_utf8(body):
        return "utf-8"  # Nearly all text ends here, and is spared the cost of loading chardet.
    import chardet

    detected = chardet.detect(
        body, max_bytes=len(body), include_encodings=_DETECTABLE, compat_names=False
    )
    # chardet names none for what starts like a binary file, as a header "BMI,age" does.
    return detected["encoding"] or WINDOWS_1252


def is_mostly_utf8(stream: IO[bytes]) -> bool:
    """Tell whether at least half of what lies beyond ASCII is valid UTF-8.

    chardet calls such text Windows-1252, so one stray byte would change every word that has an accent.
    """
    beyond_ascii = 0
    invalid = 0
    reader = io.TextIOWrapper(stream, "utf-8", "replace")
    while text := reader.read(_STEP_CHARS):
        beyond_ascii += len(text) - len(text.encode("ascii", "ignore"))
        invalid += text.count("\ufffd")
    return invalid * 2 <= beyond_ascii


def _codec(label: str) -> str | None:
    encoding = webencodings.lookup(label)
    if encoding is None or encoding.name in _NOT_FOR_TEXT:
        return None
    # Browsers read GBK as its superset.
    return "gb18030" if encoding.name == "gbk" else str(encoding.codec_info.name)


def _is_utf8(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return True
