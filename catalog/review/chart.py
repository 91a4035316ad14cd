"""A step chart of an entry's prices. Across it is measured in percent and down in pixels, so that it fits any width."""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from msgspec import Struct

from catalog.pricing.meters import METERS
from catalog.pricing.price import Rate
from catalog.pricing.timeline import Timeline, Version

HEIGHT, TOP, BOTTOM = 220, 20, 192
MOST_SERIES = 3


class Stroke(NamedTuple):
    x1: float
    y1: float
    x2: float
    y2: float


class Series(Struct):
    rate: Rate
    amounts: list[Decimal | None]  # one for each version; None where it lacks the rate or has another currency
    strokes: list[Stroke] = []
    dots: list[tuple[float, float, datetime, Decimal]] = []


class Chart(Struct):
    currency: str
    starts: list[datetime]
    series: list[Series]
    levels: list[tuple[float, Decimal]]
    today: float  # across
    end: datetime
    height: int = HEIGHT
    top: int = TOP
    bottom: int = BOTTOM


def step_chart(timeline: Timeline[Version], now: datetime) -> Chart | None:
    """Of the first rates of the price in force, as far as they share a unit."""
    if not timeline.versions:
        return None
    price, starts = (timeline.at(now) or timeline.versions[0]).price, timeline.starts
    first = price.rates[0]
    alike = [r for r in price.rates if r.key[1:] == first.key[1:] and METERS[r.meter].unit == METERS[first.meter].unit]
    prices = [version.price for version in timeline.versions]
    series = [
        Series(rate, [p.amounts.get(rate.key) if p.currency == price.currency else None for p in prices])
        for rate in alike[:MOST_SERIES]
    ]
    levels = _levels(max(amount or Decimal(0) for one in series for amount in one.amounts))
    end = max(now, starts[-1])
    # A little room on the right, so that a price that has just begun shows as a line.
    length = max(end - starts[0], timedelta(days=1)).total_seconds() * 1.06

    def across(at: datetime) -> float:
        return round(100 * (at - starts[0]).total_seconds() / length, 2)

    def down(amount: Decimal) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * float(amount / levels[-1]), 1)

    edges = [*map(across, starts), 100.0]
    for one in series:
        before = None
        for start, left, right, amount in zip(starts, edges, edges[1:], one.amounts, strict=False):
            if amount is not None and amount == before:
                one.strokes[-1] = one.strokes[-1]._replace(x2=right)
            elif amount is not None:
                if before is not None:
                    one.strokes.append(Stroke(left, down(before), left, down(amount)))
                one.strokes.append(Stroke(left, down(amount), right, down(amount)))
                one.dots.append((left, down(amount), start, amount))
            before = amount
    return Chart(price.currency, starts, series, [(down(level), level) for level in levels], across(now), end)


def _levels(highest: Decimal) -> list[Decimal]:
    """Round amounts from zero to just above the highest."""
    if not highest:
        return [Decimal(0), Decimal(1)]
    steps = (Decimal(digit).scaleb(highest.adjusted() - 1) for digit in (5, 10, 20, 50))
    step = next(step for step in steps if step * 4 > highest)
    return [step * number for number in range(int(highest / step) + 2)]
