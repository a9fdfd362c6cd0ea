"""What all readers share: the form of their output, their bounds, and the words of their failures."""

from typing import Any

from deltasync.errors import SourceError

Record = dict[str, Any]
LocatedRecord = tuple[str, Record]  # where it stands, such as "line 7"

MAX_RECORD_CHARS = 16 << 20
MAX_DEPTH = 100
ERROR_FIELDS = ("error", "errors", "fault")
_SHOWN_CHARS = 120


def pick(value: Any, path: str) -> Any:
    """The one value at a dotted path, or None. A name may hold dots itself, and a number indexes an array."""
    if isinstance(value, list):
        index, _, rest = path.partition(".")
        if index.removeprefix("-").isdecimal() and -len(value) <= int(index) < len(value):
            return pick(value[int(index)], rest) if rest else value[int(index)]
        return pick(value[0], path) if len(value) == 1 else None
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    for name in ancestors(path):
        if name in value and (found := pick(value[name], path[len(name) + 1 :])) is not None:
            return found
    return None


def ancestors(*paths: str) -> list[str]:
    """For `a.b.c`, these are `a` and `a.b`."""
    return [path[:end] for path in paths for end, char in enumerate(path) if char == "."]


def shown(value: object) -> str:
    """Fetched data as a message may quote it: short, and on one line."""
    text = repr(value[: _SHOWN_CHARS + 1] if isinstance(value, str | list) else value)
    return text if len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}…"


def malformed(message: str) -> SourceError:
    return SourceError("bad_records", message)


def not_records(message: str) -> SourceError:
    return SourceError("not_records", message)


def truncated(what: str) -> SourceError:
    return SourceError(
        "truncated",
        f"the file is truncated: {what}. Try again, or tell its publisher",
        transient=True,
    )


def too_long(place: str) -> SourceError:
    return SourceError(
        "too_large",
        f"{place} is longer than {MAX_RECORD_CHARS:,} characters: check `path` and `format`",
    )
