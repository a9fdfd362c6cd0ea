"""Conditions such as `price<100`, and the numbers in records that they test."""

import operator
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple, Self

from deltasync.errors import InvalidRequest

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_THRESHOLD = re.compile(r"(?P<field>[^<>]*[^\s<>=])\s*(?P<sign>[<>]=?)(?P<limit>[^<>=A-Za-z]+)")

# One number, with any currency or unit around it. A bracket or a dash there may be its sign.
_AMOUNT = re.compile(
    r"(?P<minus>-?)[^\d.,(-]*(?P<inner_minus>-?)"
    r"(?P<digits>\.?\d([\d.,'\s]*\d)?([eE][-+]?\d{1,3})?)[^\d)-]*"
)
_TYPOGRAPHY = str.maketrans("−–’", "--'")
_SCALED = re.compile(
    r"(?i)\d\s*((k|m|mm|mn|mio|b|bn|mrd|thousand|lakh|crore|[a-z]+illion)s?\b|[千万萬億亿])"
)
_DECIMAL_POINT = re.compile(r"([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d+)?([eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d+)?")
_POINT_OF_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


class Threshold(NamedTuple):
    field: str
    sign: str
    limit: Decimal

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _THRESHOLD.fullmatch(text.strip())
        limit = number_in(found["limit"]) if found else None
        if not found or limit is None:
            raise InvalidRequest(
                f"the threshold {text[:200]!r} needs a field, one of < <= > >=, and a number: "
                "write it in quotes, as in 'price<99.50'"
            )
        return cls(found["field"], found["sign"], limit)

    def __str__(self) -> str:
        return f"{self.field}{self.sign}{self.limit.normalize():f}"

    def is_met(self, values: Sequence[Any]) -> bool:
        """Whether any of a field's values meets the condition. In an array, it has several."""
        return self._count(map(number_in, values)) > 0

    def may_be_crossed(self, before: Sequence[Any], after: Sequence[Any]) -> bool:
        """Whether more values meet the condition than did, or a doubtful value might hide that."""
        if any(number_in(value) is None and value not in before for value in after):
            return True
        readings = (number_in, partial(number_in, point_groups=True))
        return any(
            self._count(map(read, after)) > self._count(map(read, before)) for read in readings
        )

    def _count(self, numbers: Iterable[Decimal | None]) -> int:
        compare = _COMPARISONS[self.sign]
        return sum(compare(number, self.limit) for number in numbers if number is not None)


def number_in(value: Any, *, point_groups: bool = False) -> Decimal | None:
    """Returns the number that a value is or spells, such as `$1,299.50` or `12,5 %`, or else None.

    The text `1,299` is over a thousand. So is the text `1.299`, but only with `point_groups`.
    """
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal | str):
        return None
    amount = _AMOUNT.fullmatch(str(value).strip().translate(_TYPOGRAPHY))
    if not amount or _SCALED.search(amount[0]):
        return None
    digits = re.sub(r"['\s](?=\d{3}(?!\d))", "", amount["digits"])
    if point_groups and isinstance(value, str) and _POINT_OF_THOUSANDS.fullmatch(digits):
        number = Decimal(digits.replace(".", ""))
    elif _DECIMAL_POINT.fullmatch(digits):
        number = Decimal(digits.replace(",", ""))
    elif _DECIMAL_COMMA.fullmatch(digits):
        number = Decimal(digits.replace(".", "").replace(",", "."))
    else:
        return None
    return -number if amount["minus"] or amount["inner_minus"] else number
