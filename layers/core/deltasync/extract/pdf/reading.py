"""Reads a PDF's text, in the sections of its outline where it has one."""

import re
from collections import defaultdict
from collections.abc import Iterator

from deltasync.errors import SourceError
from deltasync.extract.blocks import Heading, MarkdownBuilder, ParsedBlocks, collapse, unwrap
from deltasync.extract.isolation import run_isolated
from deltasync.extract.pdf.margins import Page, without_repeated_lines, without_running_heads
from deltasync.extract.raw_document import RawDocument

_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_LINE_END_HYPHEN = "\ufffe"  # PDFium's stand-in for a hyphen and the line break after it
# What PDFium gives for a glyph that the font does not map to Unicode.
_CONTROL_CHARS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")
_NOT_LETTERS = re.compile(r"[\W_]+")
_NUMBERING = re.compile(r"(?:chapter|section|appendix|part)?[a-z]?\d*")
_BULLET = re.compile(r"[•◦▪*-] ")
_WORD = re.compile(r"\w+")
_BROKEN_WORD = re.compile(r"\b(\w++)-\n(\w+)")
_SENTENCE_ENDS = (".", ":", "?", "!", "。")
_MAX_LEVEL = 6
_MAX_HEADING_LINES = 3
_MAX_PARAGRAPH_LINES = 100  # a longer run of even lines is a listing


def read_pdf(raw: RawDocument) -> ParsedBlocks:
    """Reads a PDF into paragraphs, under the headings of its outline."""
    pdf = run_isolated("deltasync.extract.pdf.pdfium:parse_pdf", raw.body)
    pages = without_repeated_lines([_lines(text) for text in pdf["texts"]])
    if not any(pages) and not any(pdf["fields"]):
        raise SourceError(
            "empty", "the PDF has no text: if it is a scan, publish a copy with a text layer"
        )
    headings: defaultdict[int, list[Heading]] = defaultdict(list)
    for page_index, level, title in pdf["outline"]:
        heading = Heading(min(level, _MAX_LEVEL), title, f"page={page_index + 1}")
        headings[page_index].append(heading)
    outlined = [list(_with_headings(page, headings[index])) for index, page in enumerate(pages)]
    out = MarkdownBuilder()
    _write_sections(out, without_running_heads(outlined), pdf["fields"])
    return ParsedBlocks(out.items, pdf["title"])


def _write_sections(out: MarkdownBuilder, pages: list[Page], fields: list[list[str]]) -> None:
    """Writes the pages as one text. `fields` holds each page's, by its index."""
    words: set[str] = set()
    for page in pages:
        text = "\n".join(item if isinstance(item, str) else item.text for item in page)
        words.update(_WORD.findall(text.lower()))
    lines: list[str] = []
    for page_index, page in enumerate(pages):
        for item in page:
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
