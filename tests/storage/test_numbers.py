import pytest

from likewise.storage.numbers import as_number, read_price


@pytest.mark.parametrize(
    ("text", "amount", "currency"),
    [
        ("50", "50", ""),
        ("9,90", "9.90", ""),
        ("15.00 USD", "15.00", "USD"),
        ("$1,234.50", "1234.50", "$"),
        ("€ 1.234,56", "1234.56", "€"),
        ("1\N{NO-BREAK SPACE}234,56 kr.", "1234.56", "kr."),
        ("CHF 1'234.50", "1234.50", "CHF"),
        ("12,- €", "12", "€"),
        ("1,234,567", "1234567", ""),
        ("₹1,23,456", "123456", "₹"),
        ("0,125", "0.125", ""),
        ("1234.567", "1234.567", ""),
    ],
)
def test_prices_are_read_as_shops_write_them(text, amount, currency):
    assert read_price(text) == (amount, currency)


def test_three_digits_after_a_lone_sign_need_the_decimal_sign():
    with pytest.raises(ValueError, match="sign between thousands"):
        read_price("1.234 €")
    assert [read_price("1.234 €", sign).amount for sign in ".,"] == ["1.234", "1234"]


@pytest.mark.parametrize("text", ["on request", "from 5", "5 - 9", "1,2,3", "12 pcs", "1.23.4", "-5"])
def test_other_text_is_no_price(text):
    with pytest.raises(ValueError, match="is no price"):
        read_price(text)


def test_only_a_price_may_have_a_currency_or_a_decimal_comma():
    keys = ["price", "sale_price", "price_€", "size", "price_on_request"]
    assert [as_number(key, "9,90 €") for key in keys] == [9.9, 9.9, 9.9, None, None]
