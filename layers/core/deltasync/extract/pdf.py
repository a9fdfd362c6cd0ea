"""Reads a PDF's text, in the sections of its outline where it has one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from deltasync.errors import SourceError
from deltasync.extract.blocks import Heading, MarkdownBuilder, ParsedBlocks, collapse, unwrap
from deltasync.extract.isolation import run_isolated
from deltasync.extract.raw_document import RawDocument

_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_LINE_END_HYPHEN = "\ufffe"  # PDFium's stand-in for a hyphen and the line break after it
# What PDFium gives for a glyph that the font does not map to Unicode.
_CONTROL_CHARS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")
_DIGITS = re.compile(r"\d+")
_NOT_LETTERS = re.compile(r"[\W_]+")
_NUMBERING = re.compile(r"(?:chapter|section|appendix|part)?[a-z]?\d*")
_PAGE_NUMBER = re.compile(r"[-– ]*(?:page )?\d{1,4}(?: ?(?:of|/) ?\d{1,4})?[-– ]*", re.IGNORECASE)
_BULLET = re.compile(r"[•◦▪*-] ")
_WORD = re.compile(r"\w+")
_BROKEN_WORD = re.compile(r"\b(\w++)-\n(\w+)")
_SENTENCE_ENDS = (".", ":", "?", "!", "。")
_EDGE_LINES = 2  # at the top and at the bottom of a page, where headers and footers stand
_MAX_LEVEL = 6
_MAX_HEADING_LINES = 3
_MAX_PARAGRAPH_LINES = 100  # a longer run of even lines is a listing
_MAX_HEADER_CHARS = 200
_MAX_PAGE_NUMBER_DIGITS = 4


class _HeaderKey(NamedTuple):
    """What a header or footer has in common with its copies on other pages."""

    text: str
    page_offset: int | None  # from the page's index to a number that was taken out of the text


def read_pdf(raw: RawDocument) -> ParsedBlocks:
    """Reads a PDF into paragraphs, under the headings of its outline."""
    pdf = run_isolated("deltasync.extract.pdfium:parse_pdf", raw.body)
    pages = _without_headers_and_footers([_lines(text) for text in pdf["texts"]])
    if not any(pages) and not any(pdf["fields"]):
        raise SourceError(
            "empty", "the PDF has no text: if it is a scan, publish a copy with a text layer"
        )
    headings: defaultdict[int, list[Heading]] = defaultdict(list)
    for page_index, level, title in pdf["outline"]:
        heading = Heading(min(level, _MAX_LEVEL), title, f"page={page_index + 1}")
        headings[page_index].append(heading)
    out = MarkdownBuilder()
    _write_sections(out, pages, headings, pdf["fields"])
    return ParsedBlocks(out.items, pdf["title"])


def _write_sections(
    out: MarkdownBuilder,
    pages: list[list[str]],
    headings: dict[int, list[Heading]],
    fields: list[list[str]],
) -> None:
    """Writes the pages as one text. `headings` and `fields` hold each page's, by its index."""
    words: set[str] = set()
    for page in pages:
        words.update(_WORD.findall("\n".join(page).lower()))
    lines: list[str] = []
    for page_index, page in enumerate(pages):
        for item in _with_headings(page, headings.get(page_index, [])):
            if isinstance(item, str):
                lines.append(item)
            else:
                _write_paragraphs(out, lines, words)
                out.heading(item.level, item.text, item.anchor)
                lines = []
        if fields[page_index]:
            _write_paragraphs(out, lines, words)
            lines = []
            for field in fields[page_index]:
                out.paragraph(collapse(field))
    _write_paragraphs(out, lines, words)


def _lines(page_text: str) -> list[str]:
    """Returns the lines of a page, without the blank ones."""
    text = page_text.translate(_LIGATURES).replace(_LINE_END_HYPHEN, "-\n")
    lines = _CONTROL_CHARS.sub("", text).splitlines()
    return [line for line in map(collapse, lines) if line]


def _without_headers_and_footers(pages: list[list[str]]) -> list[list[str]]:
    """Drops page numbers, headers and footers.

    They would land in other chunks whenever the text reflows.
    """
    pages_with_key: Counter[_HeaderKey] = Counter()
    for page_index, page in enumerate(pages):
        keys: set[_HeaderKey] = set()
        for line in page[:_EDGE_LINES] + page[-_EDGE_LINES:]:
            keys.update(_header_keys(line, page_index))
        pages_with_key.update(keys)

    def is_repeated(line: str, page_index: int) -> bool:
        count = max(pages_with_key[key] for key in _header_keys(line, page_index))
        min_count = 2 if _PAGE_NUMBER.fullmatch(line) else 3
        is_on_most_pages = count * 2 > len(pages)
        return is_on_most_pages and count >= min_count

    trimmed_pages = []
    for page_index, page in enumerate(pages):
        content = []
        for line_index, line in enumerate(page):
            is_in_middle = _EDGE_LINES <= line_index < len(page) - _EDGE_LINES
            if is_in_middle or not is_repeated(line, page_index):
                content.append(line)
        if not content:
            # This page has its content where the others have their margins.
            content = [line for line in page if not line.isdigit()]
        trimmed_pages.append(content)
    return trimmed_pages


def _header_keys(line: str, page_index: int) -> list[_HeaderKey]:
    """Returns a key for the line as it is, and one for each number that may count the pages."""
    keys = [_HeaderKey(line, None)]
    for number in _DIGITS.finditer(line[:_MAX_HEADER_CHARS]):
        digits = number.group()
        if len(digits) <= _MAX_PAGE_NUMBER_DIGITS:
            rest = line[: number.start()] + line[number.end() :]
            keys.append(_HeaderKey(rest, int(digits) - page_index))
    return keys


def _with_headings(lines: list[str], headings: list[Heading]) -> Iterator[str | Heading]:
    """Yields a page's lines, with each heading in place of the lines that print it.

    A heading that is not printed goes as early as it can.
    """
    folded_lines = [_fold(line) for line in lines] if headings else []
    done = 0
    for heading in headings:
        start, end = _find_title(folded_lines, _fold(heading.text), done)
        yield from lines[done:start]
        yield heading
        done = end
    yield from lines[done:]


def _find_title(lines: list[str], title: str, first: int) -> tuple[int, int]:
    """Returns the start and end of the lines that print the title, or an empty range."""
    if not title:
        return first, first
    for line_count in range(1, _MAX_HEADING_LINES + 1):
        for start in range(first, len(lines)):
            printed = "".join(lines[start : start + line_count])
            if printed.endswith(title) and _NUMBERING.fullmatch(printed.removesuffix(title)):
                return start, start + line_count
    return first, first


def _fold(text: str) -> str:
    """Keeps only letters and digits, in one case."""
    return _NOT_LETTERS.sub("", text).casefold()


def _write_paragraphs(out: MarkdownBuilder, lines: list[str], words: set[str]) -> None:
    """Groups lines into paragraphs, which a PDF does not mark, and writes them."""
    if not lines:
        return
    usual_width = sorted(map(len, lines))[len(lines) * 3 // 4]
    start = 0
    for end, line in enumerate(lines, 1):
        min_share = 0.8 if line.endswith(_SENTENCE_ENDS) else 0.5
        stops_short = len(line) < usual_width * min_share
        is_last = end == len(lines)
        if stops_short or is_last or _BULLET.match(lines[end]):
            text = _join_broken_words("\n".join(lines[start:end]), words)
            is_listing = end - start > _MAX_PARAGRAPH_LINES
            out.paragraph(text if is_listing else unwrap(text))
            start = end


def _join_broken_words(text: str, words: set[str]) -> str:
    """Joins words that are broken across lines.

    The hyphen goes only if the document has the word without it elsewhere.
    """

    def join(match: re.Match[str]) -> str:
        first, second = match.groups()
        is_one_word = (first + second).lower() in words
        return first + second if is_one_word else f"{first}-{second}"

    return _BROKEN_WORD.sub(join, text)
