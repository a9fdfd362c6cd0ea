"""The keys of the two tables that lead into the log.

`live` has an entry for each manifest part with a live row, so a snapshot reads those parts and no others.
`index` finds the last arrival of a chunk id, and the rows of a URL or record key.
"""

from typing import Any, NamedTuple

from deltasync.identity.ids import content_hash


class LivePart(NamedTuple):
    """A value of the `live` table: the rows of one manifest part that are still live."""

    ref: str
    first_seq: int
    mask: int  # a bit for each line, stored as hexadecimal text

    @classmethod
    def from_value(cls, value: list[Any]) -> "LivePart":
        ref, first_seq, mask = value
        return cls(ref, first_seq, int(mask, 16))

    def to_value(self) -> list[Any]:
        return [self.ref, self.first_seq, f"{self.mask:x}"]

    def has_row(self, seq: int) -> bool:
        return bool(self.mask >> (seq - self.first_seq) & 1)

    def lines(self) -> list[int]:
        """Return the numbers of the live lines, in order."""
        bits = reversed(f"{self.mask:b}")
        return [line for line, bit in enumerate(bits) if bit == "1"]


def live_key(cursor: int, part: int) -> str:
    """Return the key of a manifest part in `live`. Its value is a LivePart."""
    return f"{cursor:012d}.{part:06d}"


def parse_live_key(key: str) -> tuple[int, int]:
    cursor, part = key.split(".")
    return int(cursor), int(part)


def chunk_key(chunk_id: str) -> str:
    """Return the key of a chunk in `index`. Its value is the [cursor, seq] of the chunk's last arrival."""
    return "c" + chunk_id[:24]


def history_prefix(subject: str) -> str:
    """Return how the keys in `index` start for a page's URL or a record's section path.

    Each key adds a `position`, and its value counts the rows from there.
    """
    return "h" + content_hash(subject)[:20]


def position(cursor: int, seq: int) -> str:
    return f"{cursor:012d}{seq:09d}"


def parse_position(key: str) -> tuple[int, int]:
    return int(key[-21:-9]), int(key[-9:])
