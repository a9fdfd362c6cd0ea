"""The keys of the two tables that lead into the log.

`live` has an entry for each manifest part with a live row, so a snapshot reads those parts and no others.
`index` finds the last arrival of a chunk id, and the rows of a URL or record key.
"""

from deltasync.identity.ids import content_hash


def live_key(cursor: int, part: int) -> str:
    """Its value is [the part's reference, the seq of its first row, its live lines as a hexadecimal bit mask]."""
    return f"{cursor:012d}.{part:06d}"


def chunk_key(chunk_id: str) -> str:
    """Its value is [cursor, seq]."""
    return "c" + chunk_id[:24]


def history_prefix(subject: str) -> str:
    """For a page's URL or a record's section path. A key adds `position`; its value counts the rows from there."""
    return "h" + content_hash(subject)[:20]


def position(cursor: int, seq: int) -> str:
    return f"{cursor:012d}{seq:09d}"


def parse_position(key: str) -> tuple[int, int]:
    return int(key[-21:-9]), int(key[-9:])
