"""Moments, intervals and cron expressions, in the terms of EventBridge Scheduler."""

import re

from deltasync.errors import InvalidRequest

MINUTE_S, HOUR_S, DAY_S = 60, 3600, 86_400
_UNITS_S = {"minute": MINUTE_S, "hour": HOUR_S, "day": DAY_S}
_RATE = re.compile(r"rate\(([0-9]+) +(minute|hour|day)s?\)")
_CRON = re.compile(r"cron\((.*)\)")


def seconds(interval: str) -> int:
    """Of an interval such as 15m, 6h or 1 day."""
    found = re.fullmatch(r"([1-9][0-9]{0,5}) ?(m|h|d|minutes?|hours?|days?)", interval.strip())
    if not found:
        raise InvalidRequest(
            f"{interval[:100]!r} is not an interval: write whole minutes, hours or days, as 15m or 6h"
        )
    return int(found[1]) * next(
        unit_s for unit, unit_s in _UNITS_S.items() if unit[0] == found[2][0]
    )


def rate(interval: str) -> str:
    total_s = seconds(interval)
    unit = next(unit for unit in ("day", "hour", "minute") if total_s % _UNITS_S[unit] == 0)
    amount = total_s // _UNITS_S[unit]
    return f"rate({amount} {unit}{'s' * (amount > 1)})"


def cron(text: str) -> str:
    """Scheduler checks each field. This catches the two ways in which a Unix crontab line differs."""
    fields = (found[1] if (found := _CRON.fullmatch(text.strip())) else text).split()
    if len(fields) != 6 or (fields[2] == "?") == (fields[4] == "?"):
        raise InvalidRequest(
            f"{text[:100]!r} is not an EventBridge cron expression: give minute, hour, day, month, weekday and year, "
            "with ? for either the day or the weekday, as in '0 6 * * ? *'"
        )
    return f"cron({' '.join(fields)})"


def late_after_s(expression: str) -> int | None:
    """The time without a check that calls for an alarm: one firing may fail. None if it has no rhythm."""
    gap_s = _longest_gap_s(expression)
    return gap_s and 2 * gap_s + 15 * MINUTE_S


def _longest_gap_s(expression: str) -> int | None:
    """For cron, the length of the shortest period in which it is sure to fire."""
    if found := _RATE.fullmatch(expression):
        return int(found[1]) * _UNITS_S[found[2]]
    if not (found := _CRON.fullmatch(expression)) or len(fields := found[1].split()) != 6:
        return None
    _, hour, day, month, weekday, year = (
        None if field in ("*", "?") else field for field in fields
    )
    if year:
        return None
    if month:
        return 366 * DAY_S
    if day or (weekday and re.search(r"[#L]", weekday)):
        return 35 * DAY_S
    return 7 * DAY_S if weekday else DAY_S if hour else HOUR_S
