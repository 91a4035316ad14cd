"""From a call's counts and one card of rates to line items."""

from collections.abc import Collection
from decimal import Decimal

from catalog.pricing.meters import METERS
from catalog.pricing.money import EXACT
from catalog.pricing.price import Card
from catalog.usage.answer import Line
from catalog.usage.counts import PART_OF, Call, Quantity
from catalog.usage.tariffs import Tariff

ZERO = Decimal(0)
_add, _multiply = EXACT.add, EXACT.multiply

# Without a rate of their own, these are simply part of their total, as reasoning is: that is how hosts bill them.
_ORDINARY = frozenset({"input_image", "input_video", "cache_read_image"})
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
    """Something was used that the price does not cover. The message says what."""


def bill(call: Call, tariff: Tariff, lines: list[Line], flags: list[str], first: bool = True) -> Decimal:
    """Add the call's items to `lines`, and return their sum. Only the `first` leg of a request pays its fee."""
    usage, fixed = call.usage, tariff.fixed
    quantities: Collection[tuple[str, Quantity | None]]
    if call.more or usage.cache_write or tariff.request_fee or (usage.reasoning and "reasoning" in fixed):
        quantities = _itemise(call, tariff.card, flags, first and tariff.request_fee).items()
    elif usage.cache_read:
        quantities = (("input", usage.input), ("cache_read", usage.cache_read), ("output", usage.output))
    else:
        quantities = (("input", usage.input), ("output", usage.output))
    total = ZERO
    for meter, quantity in quantities:
        if not quantity:
            continue
        if meter in fixed:
            rate, each = fixed[meter]
            amount = _multiply(each, quantity)
            lines.append(Line(meter, quantity, rate, amount))
        else:
            lines.append(_uncommon_line(meter, quantity, call.variant, tariff, flags))
            amount = lines[-1].amount
        total = amount if total is ZERO else _add(total, amount)
    if not total and first:
        _refuse_false_zero(tariff, dict(quantities))
    return total


def _itemise(call: Call, card: Card, flags: list[str], has_fee: bool) -> dict[str, Quantity | None]:
    """Move the parts that have their own meter out of their totals, and add fees and units."""
    usage, each = call.usage, card.each
    quantities: dict[str, Quantity | None] = {
        "input": usage.input,
        "cache_read": usage.cache_read,
        "cache_write": usage.cache_write,
        "output": usage.output,
    }
    more = call.more or {}
    if usage.cache_write_1h:
        more = {"cache_write_1h": usage.cache_write_1h, **more}
    if usage.reasoning and "reasoning" in each:
        more = {"reasoning": usage.reasoning, **more}
    for meter, quantity in more.items():
        if meter in _ORDINARY and meter not in each:
            continue
        if quantity and (whole := PART_OF.get(meter)):
            left = quantities[whole] or 0
            if quantity > left:
                quantity = left
                flags.append("media_exceeds_total")
            quantities[whole] = left - quantity
        quantities[meter] = quantity
    lifetime_unknown = usage.cache_write and usage.cache_write_1h is None and not call.lifetime_known
    if lifetime_unknown and ("cache_write_1h" in each or "cache_write_12h" in each):
        flags.append("cache_lifetime_unknown")
    if has_fee:
        quantities.setdefault("request", 1)
    return quantities


def _uncommon_line(meter: str, quantity: Quantity, variant: str | None, tariff: Tariff, flags: list[str]) -> Line:
    name, card = meter, tariff.card
    while name not in card.rates and name not in card.variants:
        if name not in _STAND_INS:
            raise NoRate(
                f"{tariff.model} has no rate for {meter}, and the call used {quantity:,}. A reviewer can add one."
            )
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


def _refuse_false_zero(tariff: Tariff, quantities: dict[str, Quantity | None]) -> None:
    """Free tokens say nothing about a model that is paid by the image or the second."""
    card = tariff.card
    meters = (*card.variants, *filter(card.rates.get, card.rates))
    paid = [meter for meter in meters if METERS[meter].kind == "unit"]
    if paid and not any(meter in quantities for meter in paid):
        raise NoRate(f"{tariff.model} is paid by {paid[0]}, which the call does not count: give it in `usage`.")
