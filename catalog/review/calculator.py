"""The calculator on a model's page. It only reads a form: the catalog's one cost function does the pricing."""

from decimal import Decimal

from msgspec import Struct

from catalog.pricing.errors import BadInput
from catalog.pricing.feed import EntryKey
from catalog.pricing.meters import METERS
from catalog.pricing.price import Price
from catalog.pricing.snapshot import Snapshot
from catalog.review.forms import Form, amount, whole
from catalog.usage import FLAGS, Cost, cost
from catalog.usage.counts import PART_OF

_TOTALS = ("input", "output", "cache_read", "cache_write")
_OPTIONS = ("service", "at", "currency", "region", "variant")


class Calculation(Struct):
    typed: Form
    meters: dict[str, str]  # each with the meter whose count includes it, if any
    services: list[str]
    regions: list[str]
    variants: list[str]
    cost: Cost | None = None
    flags: list[str] = []  # in words
    error: str = ""


def calculate(snapshot: Snapshot, key: EntryKey, prices: list[Price], query: Form) -> Calculation:
    """`prices` are all the entry's, since the date is the reviewer's to choose."""
    rates = [rate for price in prices for rate in price.rates]
    used = {rate.meter for rate in rates}
    if any(METERS[meter].kind == "token" for meter in used):
        used.update(_TOTALS)
    found = Calculation(
        query,
        {meter: PART_OF.get(meter, "") for meter in METERS if meter in used},
        list(dict.fromkeys(rate.service for rate in rates)),
        sorted({rate.region for rate in rates} - {""}),
        sorted({rate.variant for rate in rates} - {""}),
    )
    if any(meter in query for meter in found.meters):
        try:
            counts = {meter: _count(meter, query[meter]) for meter in found.meters if query[meter]}
            if not any(counts.values()):
                raise BadInput("Give at least one count above zero.")
            options = {name: query[name] or None for name in _OPTIONS}
            found.cost = cost(snapshot, key[0], model=key[1], upstream=key[2] or None, usage=counts, **options)
            found.flags = [FLAGS[flag] for flag in found.cost.flags]
        except BadInput as error:
            found.error = str(error)
    return found


def _count(meter: str, text: str) -> int | Decimal:
    try:
        return amount(text) if METERS[meter].unit == "second" else whole(text)
    except BadInput as error:
        raise BadInput(f"{meter}: {error}.") from None
