"""Drops what is printed in a PDF's margins: it would land in other chunks whenever text reflows."""

import re
from collections import Counter
from typing import NamedTuple

from deltasync.extract.blocks import Heading

Page = list[str | Heading]

_DIGITS = re.compile(r"\d+")
_PAGE_NUMBER = re.compile(r"[-– ]*(?:page )?\d{1,4}(?: ?(?:of|/) ?\d{1,4})?[-– ]*", re.IGNORECASE)
_EDGE_LINES = 2  # at the top and at the bottom of a page, where headers and footers stand
_MAX_HEADER_CHARS = 200
_MAX_PAGE_NUMBER_DIGITS = 4
_WORD = re.compile(r"[^\W\d_]{2,}")
_DIVISIONS = {"chapter", "section", "appendix", "part"}
_MIN_RUNNING_HEADS = 3
_MIN_RUNNING_HEAD_SHARE = 0.25  # of the pages: a book may have them only on its left pages


class _HeaderKey(NamedTuple):
    """What a header or footer has in common with its copies on other pages."""

    text: str
    page_offset: int | None  # from the page's index to a number that was taken out of the text


def without_repeated_lines(pages: list[list[str]]) -> list[list[str]]:
    """Drops page numbers, and the headers and footers that most pages have."""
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


def without_running_heads(pages: list[Page]) -> list[Page]:
    """Drops the first or last lines that only repeat the titles of the sections they are in."""
    for edge, inner in ((0, 1), (-1, -2)):
        found = _pages_with_running_head(pages, edge, inner)
        if len(found) >= max(_MIN_RUNNING_HEADS, _MIN_RUNNING_HEAD_SHARE * len(pages)):
            pages = [list(page) for page in pages]
            for page_index in found:
                del pages[page_index][edge]
    return pages


def _pages_with_running_head(pages: list[Page], edge: int, inner: int) -> list[int]:
    """Returns the indexes of the pages whose line at `edge` is a running head."""
    found = []
    open_sections: list[Heading] = []
    for page_index, page in enumerate(pages):
        new_sections = [item for item in page if isinstance(item, Heading)]
        words = _words(" ".join(heading.text for heading in open_sections + new_sections))
        if len(page) > 1 and _has_only(page[edge], words):
            is_row_of_listing = _has_only(page[inner], words)
            if not is_row_of_listing:
                found.append(page_index)
        for heading in new_sections:
            open_sections = [outer for outer in open_sections if outer.level < heading.level]
            open_sections.append(heading)
    return found


def _has_only(item: str | Heading, title_words: set[str]) -> bool:
    """Whether the item is a line with words of the titles, and otherwise only numbering."""
    if isinstance(item, Heading) or item.endswith("."):
        return False
    words = _words(item) - _DIVISIONS
    return bool(words) and words <= title_words


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
