"""Canonical JSON, as in RFC 8785 except for numbers that a double would round.

An integer that is written without a fraction or an exponent keeps all its digits, and so does a long decimal.
"""

import json
import math
from decimal import Context, Decimal
from typing import Any, NoReturn

import orjson

_INT64 = range(-(2**63), 2**63)
_SAFE_DIGITS = 15  # A double tells all numbers of this length apart,
_DOUBLE_DIGITS = 17  # and programs print one with up to this many digits.


def loads(text: bytes | str) -> Any:
    """Parses JSON without losing digits of numbers. Raises ValueError."""
    try:
        return json.loads(text, parse_float=parse_decimal, parse_constant=_refuse_constant)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def parse_decimal(literal: str) -> float | Decimal:
    """Returns a JSON number as a double, or as a Decimal if the double would lose digits of it."""
    double = float(literal)
    if len(literal) <= _SAFE_DIGITS or double == 0 or not math.isfinite(double):
        return double
    if repr(double) == literal:
        return double
    exact = Decimal(literal).normalize(Context(prec=len(literal)))
    shortest = Decimal(repr(double))
    return double if exact == shortest or _is_padded(exact, shortest) else exact


def _is_padded(exact: Decimal, shortest: Decimal) -> bool:
    """Tells whether a number only prints a double in full, as 0.10000000000000001 does 0.1."""
    if not _count_digits(shortest) < _count_digits(exact) == _DOUBLE_DIGITS:
        return False
    half_a_digit = Decimal(5).scaleb(shortest.adjusted() - _count_digits(shortest))
    return abs(exact - shortest) <= half_a_digit


def dumps(value: Any) -> str:
    """Returns the canonical JSON of a value.

    Raises ValueError for infinities, lone surrogates and nesting past 250 levels.
    """
    try:
        return orjson.dumps(_prepare(value)).decode()
    except (orjson.JSONEncodeError, UnicodeEncodeError, RecursionError) as error:
        raise ValueError(f"the value has no canonical JSON form: {error}") from None


def sort_keys(keys: Any) -> list[str]:
    """Sorts object keys by UTF-16 code units. In ASCII, that is Python's own order."""
    ordered = sorted(keys)
    if not "".join(ordered).isascii():
        ordered.sort(key=lambda key: key.encode("utf-16-be"))
    return ordered


def _prepare(value: Any) -> Any:
    """Orders the keys and spells the numbers. orjson already escapes strings as the RFC asks."""
    if isinstance(value, dict):
        prepared = {}
        for key in sort_keys(value):
            item = value[key]
            # Most values are strings, and sparing them the call saves time.
            prepared[key] = item if type(item) is str else _prepare(item)
        return prepared
    if isinstance(value, list | tuple):
        return [item if type(item) is str else _prepare(item) for item in value]
    if isinstance(value, float):
        return orjson.Fragment(_spell(value))
    if isinstance(value, Decimal):
        return orjson.Fragment(format(value, "f" if -6 <= value.adjusted() < 21 else "e"))
    if type(value) is int and value not in _INT64:
        return orjson.Fragment(str(value))
    return value


def _spell(number: float) -> str:
    """Writes a double as ECMAScript does. Python picks the same digits, in another layout."""
    if not math.isfinite(number):
        raise ValueError("a number is too large for JSON")
    if number == 0:
        return "0"
    shortest = repr(number)
    if 1e-6 <= abs(number) < 1e21:
        without_exponent = format(Decimal(shortest), "f") if "e" in shortest else shortest
        return without_exponent.removesuffix(".0")
    digits, _, exponent = shortest.partition("e")
    return f"{digits}e{int(exponent):+d}"


def _count_digits(number: Decimal) -> int:
    return len(number.as_tuple().digits)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")
