"""Chooses a format from the content type, the URL's extension and the content together.

Each of the three is often wrong by itself.
"""

import re
from typing import NamedTuple

from deltasync.decoding import decode, has_bom
from deltasync.errors import SourceError
from deltasync.extract import formats
from deltasync.extract.formats import (
    HTML,
    JSON,
    MARKDOWN,
    MDX,
    NOTEBOOK,
    OPENAPI,
    RST,
    TEXT,
    PageFormat,
)
from deltasync.extract.raw_document import RawDocument

_VAGUE_TYPES = ("", "application/octet-stream", "binary/octet-stream", "application/unknown", "*/*")
_NOT_PROSE_TYPES = ("text/css", "text/javascript", "text/xml", "text/event-stream")
_SNIFF_BYTES = 4096
_MAGIC_SEARCH_BYTES = 1024
_BOM_AND_SPACE = b"\xef\xbb\xbf \t\r\n"
_BINARY_SAMPLE_CHARS = 512
_CONTROL_CHARS = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f]")
# A file that starts like this is refused, unless a format of the table has claimed it.
_BINARY_MAGIC = (
    b"PK\x03\x04",  # ZIP
    b"\x1f\x8b",  # gzip
    b"\x89PNG",
    b"\xff\xd8\xff",  # JPEG
    b"GIF87a",
    b"GIF89a",
)
_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"  # also what a newer file is wrapped in to encrypt it
_HTML_PAGE = re.compile(
    r"\s*+(?:<\?xml[^>]*+>\s*+|(?><!--.*?-->)\s*+)*+<(?:!doctype\s+html|html|head|body)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_HTML_FRAGMENT = re.compile(
    r"\s*<(?:p|div|h[1-6]|table|title|meta|main|article|section|ul)[\s>]", re.IGNORECASE
)
_MARKDOWN_START = re.compile(r"\s*(?:#{1,2} \S|---\r?\n[\w-]+:)")
_MARKDOWN_SIGN = re.compile(r"^(?:#{2,3} \S|```|> \S)|\]\(\S", re.MULTILINE)


class FormatChoice(NamedTuple):
    """The format to read. A mere guess has a `fallback`, for when its reader raises ValueError."""

    format: PageFormat
    fallback: "FormatChoice | None" = None


def choose_format(raw: RawDocument) -> FormatChoice:
    """Returns the document's format. Raises SourceError if no reader takes it."""
    for page_format in formats.FORMATS:
        if _has_magic(raw, page_format):
            return FormatChoice(page_format)
    start = decode(raw.body[:_SNIFF_BYTES], raw.content_type)
    if raw.body.startswith(_OLD_OFFICE_MAGIC):
        raise _unsupported("an Office file that has a password or a format from before 2007")
    if _is_binary(raw.body, start):
        raise _unsupported(f"binary data ({raw.media_type or 'no content type'})")
    return _refine(raw, _choose_text_format(raw, start))


def _refine(raw: RawDocument, choice: FormatChoice) -> FormatChoice:
    """Prefers a more specific format, where the name or the content shows one."""
    by_extension = formats.by_extension(raw.url)
    is_generic = choice.format in (JSON, MARKDOWN, TEXT)
    if is_generic and by_extension in (MDX, RST, NOTEBOOK):
        return FormatChoice(by_extension)
    if not is_generic or by_extension is MARKDOWN:
        return choice
    # Signatures are sought in UTF-8, which a file with a byte order mark may not be.
    body = raw.text().encode(errors="replace") if has_bom(raw.body) else raw.body
    for page_format in (NOTEBOOK, OPENAPI):
        if page_format.has_signature(body):
            choice = FormatChoice(page_format, fallback=choice)
    return choice


def _has_magic(raw: RawDocument, page_format: PageFormat) -> bool:
    """Whether the body has the format's magic bytes, in a place where they count."""
    if not page_format.magic:
        return False
    head = raw.body[:_MAGIC_SEARCH_BYTES]
    if page_format.has_media_type(raw.media_type):
        return page_format.magic in head
    if not head.lstrip(_BOM_AND_SPACE).startswith(page_format.magic):
        return False
    is_named = formats.by_extension(raw.url) is page_format
    return not page_format.magic_is_shared or is_named or page_format.has_signature(raw.body)


def _is_binary(body: bytes, start: str) -> bool:
    if body.startswith(_BINARY_MAGIC):
        return True
    if has_bom(body):
        return False
    sample = start[:_BINARY_SAMPLE_CHARS]
    return len(_CONTROL_CHARS.findall(sample)) > 2 + len(sample) // 20


def _choose_text_format(raw: RawDocument, start: str) -> FormatChoice:
    """Chooses among the text formats. `start` is the beginning of the decoded body."""
    media_type = raw.media_type
    by_type = formats.by_media_type(media_type)
    by_extension = formats.by_extension(raw.url)
    if by_type and not by_type.is_text:
        raise _unsupported(media_type)  # it lacks the magic bytes of what it claims to be
    if by_extension and not by_extension.is_text:
        by_extension = None

    if by_type is HTML and by_extension:
        # Servers call whatever they do not know HTML, but a repository's view of
        # README.md really is.
        looks_like_html = _HTML_PAGE.match(start) or _HTML_FRAGMENT.match(start)
        return FormatChoice(HTML if looks_like_html else by_extension)
    # "Plain text" says little, as a type or as an extension, so other evidence comes first.
    if by_type and by_type is not TEXT:
        return FormatChoice(by_type)
    is_named_as_prose = by_extension not in (None, HTML, JSON, NOTEBOOK)
    if _HTML_PAGE.match(start) and not is_named_as_prose:
        return FormatChoice(HTML)
    # Servers map these extensions to unrelated types, such as a game's models for `.mdx`.
    is_often_mistyped = by_extension in (MDX, RST, NOTEBOOK)
    if not (by_type or is_often_mistyped or _may_be_prose(media_type)):
        raise _unsupported(media_type)
    if by_extension and by_extension is not TEXT:
        return FormatChoice(by_extension)
    is_unlabelled = media_type in _VAGUE_TYPES and not by_extension
    return _guess_from_content(start, is_unlabelled)


def _may_be_prose(media_type: str) -> bool:
    if media_type in _NOT_PROSE_TYPES:
        return False
    return media_type in _VAGUE_TYPES or media_type.startswith("text/")


def _guess_from_content(start: str, is_unlabelled: bool) -> FormatChoice:
    if is_unlabelled and _HTML_FRAGMENT.match(start):
        return FormatChoice(HTML)
    if is_unlabelled and start.lstrip().startswith("<?xml"):
        raise _unsupported("XML")
    if start.lstrip().startswith(("{", "[")):
        return FormatChoice(JSON, fallback=FormatChoice(TEXT))
    if _MARKDOWN_START.match(start) and _MARKDOWN_SIGN.search(start):
        return FormatChoice(MARKDOWN)
    return FormatChoice(TEXT)


def _unsupported(what: str) -> SourceError:
    *others, last = [page_format.display_name for page_format in formats.FORMATS]
    return SourceError(
        "unsupported_type",
        f"cannot read {what[:100]} as a document: {', '.join(others)} and {last} are read; "
        "use `records` for data files, `discover` for sitemaps and feeds, "
        "or `exclude` to leave it out",
    )
