"""The text that is embedded for a chunk. Vectors are kept under its hash, so a change here costs users money."""

import re
from collections.abc import Sequence

_NUMBER = r"(?:[A-Z]\.)?\d{1,3}(?:\.\d{1,3})*"
_LETTER = r"(?:[A-Z]|[IVX]{2,5})"
_DIVISION = r"(?:(?i:chapter|section|part|appendix|annex|article|step)\s+|§\s*)"
_SECTION_NUMBER = re.compile(
    rf"{_DIVISION}(?:{_NUMBER}|{_LETTER})(?:[.:)]|\s+[-–—])\s+"  # Chapter 8. Data Types
    rf"|{_DIVISION}{_NUMBER}\s+"  # § 12 Fees
    rf"|\(?(?:{_NUMBER}|{_LETTER})[.)]\s+"  # F.26. passwordcheck
    r"|(?:[A-Z]|\d{1,2})(?:\.\d{1,3})+\s+(?=[^\W\d])"  # 2.1 Scope, but not 2.1 (2024-05-01)
    r"|\d{1,2}\s+(?=[^\W\da-z])"  # 3 Results, but not 404 Not Found or 5 ways to pay
)
_URL = re.compile(r"\w+://\S+")


def embedding_text(title: str | None, headings: Sequence[str], text: str) -> str:
    """Return the text to embed for a chunk: its title and heading trail, a blank line, and its own text.

    Section numbers and the URL are left out, so that a renumbered section or a moved page keeps its vector.
    """
    return under_trail(heading_trail(title, headings), text)


def under_trail(trail: str, text: str) -> str:
    return "\n\n".join(part for part in (trail, text) if part)


def heading_trail(title: str | None, headings: Sequence[str]) -> str:
    """Join a title and headings into one line, such as `Guide > Install`, without numbers or repeats."""
    names = list(headings)
    if title and not _URL.fullmatch(title):
        names.insert(0, title)
    unnumbered = [_without_number(name) for name in names]
    return " > ".join(dict.fromkeys(name for name in unnumbered if name))


def _without_number(heading: str) -> str:
    number = _SECTION_NUMBER.match(heading)
    return heading[number.end() :] if number else heading
