"""How two prices relate."""

from collections.abc import Iterable, Iterator
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from catalog.pricing.money import EXACT, plain
from catalog.pricing.price import STANDARD, Price, Rate, RateKey

TOLERANCE = Decimal("0.01")
INFINITE = Decimal("Infinity")
ZERO = Decimal(0)


def aligned(price: Price, to: Price) -> Price:
    """Move tiers that are one token off onto those of `to`: lists cannot say on which side the boundary falls."""
    if price.tiers == to.tiers:
        return price
    moves = {own: other for own in price.tiers[1:] for other in to.tiers[1:] if abs(own - other) == 1}
    moves = {own: other for own, other in moves.items() if own not in to.tiers and other not in price.tiers}
    if not moves or len(set(moves.values())) < len(moves):
        return price
    rates = (replace(rate, context_from=moves.get(rate.context_from, rate.context_from)) for rate in price.rates)
    return Price.of(price.currency, rates)


def close(one: Decimal, other: Decimal) -> bool:
    return one == other or abs(one - other) <= TOLERANCE * max(one, other)


def agree(one: Price, other: Price) -> bool:
    """Within 1% on every standard-service rate that they share, of which there must be one."""
    if one == other:
        return True
    if one.currency != other.currency:
        return False
    if other.windows and not one.windows:
        one, other = other, one
    other = aligned(other, one)
    tiers, other_tiers = set(one.tiers), set(other.tiers)
    if not (tiers <= other_tiers or other_tiers <= tiers) or (other.windows and other.windows != one.windows):
        return False
    views = [one.amounts] if other.windows else _flat_views(one)
    return any(_same_standard_rates(view, other) for view in views)


def _flat_views(price: Price) -> Iterator[dict[RateKey, Decimal]]:
    """The price as a list without windows would show it, at each time of the week."""
    yield price.amounts
    for window in price.windows:
        yield price.amounts | {replace(r, window="").key: r.amount for r in price.rates if r.window == window}


def _same_standard_rates(amounts: dict[RateKey, Decimal], price: Price) -> bool:
    shared = [(amounts[key], amount) for key, amount in price.amounts.items() if key[2] == STANDARD and key in amounts]
    return bool(shared) and all(close(*pair) for pair in shared)


def states(price: Price, rate: Rate) -> bool:
    amount = price.amounts.get(rate.key)
    return amount is not None and close(amount, rate.amount)


def extended(price: Price, more: Iterable[Rate]) -> Price:
    """`price` with those of the rates that it lacks."""
    added = [rate for rate in more if rate.key not in price.amounts]
    return Price.of(price.currency, [*price.rates, *added]) if added else price


def relative(old: Decimal, new: Decimal) -> Decimal:
    """The signed change. Zero to paid is infinite."""
    if old == new:
        return ZERO
    return EXACT.divide(new - old, old) if old else INFINITE


class Change(Struct, frozen=True):
    """One rate in two prices. `old` or `new` is None where that price lacks it."""

    rate: Rate
    old: Decimal | None
    new: Decimal | None

    @property
    def relative(self) -> Decimal | None:
        return None if self.old is None or self.new is None else relative(self.old, self.new)


def changes(old: Price | None, new: Price) -> list[Change]:
    """Every rate of either price, unchanged ones too. Rates in different currencies have nothing in common."""
    if old is None:
        return [Change(rate, None, rate.amount) for rate in new.rates]
    if old.currency != new.currency:
        return [Change(rate, rate.amount, None) for rate in old.rates] + changes(None, new)
    old = aligned(old, new)
    lost = [Change(rate, rate.amount, None) for rate in old.rates if rate.key not in new.amounts]
    return [Change(rate, old.amounts.get(rate.key), rate.amount) for rate in new.rates] + lost


def deviation(old: Price, new: Price) -> Decimal | None:
    """The largest relative change over the shared rates, if there are any."""
    return max((abs(size) for change in changes(old, new) if (size := change.relative) is not None), default=None)


def percent(fraction: Decimal, sign: str = "") -> str:
    if not fraction.is_finite():
        return "from zero"
    # Two decimals, and more where those would show a step over the threshold as a round number.
    rounded = round(fraction * 100, 2)
    if rounded == 25 or rounded == -25 or not rounded:
        rounded = round(fraction * 100, 6)
    return f"{rounded.normalize():{sign},f}%"


def describe(old: Price | None, new: Price, most: int = 2) -> str:
    """The first few differences in words: `input 2 → 3 (+50%), output 10 → 12 (+20%), 3 more`."""
    if old is not None and old.currency != new.currency:
        return f"{old.currency} → {new.currency}: {describe(None, new, most)}"
    different = [change for change in changes(old, new) if change.old != change.new]
    parts = [_in_words(change, is_first=old is None) for change in different[:most]]
    if len(different) > most:
        parts.append(f"{len(different) - most} more")
    return ", ".join(parts) or "the same amounts"


def _in_words(change: Change, is_first: bool) -> str:
    label = change.rate.label
    if change.old is None or change.new is None:
        return f"{label} {plain(change.rate.amount)}{'' if is_first else ' added' if change.old is None else ' lost'}"
    return f"{label} {plain(change.old)} → {plain(change.new)} ({percent(relative(change.old, change.new), '+')})"
