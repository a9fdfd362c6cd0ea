"""Reading a stream's objects as docs/internals/protocol.md describes them, with nothing of the library."""

import json

import zstandard

PREFIX = "streams/default/"
BILLED = ("NEW", "UPDATED", "STATUS_CHANGE")
DELETED = ("SUPERSEDED", "REMOVED")

_DECOMPRESSOR = zstandard.ZstdDecompressor()


class Violation(BaseException):
    """Not an Exception, so that no handler in the code under test can swallow it."""


def require(holds, invariant, words):
    if not holds:
        raise Violation(f"invariant {invariant}: {words}")


class Stored:
    def __init__(self, objects):
        self._objects = objects

    def json(self, ref):
        return json.loads(self._read(ref))

    def rows(self, manifest):
        lines = (line for ref, _ in manifest["parts"] for line in self._read(ref).split(b"\n"))
        return list(map(json.loads, lines))

    def _read(self, ref):
        data = self._objects.get(PREFIX + ref)
        require(data is not None, 5, f"{ref} is missing")
        return _DECOMPRESSOR.decompress(data)


def unit_of(row):
    """Return the page's URL or the record's key that a row belongs to."""
    return json.loads(row["sectionPath"])[0] if "record" in row else row["sourceUrl"]
