"""A point in a stream's history: a cursor, or a date or time that stands for one."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated

from pydantic import PlainValidator, WithJsonSchema

from deltasync.model.base import MAX_NUMBER

# Only forms in which the day cannot be taken for the month.
_DATE_FORMATS = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%B %d %Y",
    "%b %d %Y",
)
_TIME_OF_DAY = re.compile(
    r"[T ](?P<hour>[0-9]{1,2})(?P<rest>:[0-9]{2}(:[0-9]{2}([.,][0-9]{1,9})?)?)"
    r" ?(Z|UTC|GMT|(?P<offset>[+-][0-9]{2}(:?[0-9]{2})?))?$",
    re.IGNORECASE,
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MAX_CHARS = 64


def moment_ms(text: str) -> int:
    """Read a date or time as Unix milliseconds. Raises ValueError.

    A date stands for the end of that day. Without an offset, it is in UTC.
    """
    clock = _TIME_OF_DAY.search(text)
    day = _day(text[: clock.start()] if clock else text)
    if day is None:
        raise ValueError(
            f"{text!r} is not a valid cursor, date or time: write a date as 2026-03-31 or 31 March 2026, "
            "and a time as 2026-03-31T14:30+01:00 (in a URL, + is %2B)"
        )
    moment = datetime.combine(day, _time(clock) if clock else time.max.replace(tzinfo=UTC))
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def _day(text: str) -> date | None:
    words = text.replace(",", " ").strip()
    for date_format in _DATE_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(words, date_format).date()
    return None


def _time(clock: re.Match[str]) -> time:
    try:
        return time.fromisoformat(f"{clock['hour']:0>2}{clock['rest']}{clock['offset'] or 'Z'}")
    except ValueError as error:
        raise ValueError(f"{clock[0][1:]!r} is not a valid time: {error}") from None


def _as_point(value: object) -> int | str:
    """Return a cursor as a number, and a date or time as text that `moment_ms` reads."""
    if isinstance(value, date):
        value = value.isoformat()
    if isinstance(value, str):
        text = value.strip()
        if len(text) > _MAX_CHARS:
            raise ValueError("that is too long for a cursor, a date or a time")
        if not re.fullmatch(r"[+-]?[0-9]+", text):
            moment_ms(text)
            return text
        value = int(text)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, int) or not 0 <= value < MAX_NUMBER:
        raise ValueError(f"a cursor is a whole number from 0 up, below 10^12, not {value!r}")
    return value


_CURSOR_SCHEMA = {"exclusiveMaximum": MAX_NUMBER, "minimum": 0, "type": "integer"}
_MOMENT_SCHEMA = {
    "description": "The last commit by this ISO 8601 time, or by the end of this date. UTC by default.",
    "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}",
    "type": "string",
}

Point = Annotated[
    int | str,
    PlainValidator(_as_point),
    WithJsonSchema({"oneOf": [_CURSOR_SCHEMA, _MOMENT_SCHEMA]}),
]
