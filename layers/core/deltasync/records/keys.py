"""A record's key, and canonical JSON by the shortest way."""

from collections.abc import Sequence
from typing import Any

import orjson

from deltasync.errors import SourceError
from deltasync.identity import canonical
from deltasync.records.basics import MAX_DEPTH, Record, malformed, pick, shown

MAX_KEY_CHARS = 2000
_PLAIN = frozenset((str, int, bool, type(None)))


def canonical_text(record: Record) -> str:
    """Without floats, nesting or names beyond ASCII, orjson's own output is canonical. Raises ValueError."""
    if _PLAIN.issuperset(map(type, record.values())):
        try:
            text = orjson.dumps(record, option=orjson.OPT_SORT_KEYS).decode()
        except orjson.JSONEncodeError:  # an integer beyond 64 bits
            return canonical.dumps(record)
        if text.isascii() or "".join(record).isascii():
            return text
    text = canonical.dumps(record)
    if text.count("{") + text.count("[") > MAX_DEPTH and _depth(record) > MAX_DEPTH:
        raise ValueError(
            f"it is nested more than {MAX_DEPTH} deep"
        )  # A row must have room to wrap it.
    return text


def _depth(record: Record) -> int:
    level: list[Any] = [record]
    depth = 0
    while level:
        items = (
            item
            for value in level
            for item in (value.values() if isinstance(value, dict) else value)
        )
        level, depth = [item for item in items if isinstance(item, dict | list)], depth + 1
    return depth


def key_of(record: Record, key: Sequence[str], place: str) -> str:
    """The section path. A part of a composite key may be empty text, as long as another is not."""
    try:
        if (
            len(key) == 1 and type(value := record.get(key[0])) is str and value
        ):  # the usual case, at half the cost
            path = orjson.dumps([value]).decode()
        else:
            path = canonical.dumps(_parts(record, key, place))
    except (ValueError, orjson.JSONEncodeError) as error:
        raise malformed(f"the key of {place} cannot be kept: {error}") from None
    if len(path) > MAX_KEY_CHARS:
        raise malformed(
            f"the key of {place} has over {MAX_KEY_CHARS:,} characters: choose another `key`"
        )
    return path


def _parts(record: Record, key: Sequence[str], place: str) -> list[Any]:
    parts = [_part(record, name, place) for name in key]
    if parts.count("") == len(parts):
        raise _missing(f"{place} has an empty key {key[0]!r}: {shown(record)}")
    return parts


def _part(record: Record, name: str, place: str) -> Any:
    value = pick(record, name)
    if (
        isinstance(value, list) and len(value) == 1
    ):  # as XML gives the one child of a plural element
        value = value[0]
    if value is None:
        raise _missing(
            f"{place} has no value for the key {name!r}: its fields are {shown(list(record))}"
        )
    if isinstance(value, dict | list):
        raise _missing(
            f"the key {name!r} of {place} is {shown(value)}: name one text or number in it"
        )
    return value


def _missing(message: str) -> SourceError:
    return SourceError("missing_key", message)
