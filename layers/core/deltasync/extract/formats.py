"""The table of page formats.

To add a format, write a module with a function from `RawDocument` to `ParsedBlocks`, and
add an entry to `FORMATS`. Detection, the size limit, the message about unsupported types
and the links that a crawl follows all come from the entry.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name

from deltasync.extract.blocks import ParsedBlocks
from deltasync.extract.limits import (
    MAX_NOTEBOOK_BYTES,
    MAX_PDF_BYTES,
    MAX_RST_BYTES,
    MAX_TEXT_BYTES,
    MAX_WORD_BYTES,
)
from deltasync.extract.raw_document import RawDocument


@dataclass(frozen=True)
class PageFormat:
    """How one format is recognised and read."""

    # What `deltasync inspect` reports.
    name: str
    # What messages call it.
    display_name: str
    # `module:function`. It is imported on first use, because parsers are slow to load.
    reader: str
    # One that starts with `+` stands for every media type with that suffix.
    media_types: tuple[str, ...]
    # In lower case, without the dot.
    extensions: tuple[str, ...]
    max_bytes: int = MAX_TEXT_BYTES
    # A format that is not text is chosen only for a file that has its magic bytes.
    is_text: bool = True
    magic: bytes = b""
    # Set where other formats start the same way, as all ZIP files do. The media type, the
    # extension or the signature must then name the format too.
    magic_is_shared: bool = False
    # Found anywhere in a body, it tells this format from the ZIP, JSON or text that carries it.
    signature: re.Pattern[bytes] | None = None

    def has_media_type(self, media_type: str) -> bool:
        _, plus, suffix = media_type.rpartition("+")
        return media_type in self.media_types or plus + suffix in self.media_types

    def has_signature(self, body: bytes) -> bool:
        return self.signature is not None and self.signature.search(body) is not None

    @cached_property
    def read(self) -> Callable[[RawDocument], ParsedBlocks]:
        """The function that `reader` names."""
        function: Callable[[RawDocument], ParsedBlocks] = resolve_name(self.reader)
        return function


HTML = PageFormat(
    name="html",
    display_name="HTML",
    reader="deltasync.extract.html.page:read_html",
    media_types=("text/html", "application/xhtml+xml"),
    extensions=("html", "htm", "xhtml"),
)
MARKDOWN = PageFormat(
    name="markdown",
    display_name="Markdown",
    reader="deltasync.extract.markdown:read_markdown",
    media_types=("text/markdown", "text/x-markdown"),
    extensions=("md", "markdown", "mdown", "mkd"),
)
TEXT = PageFormat(
    name="text",
    display_name="plain text",
    reader="deltasync.extract.text:read_text",
    media_types=(
        "text/plain",
        "application/yaml",
        "application/x-yaml",
        "+yaml",
        "application/vnd.oai.openapi",
        "application/toml",
    ),
    extensions=("txt", "text", "adoc", "log", "yaml", "yml"),
)
PDF = PageFormat(
    name="pdf",
    display_name="PDF",
    reader="deltasync.extract.pdf.reading:read_pdf",
    media_types=("application/pdf",),
    extensions=("pdf",),
    max_bytes=MAX_PDF_BYTES,
    is_text=False,
    magic=b"%PDF-",
)
JSON = PageFormat(
    name="json",
    display_name="JSON",
    reader="deltasync.extract.json:read_json",
    media_types=("application/json", "text/json", "+json"),
    extensions=("json",),
)
MDX = PageFormat(
    name="mdx",
    display_name="MDX",
    reader="deltasync.extract.mdx:read_mdx",
    media_types=("text/mdx", "text/x-mdx"),
    extensions=("mdx",),
)
RST = PageFormat(
    name="rst",
    display_name="reStructuredText",
    reader="deltasync.extract.rst.writing:read_rst",
    media_types=("text/x-rst", "text/prs.fallenstein.rst"),
    extensions=("rst", "rst.txt"),
    max_bytes=MAX_RST_BYTES,
)
WORD = PageFormat(
    name="word",
    display_name="Word (.docx)",
    reader="deltasync.extract.word.reading:read_word",
    media_types=("application/vnd.openxmlformats-officedocument.wordprocessingml.document",),
    extensions=("docx",),
    max_bytes=MAX_WORD_BYTES,
    is_text=False,
    magic=b"PK\x03\x04",
    magic_is_shared=True,
    signature=re.compile(rb"word/document\d?\.xml"),  # a ZIP does not compress its names
)
NOTEBOOK = PageFormat(
    name="notebook",
    display_name="Jupyter notebooks",
    reader="deltasync.extract.notebook:read_notebook",
    media_types=("application/x-ipynb+json",),
    extensions=("ipynb",),
    max_bytes=MAX_NOTEBOOK_BYTES,
    signature=re.compile(rb'"nbformat"\s*:\s*\d'),
)
OPENAPI = PageFormat(
    name="openapi",
    display_name="OpenAPI",
    reader="deltasync.extract.openapi.sections:read_openapi",
    media_types=(),
    extensions=(),
    signature=re.compile(rb"""(?:openapi|swagger)["']?\s*:(?:\s|\xc2\xa0)*["']?[23]\b"""),
)

# Where two match a name or a type, the earlier is chosen.
FORMATS: tuple[PageFormat, ...] = (
    HTML,
    MARKDOWN,
    MDX,
    RST,
    TEXT,
    PDF,
    WORD,
    NOTEBOOK,
    OPENAPI,
    JSON,
)


def by_media_type(media_type: str) -> PageFormat | None:
    """Returns the format that has this media type, if any."""
    for page_format in FORMATS:
        if page_format.has_media_type(media_type):
            return page_format
    return None


def by_extension(url: str) -> PageFormat | None:
    """Returns the format that the URL's file extension names, if any."""
    address = url.partition("#")[0].partition("?")[0]
    file_name = address.rpartition("/")[2].lower()
    for page_format in FORMATS:
        for extension in page_format.extensions:
            if file_name.endswith(f".{extension}"):
                return page_format
    return None
