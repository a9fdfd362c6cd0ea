"""A cell's value as text, alike for every kind of workbook.

The text is part of a record's id, so it follows the value and not its formatting. The exception
is a format that gives a code its leading zeros.
"""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

CellValue = str | bool | int | float | date | time | timedelta | None

_SIGNIFICANT_DIGITS = 15  # A spreadsheet shows no more. The rest is the noise of binary arithmetic.
_LARGEST_EXACT_INTEGER = 2**53
_HALF_A_SECOND = timedelta(milliseconds=500)
_ELAPSED_TIME = re.compile(r"\[(?:h+|m+|s+)\]", re.IGNORECASE)
_BOOLEAN_FORMAT = '"TRUE";"TRUE";"FALSE"'  # as LibreOffice writes it
_PLACEHOLDERS = ("0", "#")
_FORMAT_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|.')
_NOT_IN_A_CODE = frozenset(",%?@Ee")


class _CodeFormat(NamedTuple):
    whole: list[str]  # the tokens before the decimal point
    decimals: int


def cell_text(value: CellValue, number_format: str = "General") -> str:
    if isinstance(value, str):
        return value.replace("\r\n", "\n").strip()
    if value is None:
        return ""
    if isinstance(value, bool) or number_format == _BOOLEAN_FORMAT:
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | float):
        code_format = _code_format(number_format)
        digits = _number_text(value)
        return _as_code(digits, code_format) if code_format and value >= 0 else digits
    return _time_text(value)


def serial_text(days: float, number_format: str, epoch: datetime) -> str:
    """Write a number that an Excel workbook formats as a date, a time or a duration."""
    if abs(days) >= (datetime.max - epoch).days + 1:  # such as 20210304, in a column of dates
        return _number_text(days)
    if days < 1 or _ELAPSED_TIME.search(number_format):
        return _time_text(timedelta(days))
    is_before_false_leap_day = epoch.year < 1900 and days < 60  # Excel counts 29 February 1900.
    return _time_text(epoch + timedelta(days + is_before_false_leap_day))


def _number_text(number: float) -> str:
    """Write a number in full, with no exponent, grouping or trailing zeros."""
    if isinstance(number, int):
        return str(number)
    if number.is_integer() and abs(number) < _LARGEST_EXACT_INTEGER:
        return str(int(number))
    return format(Decimal(f"{number:.{_SIGNIFICANT_DIGITS}g}"), "f")


def _time_text(value: date | time | timedelta) -> str:
    """Write a date in ISO 8601, and a time or a duration as `hh:mm:ss`, to the nearest second."""
    if isinstance(value, datetime):
        moment = (min(value, datetime.max - _HALF_A_SECOND) + _HALF_A_SECOND).replace(microsecond=0)
        return moment.isoformat().removesuffix("T00:00:00")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, time):
        value = datetime.combine(date.min, value) - datetime.min
    minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
    sign = "-" if value < timedelta() else ""
    return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"


@lru_cache(1024)
def _code_format(number_format: str) -> _CodeFormat | None:
    """Parse a format that adds leading zeros, such as `00000`, `000-00-0000` or `00.00`."""
    tokens = _FORMAT_TOKEN.findall(number_format.replace("General", "#"))
    if ";" in tokens:
        tokens = tokens[: tokens.index(";")]
    tokens = [token for token in tokens if token[0] not in "[_*"]  # colours, locales and padding
    if _NOT_IN_A_CODE.intersection(tokens):
        return None
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole = tokens[:point]
    digits = re.sub(r"[^\d#]", "", "".join(whole))
    adds_zeros = len(digits) > 1 and digits.startswith("0")
    has_placeholder = any(token in _PLACEHOLDERS for token in whole)
    if not (adds_zeros and has_placeholder):
        return None
    return _CodeFormat(whole, tokens[point:].count("0"))


def _as_code(number: str, code_format: _CodeFormat) -> str:
    """Fill a format's placeholders from the right. Unlike a spreadsheet, this never rounds."""
    digits, _, fraction = number.partition(".")
    tokens = code_format.whole
    first_placeholder = min(tokens.index(mark) for mark in _PLACEHOLDERS if mark in tokens)
    pieces = []
    for position, token in reversed(list(enumerate(tokens))):
        if token not in _PLACEHOLDERS:
            pieces.append(token.removeprefix("\\").strip('"'))
            continue
        taken = digits if position == first_placeholder else digits[-1:]
        digits = digits.removesuffix(taken)
        pieces.append(taken or token.strip("#"))
    whole = "".join(reversed(pieces)).strip()
    fraction = fraction.ljust(code_format.decimals, "0")
    return f"{whole}.{fraction}" if fraction else whole
