"""A price laid out for reading: token rates as a grid of conditions by meter, and the rest as a list."""

from decimal import Decimal

from msgspec import Struct

from catalog.pricing.meters import METERS
from catalog.pricing.price import Price, Rate


class GridRow(Struct):
    service: str
    tier: str
    conditions: str  # the window, region and variant
    amounts: dict[str, Decimal]


class RateTable(Struct):
    currency: str
    meters: list[str]
    rows: list[GridRow]
    regional: list[GridRow]  # apart, since regions multiply the rows
    others: list[Rate]

    @classmethod
    def of(cls, price: Price) -> "RateTable":
        tokens = [rate for rate in price.rates if METERS[rate.meter].kind == "token"]
        tiers = sorted({0, *(rate.context_from for rate in tokens)})
        rows: dict[tuple[object, ...], GridRow] = {}
        regional: dict[tuple[object, ...], GridRow] = {}
        for rate in tokens:
            conditions = ", ".join(filter(None, (rate.region, rate.window and f"{rate.window} UTC", rate.variant)))
            row = GridRow(rate.service, _tier(rate.context_from, tiers), conditions, {})
            (regional if rate.region else rows).setdefault(rate.key[1:], row).amounts[rate.meter] = rate.amount
        used = {rate.meter for rate in tokens}
        return cls(
            price.currency,
            [meter for meter in METERS if meter in used],
            list(rows.values()),
            list(regional.values()),
            [rate for rate in price.rates if rate.meter not in used],
        )


def _tier(start: int, tiers: list[int]) -> str:
    if start:
        return f"from {start:,}"
    return f"up to {tiers[1] - 1:,}" if len(tiers) > 1 else "any size"
