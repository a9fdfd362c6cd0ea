"""Turns bytes into chunks. See docs/reference/extraction.md.

The package is pure: the same bytes and options always give the same chunks.
"""

from deltasync.extract.document import check_selector, explain, read_document
from deltasync.extract.masks import check_mask
from deltasync.extract.model import Chunk, Document, DroppedElement, Explanation, ReadOptions
from deltasync.extract.turns import within_deadline

# Raise it with any change that can alter a chunk. Stored documents are then read again,
# whatever their ETags say.
RULES_VERSION: int = 2

__all__ = [
    "RULES_VERSION",
    "Chunk",
    "Document",
    "DroppedElement",
    "Explanation",
    "ReadOptions",
    "check_mask",
    "check_selector",
    "explain",
    "read_document",
    "within_deadline",
]
