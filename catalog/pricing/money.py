"""Exact amounts, and how they are written."""

from decimal import ROUND_HALF_EVEN, Context, Decimal, DivisionByZero, InvalidOperation, Overflow

import msgspec

from catalog.pricing.errors import BadInput


def _context(digits: int) -> Context:
    """Every setting is named, since `Context` takes the others from defaults that an application may have changed."""
    traps = [InvalidOperation, DivisionByZero, Overflow]
    return Context(digits, ROUND_HALF_EVEN, -999_999, 999_999, capitals=1, clamp=0, flags=[], traps=traps)


_TEN_DIGITS = _context(10)
# Our own context, so that an application's decimal settings cannot round a price.
EXACT = _context(60)
_as_text = EXACT.to_sci_string
SMALLEST, LARGEST = Decimal("1e-18"), Decimal("1e15")


def tidy(value: Decimal) -> Decimal:
    """Round to ten significant digits, which removes float noise, and drop trailing zeros."""
    return Decimal(f"{_TEN_DIGITS.normalize(value):f}")


def check_amount(value: Decimal) -> None:
    if not value.is_finite() or value.is_signed() or (value and not SMALLEST <= value <= LARGEST):
        raise BadInput(f"{str(value)[:40]} is not an amount: give 0, or a number between 1e-18 and 1e15")


def plain(value: Decimal) -> str:
    """No exponent and no trailing zeros: 0.0000002, never 2E-7."""
    text = _as_text(value)  # twice as fast as formatting, and nearly always enough
    if "E" in text:
        return f"{value.normalize(EXACT):f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


to_json = msgspec.json.Encoder(decimal_format=plain).encode
