"""Values as the templates write them."""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any

from catalog.curation.compare import percent
from catalog.options import plural, span
from catalog.pricing.meters import METERS
from catalog.pricing.money import plain
from catalog.pricing.price import Rate
from catalog.pricing.times import midnight, utcnow

GRADE_MEANINGS = {
    "official": "From the host's own API",
    "confirmed": "Two sources agree",
    "single": "Only one source says so",
    "conflict": "A source contradicts it",
    "suspect": "Looks like a mistake; never approved in bulk",
}


def money(amount: Decimal | None) -> str:
    """Every digit, and at least two decimals, so that columns read as prices."""
    if amount is None:
        return "–"
    units, _, decimals = plain(amount).partition(".")
    return f"{units}.{decimals:0<2}"


def when(at: datetime) -> str:
    return at.date().isoformat() if at == midnight(at) else f"{at.date().isoformat()} {at:%H:%M} UTC"


def ago(at: datetime) -> str:
    age = utcnow() - at
    return "just now" if age.total_seconds() < 60 else f"{span(age)} ago"


def step(fraction: Decimal) -> str:
    """A signed percentage, without decimals from 100% up."""
    if fraction.is_finite() and fraction >= 1:
        return f"{fraction * 100:+,.0f}%"
    return percent(fraction, "+").replace("-", "−")


def unit(meter: str) -> str:
    return "per million tokens" if METERS[meter].kind == "token" else f"per {METERS[meter].unit}"


def conditions(rate: Rate) -> str:
    """`from 200,001 tokens, batch`"""
    return rate.label.removeprefix(rate.meter)[2:-1]


FILTERS: dict[str, Callable[..., Any]] = {
    "money": money,
    "when": when,
    "day": lambda at: at.date().isoformat(),
    "ago": ago,
    "step": step,
    "percent": percent,
    "unit": unit,
    "conditions": conditions,
    "plural": plural,
    "number": "{:,}".format,
}
