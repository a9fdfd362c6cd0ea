"""Conditions such as `price<100`, and the numbers in records that they test."""

import operator
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple, Self

from deltasync.errors import InvalidRequest

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_THRESHOLD = re.compile(r"(?P<field>.*[^\s<>=])\s*(?P<sign>[<>]=?)\s*(?P<limit>-?\d+(\.\d+)?)")

# One number, with any currency or unit around it. A bracket or a dash there may be its sign.
_AMOUNT = re.compile(
    r"(?P<minus>[-−]?)[^\d.,(\-−]*(?P<inner_minus>[-−]?)"
    r"(?P<digits>\.?\d([\d.,'\s]*\d)?([eE][-+]?\d{1,3})?)[^\d)\-−]*"
)
_SCALED = re.compile(r"(?i)\d\s*(k|m|mn|b|bn|thousand|[a-z]+illion)s?\b")
# The first that fits decides, so `1,299` is a thousand and more, and `1.299` is less than two.
_DECIMAL_POINT = re.compile(r"([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d+)?([eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?")


class Threshold(NamedTuple):
    field: str
    sign: str
    limit: Decimal

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _THRESHOLD.fullmatch(text.strip())
        if not found:
            raise InvalidRequest(
                f"the threshold {text[:200]!r} needs a field, one of < <= > >=, and a number: "
                "write it in quotes, as in 'price<99.50'"
            )
        return cls(found["field"], found["sign"], Decimal(found["limit"]))

    def __str__(self) -> str:
        return f"{self.field}{self.sign}{self.limit.normalize():f}"

    def is_crossed(self, before: Iterable[Any], after: Iterable[Any]) -> bool:
        """Whether more of a field's values meet the condition than did. In an array, it has several."""
        return sum(map(self._is_met, after)) > sum(map(self._is_met, before))

    def _is_met(self, value: Any) -> bool:
        number = number_in(value)
        return number is not None and _COMPARISONS[self.sign](number, self.limit)


def number_in(value: Any) -> Decimal | None:
    """Returns the number that a value is or spells, such as `$1,299.50` or `12,5 %`, or else None."""
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal | str):
        return None
    amount = _AMOUNT.fullmatch(str(value).strip())
    if not amount or _SCALED.search(amount[0]):
        return None
    digits = re.sub(r"['\s](?=\d{3}(?!\d))", "", amount["digits"])
    if _DECIMAL_POINT.fullmatch(digits):
        number = Decimal(digits.replace(",", ""))
    elif _DECIMAL_COMMA.fullmatch(digits):
        number = Decimal(digits.replace(".", "").replace(",", "."))
    else:
        return None
    return -number if amount["minus"] or amount["inner_minus"] else number
