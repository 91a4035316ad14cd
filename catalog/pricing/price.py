"""A price is a currency and a flat set of rates. A card is the part of it that applies to one call."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from functools import cached_property

from msgspec import Struct

from catalog.pricing.errors import BadInput
from catalog.pricing.meters import METERS
from catalog.pricing.money import EXACT, check_amount
from catalog.pricing.windows import covers

STANDARD = "standard"
MAX_CONTEXT = 10**9
MAX_RATES = 2000
_SAME_AS_STANDARD = frozenset({"", "default", "auto", "on_demand", "provisioned"})
_CURRENCY = re.compile("[A-Z]{3}")
_METER_ORDER = {name: position for position, name in enumerate(METERS)}

RateKey = tuple[str, int, str, str, str, str]  # a rate's fields, without its amount


class Rate(Struct, frozen=True, omit_defaults=True, gc=False):
    """An amount for one meter. While its window is open, a rate replaces the one without a window."""

    meter: str
    amount: Decimal
    context_from: int = 0
    service: str = STANDARD
    window: str = ""
    region: str = ""
    variant: str = ""

    @property
    def key(self) -> RateKey:
        return (self.meter, self.context_from, self.service, self.window, self.region, self.variant)

    @property
    def label(self) -> str:
        """For people: `input (from 200,001 tokens, batch)`."""
        tier = f"from {self.context_from:,} tokens" if self.context_from else ""
        service = "" if self.service == STANDARD else self.service
        conditions = ", ".join(filter(None, (tier, service, self.window, self.region, self.variant)))
        return f"{self.meter} ({conditions})" if conditions else self.meter


class Card(Struct, frozen=True):
    """The rates in force for one tier, service, region and time. Shared between calls: never change its dicts."""

    context_from: int
    window: str
    rates: dict[str, Decimal]  # in each meter's own unit
    each: dict[str, Decimal]  # the same, for a quantity of one
    variants: dict[str, dict[str, Decimal]]  # meter, then variant


class Price(Struct, frozen=True, dict=True):
    """Build one with `Price.of`, which checks and orders the rates so that equal prices compare equal."""

    currency: str
    rates: tuple[Rate, ...]

    @classmethod
    def of(cls, currency: str, rates: Iterable[Rate]) -> "Price":
        by_key: dict[RateKey, Rate] = {}
        for rate in rates:
            if rate.meter not in METERS:
                raise BadInput(f"{rate.meter[:40]!r} is not a meter: GET /v1/meters lists them")
            if not 0 <= rate.context_from <= MAX_CONTEXT:
                raise BadInput(f"a context tier must start between 0 and {MAX_CONTEXT:,} tokens")
            check_amount(rate.amount)
            if by_key.setdefault(rate.key, rate).amount != rate.amount:
                raise BadInput(f"{rate.label} has two amounts, {by_key[rate.key].amount} and {rate.amount}")
        if not 0 < len(by_key) <= MAX_RATES:
            raise BadInput(f"a price needs between 1 and {MAX_RATES:,} rates")
        return cls(currency_code(currency), tuple(sorted(by_key.values(), key=_reading_order)))

    @cached_property
    def amounts(self) -> dict[RateKey, Decimal]:
        return {rate.key: rate.amount for rate in self.rates}

    @cached_property
    def tiers(self) -> tuple[int, ...]:
        return tuple(sorted({0, *[rate.context_from for rate in self.rates]}))

    @cached_property
    def windows(self) -> tuple[str, ...]:
        return tuple(sorted({rate.window for rate in self.rates if rate.window}))

    @cached_property
    def services(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(rate.service for rate in self.rates))

    @cached_property
    def regions(self) -> tuple[str, ...]:
        return tuple(sorted({rate.region for rate in self.rates if rate.region}))

    @cached_property
    def _cards(self) -> dict[tuple[int, str, str, tuple[str, ...]], Card]:
        return {}

    def card(self, at: datetime, context: int = 0, service: str = STANDARD, region: str = "") -> Card | None:
        """None where the service or region has no rates at the tier that `context` selects."""
        tiers, windows = self.tiers, self.windows
        if windows:
            windows = tuple([window for window in windows if covers(window, at)])
        conditions = (tiers[bisect_right(tiers, context) - 1], service, region, windows)
        card = self._cards.get(conditions)
        if card is None and (card := self.card_under(*conditions)):
            self._cards[conditions] = card
        return card

    def card_under(self, tier: int, service: str, region: str, windows: tuple[str, ...]) -> Card | None:
        """The card for conditions that are named, not found from a call: what exports and tables need."""

        def is_own(rate: Rate) -> bool:
            return (rate.context_from, rate.service, rate.region) == (tier, service, region)

        def is_inherited(rate: Rate) -> bool:
            # Token rates are never carried over: the base rate would be too cheap at a higher tier.
            kind = METERS[rate.meter].kind
            if kind == "token" or rate.context_from > tier:
                return False
            if kind == "fee":
                return rate.service in (service, STANDARD) and rate.region in (region, "")
            return (rate.service, rate.region) == (service, region)

        def nearness(rate: Rate) -> tuple[bool, bool, int, bool]:
            return (rate.service == service, rate.region == region, rate.context_from, bool(rate.window))

        open_now = [rate for rate in self.rates if not rate.window or rate.window in windows]
        if not any(map(is_own, open_now)):
            return None
        rates: dict[str, Decimal] = {}
        variants: dict[str, dict[str, Decimal]] = {}
        for rate in sorted((r for r in open_now if is_own(r) or is_inherited(r)), key=nearness):
            if rate.variant:
                variants.setdefault(rate.meter, {})[rate.variant] = rate.amount
            else:
                rates[rate.meter] = rate.amount
        rates = {meter: rates[meter] for meter in METERS if meter in rates}
        each = {meter: EXACT.divide(amount, METERS[meter].per) for meter, amount in rates.items()}
        return Card(tier, "; ".join(windows), rates, each, variants)


def service_name(text: str | None) -> str:
    name = (text or "").strip().lower()
    return STANDARD if name in _SAME_AS_STANDARD else name


def region_name(text: str | None) -> str:
    name = (text or "").strip().lower()
    return "" if name == "global" else name


def currency_code(text: str) -> str:
    code = text.strip().upper()
    if not _CURRENCY.fullmatch(code):
        raise BadInput(f"{text[:20]!r} is not a currency: give its three-letter code, such as USD or EUR")
    return code


def _reading_order(rate: Rate) -> tuple[bool, str, str, str, int, int, str]:
    meter = _METER_ORDER[rate.meter]
    return (rate.service != STANDARD, rate.service, rate.region, rate.window, rate.context_from, meter, rate.variant)
