"""A record's key, which is also its section path in the log."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import orjson

from deltasync.errors import SourceError
from deltasync.identity import canonical
from deltasync.records.errors import excerpt, malformed
from deltasync.records.paths import value_at
from deltasync.records.record import Record

MAX_KEY_CHARS = 2000


def key_of(record: Record, fields: Sequence[str], place: str) -> str:
    """Return the values of the key's fields as a canonical JSON array."""
    only_value = record.get(fields[0]) if len(fields) == 1 else None
    try:
        if type(only_value) is str and only_value:
            key = orjson.dumps([only_value]).decode()  # the usual case, at half the cost
        else:
            key = canonical.dumps(_key_values(record, fields, place))
    except (ValueError, orjson.JSONEncodeError) as error:
        raise malformed(f"the key of {place} cannot be kept: {error}") from None
    if len(key) > MAX_KEY_CHARS:
        raise malformed(
            f"the key of {place} has over {MAX_KEY_CHARS:,} characters: choose another `key`"
        )
    return key


def valid_keys(records: Iterable[Record], fields: Sequence[str]) -> Iterator[str]:
    """Yield the keys of those records that have one."""
    for record in records:
        with suppress(SourceError):
            yield key_of(record, fields, "")


def _key_values(record: Record, fields: Sequence[str], place: str) -> list[Any]:
    values = [_key_value(record, name, place) for name in fields]
    # A part of a composite key may be empty, as long as another is not.
    if values.count("") == len(values):
        raise _missing_key(f"{place} has an empty key {fields[0]!r}: {excerpt(record)}")
    return values


def _key_value(record: Record, name: str, place: str) -> Any:
    value = value_at(record, name)
    if isinstance(value, list) and len(value) == 1:
        value = value[0]  # XML gives the one child of a plural element as an array.
    if value is None:
        raise _missing_key(
            f"{place} has no value for the key {name!r}: its fields are {excerpt(list(record))}"
        )
    if isinstance(value, dict | list):
        raise _missing_key(
            f"the key {name!r} of {place} is {excerpt(value)}: name one text or number in it"
        )
    return value


def _missing_key(message: str) -> SourceError:
    return SourceError("missing_key", message)
