"""Hashes, section paths and chunk ids."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any

from deltasync.identity import canonical


def content_hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def chunk_id(source_url: str, section_path: str, content_hash: str) -> str:
    return sha256(f"{source_url}\0{section_path}\0{content_hash}".encode()).hexdigest()


def section_path(headings: Sequence[str]) -> str:
    """Joins a chunk's headings into one path, such as `Guide > Install`."""
    return " > ".join(map(_escape_heading, headings))


def _escape_heading(heading: str) -> str:
    return heading.replace("\\", "\\\\").replace(">", "\\>").replace("#", "\\#")


def identify(chunks: Iterable[tuple[Sequence[str], str]]) -> list[tuple[str, str]]:
    """Returns the section path and content hash for each (headings, text) of one document.

    The path of an exact repeat is numbered, so that every chunk has an id of its own.
    """
    seen: Counter[tuple[str, str]] = Counter()
    identities = []
    for headings, text in chunks:
        path = section_path(headings)
        digest = content_hash(text)
        seen[path, digest] += 1
        occurrence = seen[path, digest]
        if occurrence > 1:
            path = f"{path} #{occurrence}"
        identities.append((path, digest))
    return identities


def key_text(key: str) -> str:
    """Returns a record's key for people: `["GB", 7]` is `GB, 7`."""
    values = json.loads(key, parse_int=str, parse_float=str)
    return ", ".join(value if isinstance(value, str) else json.dumps(value) for value in values)


def fingerprint(value: Any) -> str:
    """Returns a 128-bit digest of any JSON value, for comparing options and naming items."""
    return content_hash(canonical.dumps(value))[:32]
