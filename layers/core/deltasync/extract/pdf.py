"""PDF text, in the sections of its outline where it has one."""

import io
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from pypdf import PdfReader
from pypdf.errors import DependencyError, FileNotDecryptedError

from deltasync.errors import SourceError
from deltasync.extract.blocks import Heading, Reading, Writer, collapse, unwrap
from deltasync.extract.limits import MAX_PDF_PAGES, MAX_TEXT_BYTES, too_large

# pypdf warns of every flaw that it works around; with no handler at all, Python prints those to standard error.
logging.getLogger("pypdf").addHandler(logging.NullHandler())

_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_DIGITS = re.compile(r"\d+")
_NOT_LETTERS = re.compile(r"[\W_]+")
_NUMBERING = re.compile(r"(?:chapter|section|appendix|part)?[a-z]?\d*")
_PAGE_NUMBER = re.compile(r"[-– ]*(?:page )?\d{1,4}(?: ?(?:of|/) ?\d{1,4})?[-– ]*", re.IGNORECASE)
_BULLET = re.compile(r"[•◦▪*-] ")
_WORD = re.compile(r"\w+")
_BROKEN_WORD = re.compile(r"\b(\w++)-\n(\w+)")
_EDGE_LINES = 2
_MAX_LEVEL = 6


def read_pdf(body: bytes) -> Reading:
    try:
        pdf = PdfReader(io.BytesIO(body))
        pages = _without_running_lines(_page_lines(pdf))
    except (FileNotDecryptedError, DependencyError):
        raise SourceError(
            "unreadable", "the PDF is encrypted: publish a copy without a password"
        ) from None
    if not any(pages):
        raise SourceError(
            "empty", "the PDF has no text: if it is a scan, publish a copy with a text layer"
        )
    words = {word for page in pages for line in page for word in _WORD.findall(line.lower())}
    starts: defaultdict[int, list[Heading]] = defaultdict(list)
    for number, heading in _outline(pdf, pdf.outline, 1):
        starts[number].append(heading)
    out = Writer()
    lines: list[str] = []
    for number, page in enumerate(pages):
        for item in _with_headings(page, starts[number]):
            if isinstance(item, str):
                lines.append(item)
            else:
                _write_paragraphs(out, lines, words)
                out.heading(*item)
                lines = []
    _write_paragraphs(out, lines, words)
    return Reading(out.items, str(pdf.metadata.title or "") if pdf.metadata else "")


def _page_lines(pdf: PdfReader) -> list[list[str]]:
    if len(pdf.pages) > MAX_PDF_PAGES:
        raise too_large(MAX_PDF_PAGES, "pages")
    pages, total = [], 0
    for page in pdf.pages:
        text = page.extract_text().translate(_LIGATURES).replace("\0", "")
        total += len(text)
        if total > MAX_TEXT_BYTES:
            raise too_large(MAX_TEXT_BYTES, "characters")
        pages.append([line for line in map(collapse, text.splitlines()) if line])
    return pages


def _without_running_lines(pages: list[list[str]]) -> list[list[str]]:
    """Drops page numbers, headers and footers, which would land in other chunks whenever the text reflows."""
    seen: Counter[tuple[str, int | None]] = Counter()
    for number, page in enumerate(pages):
        seen.update(
            {
                key
                for line in page[:_EDGE_LINES] + page[-_EDGE_LINES:]
                for key in _running_keys(line, number)
            }
        )

    def runs(line: str, number: int) -> bool:
        count = max(seen[key] for key in _running_keys(line, number))
        return count * 2 > len(pages) and count >= (2 if _PAGE_NUMBER.fullmatch(line) else 3)

    kept = [
        [
            line
            for n, line in enumerate(page)
            if _EDGE_LINES <= n < len(page) - _EDGE_LINES or not runs(line, number)
        ]
        for number, page in enumerate(pages)
    ]
    # A page that this would empty had content where others have margins.
    return [
        new or [line for line in old if not line.isdigit()]
        for old, new in zip(pages, kept, strict=True)
    ]


def _running_keys(line: str, number: int) -> list[tuple[str, int | None]]:
    """A running line is the same on every page, or the same but for one number that counts the pages."""
    counters = [m for m in _DIGITS.finditer(line[:200]) if len(m[0]) < 5]
    return [
        (line, None),
        *((line[: m.start()] + line[m.end() :], int(m[0]) - number) for m in counters),
    ]


def _outline(pdf: PdfReader, entries: list[Any], level: int) -> Iterator[tuple[int, Heading]]:
    for entry in entries:
        if isinstance(entry, list):
            yield from _outline(pdf, entry, min(level + 1, _MAX_LEVEL))
        elif entry.title and (number := pdf.get_destination_page_number(entry)) is not None:
            yield number, Heading(level, str(entry.title), f"page={number + 1}")


def _with_headings(lines: list[str], headings: list[Heading]) -> Iterator[str | Heading]:
    """Each heading takes the place of the lines that print it; failing that, it goes as early as it can."""
    letters = [_letters(line) for line in lines] if headings else []
    done = 0
    for heading in headings:
        start, end = _find(letters, _letters(heading.text), done)
        yield from lines[done:start]
        yield heading
        done = end
    yield from lines[done:]


def _find(lines: list[str], title: str, first: int) -> tuple[int, int]:
    for span in (1, 2, 3) if title else ():
        for start in range(first, len(lines)):
            printed = "".join(lines[start : start + span])
            if printed.endswith(title) and _NUMBERING.fullmatch(printed[: -len(title)]):
                return start, start + span
    return first, first


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text).casefold()


def _write_paragraphs(out: Writer, lines: list[str], words: set[str]) -> None:
    """A PDF marks no paragraphs: one ends at a line that stops well short of the margin, or before a bullet."""
    width = sorted(map(len, lines))[len(lines) * 3 // 4] if lines else 0
    start = 0
    for n, line in enumerate(lines, 1):
        short = len(line) < width * (0.8 if line.endswith((".", ":", "?", "!", "。")) else 0.5)
        if short or n == len(lines) or _BULLET.match(lines[n]):
            out.paragraph(unwrap(_unhyphenated("\n".join(lines[start:n]), words)))
            start = n


def _unhyphenated(text: str, words: set[str]) -> str:
    """A hyphen at a line's end is the typesetter's if the document has the word without it elsewhere."""
    return _BROKEN_WORD.sub(
        lambda m: m[1] + ("" if (m[1] + m[2]).lower() in words else "-") + m[2], text
    )
