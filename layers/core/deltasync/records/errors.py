"""The `SourceError`s that readers share, each with its stable reason."""

from deltasync.errors import SourceError
from deltasync.records.record import MAX_RECORD_CHARS

_EXCERPT_CHARS = 120


def excerpt(value: object) -> str:
    """Quote fetched data for a message: short, and on one line."""
    if isinstance(value, str | list):
        value = value[: _EXCERPT_CHARS + 1]
    text = repr(value)
    return text if len(text) <= _EXCERPT_CHARS else f"{text[:_EXCERPT_CHARS]}…"


def malformed(message: str) -> SourceError:
    return SourceError("bad_records", message)


def not_records(message: str) -> SourceError:
    return SourceError("not_records", message)


def truncated(evidence: str) -> SourceError:
    message = f"the file is truncated: {evidence}. Try again, or tell its publisher"
    return SourceError("truncated", message, transient=True)


def too_long(place: str) -> SourceError:
    message = f"{place} is longer than {MAX_RECORD_CHARS:,} characters: check `path` and `format`"
    return SourceError("too_large", message)
