"""Chooses a reader from the content type, the URL's extension and the content together: each alone is often wrong."""

import re

from deltasync.decoding import decode, has_bom
from deltasync.errors import SourceError

_BY_TYPE = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/markdown": "markdown",
    "text/x-markdown": "markdown",
    "text/mdx": "markdown",
    "application/json": "json",
    "text/json": "json",
}
_BY_EXTENSION = {
    **dict.fromkeys(("html", "htm", "xhtml"), "html"),
    **dict.fromkeys(("md", "markdown", "mdx", "mdown", "mkd"), "markdown"),
    **dict.fromkeys(("txt", "text", "rst", "adoc", "log"), "text"),
    "json": "json",
}
_VAGUE_TYPES = ("", "application/octet-stream", "binary/octet-stream", "application/unknown", "*/*")
_TEXT_TYPES = ("application/yaml", "application/x-yaml", "application/toml")
_NOT_PROSE = ("text/css", "text/javascript", "text/xml", "text/event-stream")
_SNIFF_BYTES = 4096
_CONTROLS = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f]")
_MAGIC = (
    b"PK\x03\x04",
    b"\x1f\x8b",
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"GIF87a",
    b"GIF89a",
    b"\xd0\xcf\x11\xe0",
)
_PAGE = re.compile(
    r"\s*+(?:<\?xml[^>]*+>\s*+|(?><!--.*?-->)\s*+)*+<(?:!doctype\s+html|html|head|body)[\s>]",
    re.I | re.S,
)
_TAG = re.compile(
    r"\s*<(?:p|div|h[1-6]|table|title|meta|main|article|section|ul)[\s>]", re.IGNORECASE
)
_MARKDOWN_START = re.compile(r"\s*(?:#{1,2} \S|---\r?\n[\w-]+:)")
_MARKDOWN_SIGN = re.compile(r"^(?:#{2,3} \S|```|> \S)|\]\(\S", re.MULTILINE)


def choose_reader(body: bytes, url: str, content_type: str | None) -> str:
    media_type = (content_type or "").partition(";")[0].strip().lower()
    if body[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-"):
        return "pdf"
    if media_type == "application/pdf" and b"%PDF-" in body[:1024]:
        return "pdf"
    start = decode(body[:_SNIFF_BYTES], content_type)
    if body.startswith(_MAGIC) or (not has_bom(body) and _is_binary(start)):
        raise _unsupported(f"binary data ({media_type or 'no content type'})")
    name = url.partition("#")[0].partition("?")[0].rpartition("/")[2].lower()
    extension = name.rpartition(".")[2] if "." in name else ""
    return _text_reader(media_type, _BY_EXTENSION.get(extension), start)


def _text_reader(media_type: str, by_extension: str | None, start: str) -> str:
    stated = "json" if media_type.endswith("+json") else _BY_TYPE.get(media_type)
    if stated == "html":
        # Servers call whatever they do not know HTML; but a repository's view of README.md really is.
        if by_extension in ("markdown", "text", "json") and not (
            _PAGE.match(start) or _TAG.match(start)
        ):
            return by_extension
        return "html"
    if stated:
        return stated
    if (
        _PAGE.match(start)
        and by_extension not in ("markdown", "text")
        and media_type != "application/pdf"
    ):
        return "html"
    vague = media_type in _VAGUE_TYPES
    if (
        not (vague or media_type in _TEXT_TYPES or media_type.startswith("text/"))
        or media_type in _NOT_PROSE
    ):
        raise _unsupported(media_type)
    if by_extension and by_extension != "text":
        return by_extension
    return _by_content(start, vague and not by_extension)


def _by_content(start: str, unlabelled: bool) -> str:
    if unlabelled and _TAG.match(start):
        return "html"
    if unlabelled and start.lstrip().startswith("<?xml"):
        raise _unsupported("XML")
    if start.lstrip().startswith(("{", "[")):
        return "json_or_text"
    return "markdown" if _MARKDOWN_START.match(start) and _MARKDOWN_SIGN.search(start) else "text"


def _is_binary(start: str) -> bool:
    sample = start[:512]
    return len(_CONTROLS.findall(sample)) > 2 + len(sample) // 20


def _unsupported(what: str) -> SourceError:
    return SourceError(
        "unsupported_type",
        f"cannot read {what[:100]} as a document: HTML, Markdown, plain text, PDF and JSON are read; "
        "use `records` for data files, `discover` for sitemaps and feeds, or `exclude` to leave it out",
    )
