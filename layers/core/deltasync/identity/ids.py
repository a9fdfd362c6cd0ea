"""Hashes, section paths and chunk ids."""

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
    return " > ".join(
        h.replace("\\", "\\\\").replace(">", "\\>").replace("#", "\\#") for h in headings
    )


def identify(chunks: Iterable[tuple[Sequence[str], str]]) -> list[tuple[str, str]]:
    """The section path and content hash of each (headings, text) of one document. Exact repeats are numbered."""
    seen: Counter[tuple[str, str]] = Counter()
    identities = []
    for headings, text in chunks:
        identity = path, digest = section_path(headings), content_hash(text)
        seen[identity] += 1
        identities.append(
            identity if seen[identity] == 1 else (f"{path} #{seen[identity]}", digest)
        )
    return identities


def fingerprint(value: Any) -> str:
    """A 128-bit digest of any JSON value, for comparing options and naming items."""
    return content_hash(canonical.dumps(value))[:32]
