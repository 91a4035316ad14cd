"""Conversion between currencies at the ECB's reference rates."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from functools import cached_property

from msgspec import Struct, field

from catalog.pricing.errors import NoPrice
from catalog.pricing.money import EXACT, plain, tidy

MAX_AGE_DAYS = 10


class ExchangeDay(Struct, frozen=True, dict=True, array_like=True):
    day: date
    revision: int
    # "JPY=143.2 USD=1.099", in units per euro. Text, because few of the 200,000 rates are ever asked for.
    text: str

    @cached_property
    def rates(self) -> dict[str, Decimal]:
        return {"EUR": Decimal(1)} | {pair[:3]: Decimal(pair[4:]) for pair in self.text.split()}


def rates_text(rates: Mapping[str, Decimal]) -> str:
    return " ".join(f"{code}={plain(rates[code])}" for code in sorted(rates))


class Fx(Struct, frozen=True):
    """One unit of `from` bought `rate` units of the answer's currency on `date`."""

    source: str = field(name="from")
    rate: Decimal
    date: date

    def convert(self, amount: Decimal) -> Decimal:
        return EXACT.multiply(amount, self.rate)


class ExchangeRates:
    def __init__(self, days: Iterable[ExchangeDay] = ()) -> None:
        self.days = sorted(days, key=lambda day: (day.day, day.revision))
        self._dates = [day.day for day in self.days]

    @property
    def newest(self) -> date | None:
        return self._dates[-1] if self._dates else None

    def between(self, source: str, target: str, on: date, today: date, revision: int | None = None) -> Fx:
        """The last rate on or before `on`. Its age counts up to `on`, or up to today if that is in the future."""
        due = min(on, today)
        day = self._last(on, revision, source, target)
        if (age := (due - day.day).days) > MAX_AGE_DAYS:
            raise NoPrice(
                "no_exchange_rate",
                f"The last ECB rate from {source} to {target} is of {day.day}, {age} days before {due}; the limit is "
                f"{MAX_AGE_DAYS}. {self._advice(day, on, revision)}",
            )
        return Fx(source, tidy(EXACT.divide(day.rates[target], day.rates[source])), day.day)

    def _last(self, on: date, revision: int | None, source: str, target: str) -> ExchangeDay:
        # Searching the text keeps a currency that was never quoted from parsing every day there is.
        needed = [f"{code}=" for code in (source, target) if code != "EUR"]
        for position in range(bisect_right(self._dates, on) - 1, -1, -1):
            day = self.days[position]
            if needed[0] in day.text and needed[-1] in day.text and (revision is None or day.revision <= revision):
                return day
        advice = "Check the currency code" if self.days else "Run `catalog sync ecb`"
        raise NoPrice(
            "no_exchange_rate",
            f"The catalog has no ECB rate from {source} to {target} on or before {on}. {advice}, or ask in {source}.",
        )

    def _advice(self, found: ExchangeDay, on: date, revision: int | None) -> str:
        later = self.days[bisect_right(self._dates, found.day) : bisect_right(self._dates, on)]
        if any(revision is None or day.revision <= revision for day in later):
            return "The ECB has dropped one of these currencies: ask in the price's own."
        return "Run `catalog sync ecb`, or ask in the price's own currency."
