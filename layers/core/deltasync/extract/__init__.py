"""Bytes to chunks. Pure: the same bytes and options always give the same chunks. See docs/extraction.md."""

from deltasync.extract.document import check_selector, explain, read_document
from deltasync.extract.masks import check_mask
from deltasync.extract.model import Chunk, Document, Dropped, Explanation, ReadOptions

# Raise it with any change that can alter a chunk: stored documents are then read again despite their ETags.
RULES_VERSION: int = 1

__all__ = [
    "RULES_VERSION",
    "Chunk",
    "Document",
    "Dropped",
    "Explanation",
    "ReadOptions",
    "check_mask",
    "check_selector",
    "explain",
    "read_document",
]
