"""The table of record formats, and the choice of one for a file.

To add a format, write a module with a function that recognises it and one that reads it, and
give it an entry in `FORMATS`. For sources to name it as their `format`, the request model must
list the name too, since that is part of the public schema.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

from deltasync.records.bad_rows import LocatedRow, in_part
from deltasync.records.content import RecordContent
from deltasync.records.delimited import read_delimited
from deltasync.records.errors import excerpt, not_records
from deltasync.records.json_records import is_json, is_json_despite_columns, read_json
from deltasync.records.workbook.reader import is_workbook, read_workbook
from deltasync.records.xml_records import is_xml, read_xml


@dataclass(frozen=True)
class RecordFormat:
    read: Callable[[RecordContent], Iterable[LocatedRow]]
    # Servers label data files at random, so this should go by the content and the options.
    recognises: Callable[[RecordContent], bool] = lambda content: False
    # A binary file is neither decoded nor, if it is a ZIP itself, unpacked.
    # Unless a format reads HTML, a page in its place is taken for an error page.
    medium: Literal["text", "html", "binary"] = "text"
    may_be_empty: bool = False


def _read_html(content: RecordContent) -> Iterable[LocatedRow]:
    # Imported here, so that a run with only data files does not load the HTML parser.
    from deltasync.records.html.reader import read_html

    return read_html(content)


# The first format that recognises a file reads it. Text that none recognises is read as CSV.
FORMATS = {
    "xml": RecordFormat(read_xml, is_xml),
    "json": RecordFormat(read_json, is_json),
    "jsonl": RecordFormat(read_json, may_be_empty=True),
    "csv": RecordFormat(read_delimited),
    "html": RecordFormat(_read_html, medium="html"),
    "workbook": RecordFormat(read_workbook, is_workbook, "binary"),
}

_HTML = re.compile(
    r"<!doctype\s+html|<html[\s>]|\A\s*<(?:head|body|h1|p|br|script|meta|center)[\s/>]",
    re.IGNORECASE,
)
_HTML_TITLE = re.compile(r"<(?:title|h1)[^<>]*>([^<]+)", re.IGNORECASE)
_PROLOG = re.compile(r"\A(?:\s|<\?[^>]*>|<!--.*?-->)*+", re.DOTALL)
_SNIFF_CHARS = 1000


def read_records(content: RecordContent) -> Iterable[LocatedRow]:
    """Read a file in the format that its source names, or else in the one that it shows."""
    record_format = _choose_format(content)
    if record_format.medium != "binary":
        _check_text(content.text.head, record_format)
    paths = content.options.paths
    if len(paths) < 2:
        return record_format.read(replace(content, path=paths[0]) if paths else content)
    # Every reader starts before any is read: one for XML learns the shape of the records first.
    readers = [in_part(path, record_format.read(replace(content, path=path))) for path in paths]
    return chain.from_iterable(readers)


def binary_format(content: RecordContent) -> RecordFormat | None:
    """Return the binary format that recognises a file, if any does."""
    for candidate in FORMATS.values():
        if candidate.medium == "binary" and candidate.recognises(content):
            return candidate
    return None


def _choose_format(content: RecordContent) -> RecordFormat:
    options = content.options
    if options.format:
        return FORMATS[options.format]
    # Binary formats come first, since the others decode a file to recognise it.
    if binary := binary_format(content):
        return binary
    if options.delimiter:
        return FORMATS["csv"]
    if options.columns:
        return FORMATS["json" if is_json_despite_columns(content) else "csv"]
    for candidate in FORMATS.values():
        if candidate.recognises(content):
            return candidate
    return FORMATS["csv"]


def _check_text(head: str, record_format: RecordFormat) -> None:
    """Refuse what servers send in place of records: an HTML page, nothing, or binary data."""
    start = _PROLOG.sub("", head, count=1)[:_SNIFF_CHARS]
    if record_format.medium != "html" and _HTML.match(start):
        title = _HTML_TITLE.search(head)
        page = excerpt(title[1] if title else start)
        fix = "it may be an error or sign-in page, so check the URL and `headers`"
        fix += '. If the page has the records, set format: "html"; if it links to them, `download`'
        raise not_records(f"the server sent HTML in place of records, {page}: {fix}")
    if not head.strip() and not record_format.may_be_empty:
        raise not_records("the file is empty, without even a header or an empty list")
    first_line = start.partition("\n")[0]
    if "\0" in first_line:
        raise not_records(f"this is not text, gzip or ZIP: it starts with {excerpt(head[:20])}")
