"""Moments, intervals and cron expressions, in the terms of EventBridge Scheduler."""

import re

from deltasync.errors import InvalidRequest

MINUTE_S = 60
HOUR_S = 3600
DAY_S = 86_400
_UNITS_S = {"minute": MINUTE_S, "hour": HOUR_S, "day": DAY_S}
_RATE = re.compile(r"rate\(([0-9]+) +(minute|hour|day)s?\)")
_CRON = re.compile(r"cron\((.*)\)")


def seconds(interval: str) -> int:
    """Parse an interval such as 15m, 6h or 1 day into seconds."""
    found = re.fullmatch(r"([1-9][0-9]{0,5}) ?(m|h|d|minutes?|hours?|days?)", interval.strip())
    if not found:
        raise InvalidRequest(
            f"{interval[:100]!r} is not an interval: write whole minutes, hours or days, as 15m or 6h"
        )
    amount, given_unit = found.groups()
    unit = next(unit for unit in _UNITS_S if unit[0] == given_unit[0])
    return int(amount) * _UNITS_S[unit]


def rate(interval: str) -> str:
    """Write an interval as a rate expression, in the largest unit that divides it."""
    total_s = seconds(interval)
    unit = next(unit for unit in ("day", "hour", "minute") if total_s % _UNITS_S[unit] == 0)
    amount = total_s // _UNITS_S[unit]
    plural = "s" if amount > 1 else ""
    return f"rate({amount} {unit}{plural})"


def cron(text: str) -> str:
    """Write six fields as a cron expression.

    Scheduler checks each field. This catches only the two ways in which a Unix crontab line differs.
    """
    wrapped = _CRON.fullmatch(text.strip())
    fields = (wrapped[1] if wrapped else text).split()
    is_valid = len(fields) == 6 and [fields[2], fields[4]].count("?") == 1
    if not is_valid:
        raise InvalidRequest(
            f"{text[:100]!r} is not an EventBridge cron expression: give minute, hour, day, month, weekday and year, "
            "with ? for either the day or the weekday, as in '0 6 * * ? *'"
        )
    return f"cron({' '.join(fields)})"


def late_after_s(expression: str) -> int | None:
    """Return the time without a check after which a schedule is late, or None if it has no period.

    The time allows for one failed trigger.
    """
    gap_s = _longest_gap_s(expression)
    return gap_s and 2 * gap_s + 15 * MINUTE_S


def _longest_gap_s(expression: str) -> int | None:
    """Return a rate's interval, or the shortest period in which a cron expression is sure to trigger."""
    if found := _RATE.fullmatch(expression):
        return int(found[1]) * _UNITS_S[found[2]]
    found = _CRON.fullmatch(expression)
    fields = found[1].split() if found else []
    if len(fields) != 6:
        return None
    _, hour, day, month, weekday, year = (
        None if field in ("*", "?") else field for field in fields
    )
    if year:
        return None
    if month:
        return 366 * DAY_S
    is_nth_weekday = weekday and re.search(r"[#L]", weekday)
    if day or is_nth_weekday:
        return 35 * DAY_S
    if weekday:
        return 7 * DAY_S
    return DAY_S if hour else HOUR_S
