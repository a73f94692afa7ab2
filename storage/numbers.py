"""Reads numbers and prices from text. Filters store what `as_number` gives, so a change needs a migration."""

import math
import re
import unicodedata
from contextlib import suppress
from typing import NamedTuple

_NUMBER = re.compile(r" *[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)? *")
_PRICE_KEY = re.compile(r"(.*_)?price(_.{1,3})?")
_PLAIN_PRICE = re.compile(r"[0-9]{1,15}(\.[0-9]{1,2})?")
_SIGN = r"[^\d\s.,+-]{1,4}\.?"
_PRICE = re.compile(rf"({_SIGN})?\s?([0-9](?:[0-9.,'’\s]{{0,30}}[0-9])?)(?:[.,][-–]{{1,2}})?\s?({_SIGN})?")
_WHOLE = re.compile(r"[0-9]+|[1-9][0-9]{0,2}([.,'’\s])(?:[0-9]{2,3}\1)*[0-9]{3}")
_ABBREVIATIONS = {"kr", "zł", "kč", "ft", "lei", "fr", "r", "rs", "rp", "rm", "円", "元"}
_ABBREVIATIONS |= {"руб", "грн", "лв"}  # noqa: RUF001


class Price(NamedTuple):
    amount: str  # with a decimal point, if it has a fraction
    currency: str  # as it was written, or empty


def as_number(key: str, text: str) -> float | None:
    """Reads a decimal number, and under the key of a price also one with a currency or a decimal comma."""
    if _NUMBER.fullmatch(text):
        return number if math.isfinite(number := float(text)) else None
    if is_price_key(key):
        with suppress(ValueError):
            return float(read_price(text.strip()).amount)
    return None


def is_price_key(key: str) -> bool:
    """Tells whether a key is like `price`, `sale_price` or `price_eur`."""
    return "price" in key and _PRICE_KEY.fullmatch(key) is not None


def read_price(text: str, decimal: str | None = None) -> Price:
    """Reads a price. `decimal` is its decimal sign, if that is known. Raises `ValueError` with the cause."""
    if _PLAIN_PRICE.fullmatch(text):
        return Price(text, "")
    if not (parts := _PRICE.fullmatch(text)) or not all(map(_is_currency, filter(None, parts.group(1, 3)))):
        raise ValueError("is no price")
    digits, currency = parts[2], parts[3] or parts[1] or ""
    place = max(digits.rfind("."), digits.rfind(","))
    whole, sign, fraction = digits[: max(place, 0)], digits[place], digits[place + 1 :]
    is_whole = _WHOLE.fullmatch(digits) is not None
    has_fraction = place > 0 and fraction.isdecimal() and sign not in whole and _WHOLE.fullmatch(whole)
    if is_whole and has_fraction and decimal is None:
        raise ValueError("may have a decimal sign, or a sign between thousands")
    if has_fraction and (not is_whole or sign == decimal):
        return Price(f"{re.sub('[^0-9]', '', whole)}.{fraction}", currency)
    if not is_whole:
        raise ValueError("is no price")
    return Price(re.sub("[^0-9]", "", digits), currency)


def _is_currency(sign: str) -> bool:
    is_code = re.fullmatch("[A-Z]{3}", sign) is not None
    has_symbol = any(unicodedata.category(character) == "Sc" for character in sign)
    return is_code or has_symbol or sign.casefold().rstrip(".") in _ABBREVIATIONS
