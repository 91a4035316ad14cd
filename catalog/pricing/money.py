"""Exact amounts, and how they are written."""

from decimal import Context, Decimal

import msgspec

from catalog.pricing.errors import BadInput

_TEN_DIGITS = Context(prec=10)
# Our own context, so that an application's decimal settings cannot round a price.
EXACT = Context(prec=60)
SMALLEST, LARGEST = Decimal("1e-18"), Decimal("1e15")


def tidy(value: Decimal) -> Decimal:
    """Round to ten significant digits, which removes float noise, and drop trailing zeros."""
    return Decimal(f"{_TEN_DIGITS.normalize(value):f}")


def check_amount(value: Decimal) -> None:
    if not value.is_finite() or value.is_signed() or (value and not SMALLEST <= value <= LARGEST):
        raise BadInput(f"{str(value)[:40]} is not an amount: give 0, or a number between 1e-18 and 1e15")


def plain(value: Decimal) -> str:
    """No exponent and no trailing zeros: 0.0000002, never 2E-7."""
    return f"{value.normalize(EXACT):f}"


to_json = msgspec.json.Encoder(decimal_format=plain).encode
