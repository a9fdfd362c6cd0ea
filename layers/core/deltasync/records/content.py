"""What the reader of a format is given."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from deltasync.model.records import Records
from deltasync.records.column_memory import ColumnMemory
from deltasync.records.text import Text
from deltasync.records.unpack import Opener

# The name in an envelope of a page's own `rel="next"` link.
NEXT_LINK = "<next>"


@dataclass
class RecordContent:
    """One unpacked file. A binary format reads `open_bytes`, and any other reads `text`."""

    # Its streams are bounded, and cannot seek if the file came packed.
    open_bytes: Opener
    content_type: str | None
    options: Records
    memory: ColumnMemory
    # The dotted paths of values beside the records, such as a total or the next page's token.
    envelope_paths: Collection[str]
    # The reader puts those values here.
    envelope: dict[str, Any]
    # Where the file came from, and so the base of its links.
    url: str = ""
    # The one of the source's paths that is to be read.
    path: str | None = None

    @cached_property
    def text(self) -> Text:
        """The file as text, decoded on first use. Raises SourceError if it does not decode."""
        return Text(self.open_bytes, self.options.encoding, self.content_type)
