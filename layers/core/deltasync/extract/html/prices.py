"""Recognises a price, which is content even on a button or in a list of options."""

import re

_SIGN = r"[$¢-¥֏฿₠-⃀﷼￥円元원]"
_CODE = (
    r"USD|EUR|GBP|JPY|CNY|RMB|INR|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN|CZK|HUF|RON|BRL|MXN|ZAR"
    r"|KRW|SGD|HKD|AED|RUB|UAH|kr|zł|Kč|Ft|lei|руб|грн|TL|Rs|Rp|RM"
)
_CURRENCY = rf"(?:{_SIGN}|(?<![^\W\d])(?:{_CODE})(?![^\W\d])\.?)"
# A sum of nothing is an empty basket.
_PRICE = re.compile(rf"{_CURRENCY}\s?[0.,]{{0,6}}[1-9]|[1-9][\d.,-]{{0,12}}\s?{_CURRENCY}")


def has_price(text: str) -> bool:
    """Whether the text has an amount above zero beside a currency's sign or abbreviation."""
    return _PRICE.search(" ".join(text.split())) is not None
