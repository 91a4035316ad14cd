"""From a call's counts and one card of rates to line items."""

from decimal import Decimal

from catalog.pricing.exchange import Fx
from catalog.pricing.meters import METERS
from catalog.pricing.money import EXACT
from catalog.pricing.price import Card
from catalog.usage.answer import Line
from catalog.usage.counts import PART_OF, Call, Quantity

ZERO = Decimal(0)
_add, _multiply = EXACT.add, EXACT.multiply

# Without a rate of their own, these are simply part of their total: that is how hosts bill them.
_ORDINARY = frozenset({"reasoning", "input_image", "input_video", "cache_read_image"})
# The nearest rate for a meter that lacks one, and the flag for using it. Generated media has none: it costs many
# times what text does.
_STAND_INS = {
    "cache_read": ("input", "cache_rate_missing"),
    "cache_write": ("input", "cache_rate_missing"),
    "cache_write_1h": ("cache_write", "cache_rate_missing"),
    "cache_write_12h": ("cache_write", "cache_rate_missing"),
    "cache_read_explicit": ("cache_read", "cache_rate_missing"),
    "input_audio": ("input", "audio_rate_missing"),
    "cache_read_audio": ("cache_read", "audio_rate_missing"),
    "cache_write_audio": ("cache_write", "audio_rate_missing"),
}


class NoRate(Exception):
    """Something was used that the price does not cover. The message continues the entry's name."""


def bill(call: Call, card: Card, lines: list[Line], flags: list[str], first: bool = True) -> Decimal:
    """Add the call's lines and return their sum. Only the `first` leg of a request pays its fee."""
    usage, each, rates, variants = call.usage, card.each, card.rates, card.variants
    quantities: dict[str, Quantity | None] = {
        "input": usage.input,
        "cache_read": usage.cache_read,
        "cache_write": usage.cache_write,
        "output": usage.output,
    }
    if call.more or usage.cache_write or "reasoning" in each:
        _itemise(quantities, call, card, flags)
    if ("request" in each or "request" in variants) and first:
        quantities.setdefault("request", 1)
    total = ZERO
    for meter, quantity in quantities.items():
        if quantity:
            if meter in each and meter not in variants:
                line = Line(meter, quantity, rates[meter], _multiply(each[meter], quantity))
            else:
                line = _uncommon_line(meter, quantity, call.variant, card, flags)
            lines.append(line)
            total = line.amount if total is ZERO else _add(total, line.amount)
    if not total and first:
        _refuse_false_zero(call, card, quantities)
    return total


def convert(lines: list[Line], fx: Fx) -> None:
    for line in lines:
        line.rate, line.amount = fx.convert(line.rate), fx.convert(line.amount)


def _itemise(quantities: dict[str, Quantity | None], call: Call, card: Card, flags: list[str]) -> None:
    """Move the parts that have their own meter out of their totals, and add fees and units."""
    usage, each = call.usage, card.each
    more = {"cache_write_1h": usage.cache_write_1h, "reasoning": usage.reasoning, **(call.more or {})}
    for meter, quantity in more.items():
        if quantity is None or (meter in _ORDINARY and meter not in each):
            continue
        if quantity and (whole := PART_OF.get(meter)):
            left = quantities[whole] or 0
            if quantity > left:
                quantity = left
                flags.append("media_exceeds_total")
            quantities[whole] = left - quantity
        quantities[meter] = quantity
    lifetime_known = usage.cache_write_1h is not None or call.lifetime_known
    if usage.cache_write and not lifetime_known and ("cache_write_1h" in each or "cache_write_12h" in each):
        flags.append("cache_lifetime_unknown")


def _uncommon_line(meter: str, quantity: Quantity, variant: str | None, card: Card, flags: list[str]) -> Line:
    name = meter
    while name not in card.rates and name not in card.variants:
        if name not in _STAND_INS:
            raise NoRate(f"has no rate for {meter}, of which this call used {quantity:,}")
        name, flag = _STAND_INS[name]
        flags.append(flag)
    options = card.variants.get(name, {})
    if variant in options:
        rate = options[variant]
    else:
        variant, dearest = None, max(options.values(), default=ZERO)
        rate = card.rates.get(name, dearest)
        if dearest > rate or (name not in card.rates and min(options.values()) < rate):
            flags.append("variant_unknown")
    return Line(meter, quantity, rate, EXACT.divide(_multiply(rate, quantity), METERS[meter].per), variant)


def _refuse_false_zero(call: Call, card: Card, quantities: dict[str, Quantity | None]) -> None:
    """Free tokens say nothing about a model that is paid by the image or the second."""
    meters = (*card.variants, *filter(card.rates.get, card.rates))
    paid = [meter for meter in meters if METERS[meter].kind == "unit"]
    if paid and not any(meter in quantities for meter in paid):
        raise NoRate(f"is paid by {paid[0]}, which this call does not count: give plain counts as `usage`")
