"""A record as canonical JSON, with a fast path for flat records."""

import json
from typing import Any

import orjson

from deltasync.identity import canonical
from deltasync.records.record import MAX_DEPTH, Record

_PLAIN_TYPES = frozenset((str, int, bool, type(None)))
_DECODER = json.JSONDecoder(parse_float=canonical.parse_decimal)


def parse_record(text: str) -> Record:
    """Return the record that a text holds, with all the digits of its numbers."""
    record: Record = _DECODER.decode(text)
    return record


def staged_text(record: Record) -> str:
    """Return JSON from which `parse_record` gives the record back. Raises ValueError if there is none."""
    try:
        return json.dumps(record)  # not orjson, which cannot carry every integer
    except TypeError:  # a long decimal
        return canonical.dumps(record)


def canonical_text(record: Record) -> str:
    """Return a record as canonical JSON. Raises ValueError if it has no such form."""
    # Without floats, nesting or names beyond ASCII, orjson's own output is canonical.
    if _PLAIN_TYPES.issuperset(map(type, record.values())):
        try:
            text = orjson.dumps(record, option=orjson.OPT_SORT_KEYS).decode()
        except orjson.JSONEncodeError:  # an integer beyond 64 bits
            return canonical.dumps(record)
        if text.isascii() or "".join(record).isascii():
            return text
    text = canonical.dumps(record)
    # The depth is bounded so that a row of the log has room to wrap the record.
    may_be_too_deep = text.count("{") + text.count("[") > MAX_DEPTH
    if may_be_too_deep and _depth(record) > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    return text


def _depth(record: Record) -> int:
    level: list[Any] = [record]
    depth = 0
    while level:
        children: list[Any] = []
        for container in level:
            children.extend(container.values() if isinstance(container, dict) else container)
        level = [child for child in children if isinstance(child, dict | list)]
        depth += 1
    return depth
